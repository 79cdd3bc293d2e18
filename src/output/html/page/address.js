// The state of the page, which the address bar mirrors. Views change it only through `go` and
// `adjust`, and learn of it only through `watch`.

import { hasStacks, stacks } from "page/flame-tree.js";
import { drawingFor, methodAt, openingPlace, report, spotAt } from "page/model.js";
import { passKeys } from "page/pass-model.js";

/** @type {Settings["unit"][]} */
export const UNITS = ["share", "count", "samples"];

/** Browsers refuse a page that rewrites its address as fast as a held key repeats. */
const WRITE_DELAY_MS = 150;

/** Marks the history entries that the page has shown, as against an address that was just typed. */
const VISITED = "visited";

export let state = withSpotInSight(parse(location.hash));
/** @type {(state: State) => void} */
let show = () => {};
/** @type {ReturnType<typeof setTimeout> | undefined} */
let pendingWrite;

/** @param {(state: State) => void} view */
export function watch(view) {
  show = view;
  addEventListener("popstate", (entry) => {
    // Back returns to a place. It does not undo a later choice of how to show figures.
    const { event, unit, cycleRanges, withSource, sort } = state;
    const kept = entry.state === VISITED && { event, unit, cycleRanges, withSource, sort };
    state = withSpotInSight({ ...parse(location.hash), ...kept });
    write();
    show(state);
  });
  // A link leaves this history entry, which must be up to date by then.
  addEventListener("click", write, { capture: true });
  show(state);
  write();
}

/** A step that Back undoes. @param {Place | null} place The overview if null. */
export function go(place) {
  const spot = place && spotAt(place, state.event);
  const unfolded = state.unfolded && spot?.method === state.spot?.method;
  const tab = tabsOf(spot).includes(state.tab) ? state.tab : "listing";
  step({ spot, flame: null, unfolded, tab, ir: null });
}

/** Also a step that Back undoes. @param {FlameState} flame */
export function goToFlame(flame) {
  step({ spot: null, flame, unfolded: false });
}

/** @param {Partial<State>} change */
function step(change) {
  write();
  state = withSpotInSight({ ...state, ...change, notFound: [] });
  const address = addressOf(state.spot);
  if (address !== location.hash) history.pushState(VISITED, "", address);
  show(state);
}

/** A change too small for the history. @param {Partial<State>} change */
export function adjust(change) {
  const pane = change.tab ? "code" : state.pane;
  state = withSpotInSight({ ...state, pane, notFound: [], ...change });
  clearTimeout(pendingWrite);
  pendingWrite = setTimeout(write, WRITE_DELAY_MS);
  show(state);
}

/** @param {Partial<FlameState>} change */
export function adjustFlame(change) {
  if (state.flame) adjust({ flame: { ...state.flame, ...change } });
}

/**
 * Where a link to `place` leads. It keeps the settings, and lands in the listing.
 * @param {Place | null} place The overview if null.
 */
export function href(place) {
  const stays = place !== null && place.method === state.spot?.method;
  return addressOf(place, {
    ...state,
    flame: null,
    unfolded: stays && state.unfolded,
    tab: "listing",
  });
}

/** Where a link leads that changes only this. @param {Partial<State>} change */
export function hrefWith(change) {
  return addressOf(state.spot, { ...state, ...change });
}

/** @param {{method: number} | null | undefined} place @returns {State["tab"][]} */
function tabsOf(place) {
  const hasPasses = place && methodAt(place.method).passes;
  return hasPasses ? ["listing", "summary", "passes"] : ["listing", "summary"];
}

/** A selection in cold code unfolds its method, which then stays so. @param {State} next */
function withSpotInSight(next) {
  const { spot, unfolded } = next;
  const folded = spot && methodAt(spot.method).folded;
  return spot && folded ? { ...next, unfolded: drawingFor(spot, unfolded) !== folded } : next;
}

/** An address that names something unknown stays as it was typed, so that it can be corrected. */
function write() {
  clearTimeout(pendingWrite);
  const address = state.notFound.length > 0 ? location.hash : addressOf(state.spot);
  if (address !== location.hash || history.state !== VISITED) {
    history.replaceState(VISITED, "", address);
  }
}

/** @param {Place | Spot | null} place */
function addressOf(place, now = state) {
  const { event, unit, cycleRanges, unfolded, tab, withSource, flame } = now;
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
    if (tab === "passes" && now.pass !== null) fields.set("pass", now.pass);
    if (tab === "passes" && now.ir !== null) fields.set("ir", String(now.ir));
    if (now.pane !== "code") fields.set("pane", now.pane);
  } else if (flame) {
    fields.set("view", "flame");
    if (flame.thread !== null) fields.set("thread", flame.thread);
    if (flame.inverted) fields.set("from", "samples");
    if (flame.zoom >= 0) fields.set("zoom", String(flame.zoom));
    if (flame.search) fields.set("find", flame.search);
    if (flame.span) fields.set("span", flame.span.join("-"));
  } else {
    fields.set("view", "overview");
  }
  if (event !== report.primary) fields.set("event", report.events[event].name);
  if (!withSource) fields.set("source", "hidden");
  if (unit !== "share") fields.set("unit", unit);
  if (cycleRanges) fields.set("cycles", "range");
  if (now.sort !== null) fields.set("sort", now.sort);
  return `#${fields}`;
}

/** What it cannot find falls back on the default, and is noted. @param {string} hash @returns {State} */
function parse(hash) {
  const fields = new URLSearchParams(hash.slice(1));
  /** @type {string[]} */
  const notFound = [];
  /** @template {string} Value @param {string} field @param {Value[]} values */
  const choice = (field, values) => {
    const typed = fields.get(field);
    const value = values.find((each) => each === typed);
    if (typed !== null && value === undefined) {
      notFound.push(`This page has no ${field} “${typed}”, only ${values.join(", ")}.`);
    }
    return value;
  };
  const events = report.events.map(({ name }) => name);
  const event = found(events.indexOf(choice("event", events) ?? "")) ?? report.primary;
  const view = choice("view", hasStacks ? ["overview", "flame"] : ["overview"]);
  const place = view ? undefined : parsePlace(fields, event, notFound);
  if (view === "flame")
    choice(
      "thread",
      stacks().threads.map(({ label }) => label),
    );
  const passes = place && methodAt(place.method).passes;
  return {
    spot: place ? spotAt(place, event) : null,
    event,
    unit: choice("unit", UNITS) ?? "share",
    flame: view === "flame" ? parseFlame(fields) : null,
    cycleRanges: fields.get("cycles") === "range",
    unfolded: fields.get("cold") === "shown",
    withSource: fields.get("source") !== "hidden",
    tab: choice("tab", tabsOf(place)) ?? "listing",
    pass: (passes && choice("pass", passKeys(passes))) ?? null,
    ir: /^\d+$/.test(fields.get("ir") ?? "") ? Number(fields.get("ir")) : null,
    pane: choice("pane", ["code", "graph"]) ?? "code",
    sort: choice("sort", [...events, "total", "name"]) ?? null,
    notFound,
  };
}

/** @param {URLSearchParams} fields @returns {FlameState} */
export function parseFlame(fields) {
  const span = fields.get("span")?.match(/^(\d+)-(\d+)$/);
  return {
    thread: fields.get("thread"),
    inverted: fields.get("from") === "samples",
    zoom: Number(fields.get("zoom")?.match(/^\d+$/)?.[0] ?? -1),
    search: fields.get("find") ?? "",
    span: span ? [Number(span[1]), Number(span[2])] : null,
  };
}

/**
 * @param {URLSearchParams} fields @param {number} event @param {string[]} notFound
 * @returns {Place | undefined}
 */
function parsePlace(fields, event, notFound) {
  const [name, at, blockName] = ["method", "at", "block"].map((field) => fields.get(field));
  if (name === null) return openingPlace(event);
  const method = report.symbols.find(({ id }) => id === name)?.place?.method;
  if (method === undefined) {
    const listed = report.symbols.find(({ label }) => label.split("(")[0] === name);
    const reason = listed?.remark && !listed.place ? ` (${listed.remark})` : "";
    notFound.push(`This page has no method “${name}”${reason}. This is the overview instead.`);
    return undefined;
  }
  const { blocks, instructions } = methodAt(method);
  const offset = /^(0x)?[\da-f]+$/i.test(at ?? "") ? parseInt(at ?? "", 16) : NaN;
  const instruction = found(instructions.findIndex((each) => each.offset === offset));
  if (instruction !== undefined) return { method, instruction };
  const block = found(blocks.findIndex((each) => each.name === blockName));
  if (block === undefined && (at ?? blockName) !== null) {
    const part = at === null ? `block “${blockName}”` : `instruction that starts at ${at}`;
    notFound.push(`This page has no ${part} in ${name}. Its hottest code is selected instead.`);
  }
  return { method, block };
}

/** @param {number} index */
function found(index) {
  return index < 0 ? undefined : index;
}
