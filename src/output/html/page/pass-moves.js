// The ways to get from one pass or IR instruction to another.

import { adjust, state } from "page/address.js";
import { methodAt } from "page/model.js";
import { lifeOf, passKeys, passSelection } from "page/pass-model.js";

/** @param {Spot} spot */
export function togglePasses(spot) {
  if (state.tab === "passes") adjust({ tab: "listing" });
  else if (methodAt(spot.method).passes) adjust({ tab: "passes", ir: null });
}

/** The nearest pass that way that changed anything, or -1. @param {Snapshot} from @param {1 | -1} direction */
export function neighbour({ of, pass }, direction) {
  const isBeyond = (/** @type {Pass} */ { changes }, /** @type {number} */ index) =>
    changes && Math.sign(index - pass) === direction;
  return direction > 0 ? of.passes.findIndex(isBeyond) : of.passes.findLastIndex(isBeyond);
}

/** @param {Spot} spot @param {1 | -1} direction */
export function stepPass(spot, direction) {
  const { snapshot } = passSelection(spot, state) ?? {};
  const next = snapshot ? neighbour(snapshot, direction) : -1;
  if (snapshot && next >= 0) adjust({ pass: passKeys(snapshot.of)[next] });
}

/**
 * Down or up the graph, to the next instruction or the next that this pass has changed.
 * @param {Spot} spot @param {1 | -1} direction
 */
export function stepIr(spot, direction, onlyChanged = false) {
  const { snapshot, id } = passSelection(spot, state) ?? {};
  if (!snapshot) return;
  const ids = snapshot.shape.drawing.nodes.flatMap(({ blocks }) => snapshot.blocks[blocks[0]].ids);
  if (direction < 0) ids.reverse();
  const onwards = ids.slice(ids.indexOf(id ?? -1) + 1);
  // After the last change comes the first.
  const ir = onlyChanged ? [...onwards, ...ids].find((it) => snapshot.marks.has(it)) : onwards[0];
  if (ir !== undefined) adjust({ ir });
}

/** To the pass that made the selected instruction. @param {Spot} spot */
export function toMaker(spot) {
  const { snapshot, id } = passSelection(spot, state) ?? {};
  const [made] = snapshot && typeof id === "number" ? lifeOf(snapshot.of, id) : [];
  if (snapshot && made) adjust({ pass: passKeys(snapshot.of)[made.pass] });
}
