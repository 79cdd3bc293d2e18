// The embedded data.

import { byId } from "page/dom.js";

/** @type {Overview} */
export const report = JSON.parse(byId("report").textContent);

/** @type {Map<number, Method>} */
const parsed = new Map();

/** @param {number} number @returns {Method} */
export function methodAt(number) {
  const method = parsed.get(number) ?? JSON.parse(byId(`method-${number}`).textContent);
  parsed.set(number, method);
  return method;
}

/**
 * A place that names only a method means where that method opens.
 * @param {Place} place @param {number} event @returns {Spot}
 */
export function spotAt({ method, block, instruction }, event) {
  if (block !== undefined) return { method, block, instruction: null };
  const { instructions, starts } = methodAt(method);
  const chosen = instruction ?? starts[event] ?? starts.find((start) => start !== null) ?? null;
  return { method, block: chosen === null ? 0 : instructions[chosen].block, instruction: chosen };
}

/**
 * Where the page opens: on the top finding, or else in the hottest method. It is nowhere, which
 * means the overview, if that code would stand for a profile that mostly lies elsewhere.
 * @param {number} event @returns {Place | undefined}
 */
export function openingPlace(event) {
  const [largest] = ranked(report.coverage, event, ({ figures }) => figures);
  if (largest?.kind === "stale" && report.query === null) return undefined;
  const place = report.findings.find((finding) => finding.place)?.place;
  if (!place) return ranked(report.symbols, event, ({ figures }) => figures)[0]?.place;
  if (place.block === undefined) return place;
  const { blocks, instructions } = methodAt(place.method);
  const sampled = blocks[place.block].hottest?.[event] ?? [];
  const [instruction] = ranked(sampled, event, (at) => instructions[at].figures);
  return instruction === undefined ? place : { method: place.method, instruction };
}

/**
 * The folded drawing, unless that would hide the selection.
 * @param {Spot} spot @param {boolean} unfolded
 */
export function drawingFor(spot, unfolded) {
  const { full, folded } = methodAt(spot.method);
  const shows = (/** @type {GraphNode} */ { blocks }) =>
    blocks.length === 1 && blocks[0] === spot.block;
  return !unfolded && folded?.nodes.some(shows) ? folded : full;
}

/**
 * `items` from the most costly in `event` down. Ties keep their order.
 * @template T
 * @param {T[]} items @param {number} event @param {(item: T) => Figures | undefined} figuresOf
 */
export function ranked(items, event, figuresOf) {
  const count = (/** @type {T} */ item) => figuresOf(item)?.costs[event]?.count ?? 0;
  return items.toSorted((a, b) => count(b) - count(a));
}
