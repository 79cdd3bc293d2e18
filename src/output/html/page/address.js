// The state of the page, which the address bar mirrors. Views change it only through `go` and
// `adjust`, and learn of it only through `watch`.

import { methodAt, ranked, report, spotAt } from "page/model.js";

/** @type {Settings["unit"][]} */
export const UNITS = ["share", "count", "samples"];

/** Browsers refuse a page that rewrites its address as fast as a held key repeats. */
const WRITE_DELAY_MS = 150;

export let state = parse(location.hash);
/** @type {(state: State) => void} */
let show = () => {};
/** @type {ReturnType<typeof setTimeout> | undefined} */
let pendingWrite;

/** @param {(state: State) => void} view */
export function watch(view) {
  show = view;
  addEventListener("popstate", () => {
    clearTimeout(pendingWrite);
    state = parse(location.hash);
    show(state);
  });
  // A link leaves this history entry, which must be up to date by then.
  addEventListener("click", write, { capture: true });
  show(state);
  write();
}

/** A step that Back undoes. @param {Place | null} place The overview if null. */
export function go(place) {
  write();
  state = { ...state, spot: place && spotAt(place, state.event) };
  if (addressOf(state.spot) !== location.hash) history.pushState(null, "", addressOf(state.spot));
  show(state);
}

/** A change too small for the history. @param {Partial<State>} change */
export function adjust(change) {
  state = { ...state, ...change };
  clearTimeout(pendingWrite);
  pendingWrite = setTimeout(write, WRITE_DELAY_MS);
  show(state);
}

/**
 * Where a link to `place` leads. It keeps the settings, and lands in the listing.
 * @param {Place | null} place The overview if null.
 */
export function href(place) {
  const stays = place !== null && place.method === state.spot?.method;
  return addressOf(place, { ...state, unfolded: stays && state.unfolded, tab: "listing" });
}

function write() {
  clearTimeout(pendingWrite);
  const address = addressOf(state.spot);
  if (address !== location.hash) history.replaceState(null, "", address);
}

/** @param {Place | Spot | null} place */
function addressOf(place, { event, unit, cycleRanges, unfolded, tab, withSource } = state) {
  const fields = new URLSearchParams();
  if (place) {
    const { method, block, instruction } = place;
    fields.set("method", report.symbols[method].id ?? "");
    if (typeof instruction === "number") {
      fields.set("at", `0x${methodAt(method).instructions[instruction].offset.toString(16)}`);
    } else if (block !== undefined) {
      fields.set("block", methodAt(method).blocks[block].name);
    }
    if (unfolded) fields.set("cold", "shown");
    if (tab !== "listing") fields.set("tab", tab);
  } else {
    fields.set("view", "overview");
  }
  if (event !== report.primary) fields.set("event", report.events[event].name);
  if (!withSource) fields.set("source", "hidden");
  if (unit !== "share") fields.set("unit", unit);
  if (cycleRanges) fields.set("cycles", "range");
  return `#${fields}`;
}

/** What it does not understand falls back on the default. @param {string} hash @returns {State} */
function parse(hash) {
  const fields = new URLSearchParams(hash.slice(1));
  const event = found(report.events.findIndex(({ name }) => name === fields.get("event")));
  const place = parsePlace(fields, event ?? report.primary);
  return {
    spot: place ? spotAt(place, event ?? report.primary) : null,
    event: event ?? report.primary,
    unit: UNITS.find((unit) => unit === fields.get("unit")) ?? "share",
    cycleRanges: fields.get("cycles") === "range",
    unfolded: fields.get("cold") === "shown",
    withSource: fields.get("source") !== "hidden",
    tab: fields.get("tab") === "summary" ? "summary" : "listing",
  };
}

/** @param {URLSearchParams} fields @param {number} event @returns {Place | undefined} */
function parsePlace(fields, event) {
  if (fields.get("view") === "overview") return undefined;
  const drawn = report.symbols.filter((entry) => entry.place);
  if (!fields.has("method")) return ranked(drawn, event, (entry) => entry.figures)[0]?.place;
  const method = drawn.find(({ id }) => id === fields.get("method"))?.place?.method;
  if (method === undefined) return undefined;
  const { blocks, instructions } = methodAt(method);
  const offset = parseInt(fields.get("at") ?? "", 16);
  const instruction = found(instructions.findIndex((each) => each.offset === offset));
  if (instruction !== undefined) return { method, instruction };
  return { method, block: found(blocks.findIndex(({ name }) => name === fields.get("block"))) };
}

/** @param {number} index */
function found(index) {
  return index < 0 ? undefined : index;
}
