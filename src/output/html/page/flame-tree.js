// The call tree of the flame graph, for one direction, thread and event.

import { report } from "page/model.js";

const element = document.getElementById("stacks");
/** A page of one METHOD has none. */
export const hasStacks = element !== null;

/** @type {Stacks | undefined} */
let parsed;
/** @type {{key: string, root: Call, calls: Call[]} | undefined} */
let latest;

/** @returns {Stacks} */
export function stacks() {
  parsed ??= /** @type {Stacks} */ (JSON.parse(element?.textContent ?? ""));
  return parsed;
}

/** The chosen row of threads, or -1 for all. @param {FlameState} flame */
export function threadOf({ thread }) {
  return stacks().threads.findIndex(({ label }) => label === thread);
}

/** The tree, and its calls by number. @param {FlameState} flame @param {number} event */
export function treeOf(flame, event) {
  const thread = threadOf(flame);
  const key = `${flame.inverted} ${thread} ${event}`;
  if (latest?.key !== key) latest = { key, ...grow(flame.inverted, thread, event) };
  return latest;
}

/** @param {boolean} inverted @param {number} thread @param {number} event */
function grow(inverted, thread, event) {
  const { frames, callers, callees, threads } = stacks();
  const label = threads[thread]?.label ?? "all threads";
  const root = newCall(-1, null, { label, kind: "root" });
  /** @type {Call[]} */
  const calls = [];
  for (const [parent, frame, place, isLowerBound, costs] of inverted ? callers : callees) {
    const call = newCall(calls.length, parent === null ? root : calls[parent], frames[frame]);
    Object.assign(call, { place, isLowerBound: Boolean(isLowerBound) });
    for (const [ofThread, ofEvent, samples, count] of costs) {
      if (ofEvent !== event || (thread >= 0 && ofThread !== thread)) continue;
      for (const sum of parent === null ? [call, root] : [call]) {
        sum.samples += samples;
        sum.count += count;
      }
    }
    if (call.count > 0) call.parent?.children.push(call);
    calls.push(call);
  }
  const isRest = (/** @type {Call} */ call) => Number(call.frame.kind === "rest");
  for (const { children } of [root, ...calls]) {
    children.sort((a, b) => isRest(a) - isRest(b) || b.count - a.count);
  }
  return { root, calls };
}

/** @param {number} number @param {Call | null} parent @param {StackFrame} frame @returns {Call} */
function newCall(number, parent, frame) {
  const cost = { samples: 0, count: 0, isLowerBound: false };
  const depth = parent ? parent.depth + 1 : 0;
  return { number, parent, depth, frame, place: null, children: [], ...cost };
}

/**
 * A sum of the flame graph as figures of the whole profile.
 * @param {Pick<Call, "samples" | "count" | "isLowerBound">} sum @param {number} event
 * @returns {Figures}
 */
export function figuresOf({ samples, count, isLowerBound }, event) {
  const percent = (100 * count) / (report.total.costs[event]?.count || 1);
  const marks = `${isLowerBound ? "≥" : ""}${samples < report.enoughSamples ? "~" : ""}`;
  const cost = { samples, count, share: `${marks}${percent.toFixed(2)}%` };
  return { costs: report.events.map((_, at) => (at === event && samples > 0 ? cost : null)) };
}

/** Whether a frame has all the words of `search`. @param {string} search */
export function matcher(search) {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  return (/** @type {Call} */ { frame }) => {
    if (words.length === 0 || frame.kind === "root" || frame.kind === "rest") return false;
    const text = `${frame.label} ${frame.name ?? ""}`.toLowerCase();
    return words.every((word) => text.includes(word));
  };
}

/**
 * The outermost calls under `top` that match, costliest first, and their sum. That is a lower bound
 * if a match may be among the calls that were too small to keep.
 * @param {Call} top @param {(call: Call) => boolean} matches
 */
export function search(top, matches) {
  const found = { calls: /** @type {Call[]} */ ([]), samples: 0, count: 0, isLowerBound: false };
  for (const waiting = [top]; waiting.length > 0;) {
    const call = /** @type {Call} */ (waiting.pop());
    const isMatch = matches(call);
    found.isLowerBound ||= isMatch ? call.isLowerBound : call.frame.kind === "rest";
    if (isMatch) {
      found.calls.push(call);
      found.samples += call.samples;
      found.count += call.count;
    } else {
      waiting.push(...call.children);
    }
  }
  found.calls.sort((a, b) => b.count - a.count);
  return found;
}
