// The ways to move the selection within a method.

import { adjust, go, state } from "page/address.js";
import { clamp } from "page/dom.js";
import { frameSelection } from "page/graph.js";
import { drawingFor, methodAt, ranked, spotAt } from "page/model.js";

/** @param {Place} place */
function select(place) {
  adjust({ spot: spotAt(place, state.event) });
}

/** In address order. @param {Spot} spot @param {number} distance */
export function stepInstruction({ method, block, instruction }, distance) {
  const { blocks, instructions } = methodAt(method);
  // A selected block stands just above its first instruction.
  const from = instruction ?? (blocks[block].entry ?? 0) - (distance > 0 ? 1 : 0);
  select({ method, instruction: clamp(from + distance, 0, instructions.length - 1) });
}

/** Among the blocks that are drawn, from the top down. @param {Spot} spot @param {1 | -1} direction */
export function stepBlock(spot, direction) {
  const { nodes } = drawingFor(spot, state.unfolded);
  const drawn = nodes.filter(({ blocks }) => blocks.length === 1).map(({ blocks }) => blocks[0]);
  const block = drawn[drawn.indexOf(spot.block) + direction];
  if (block !== undefined) select({ method: spot.method, block });
}

/** To the next colder or hotter instruction, round and round. @param {Spot} spot @param {1 | -1} direction */
export function stepHot({ method, instruction }, direction) {
  const { instructions } = methodAt(method);
  const sampled = [...instructions.keys()].filter(
    (at) => instructions[at].figures?.costs[state.event],
  );
  const order = ranked(sampled, state.event, (at) => instructions[at].figures);
  const rank = order.indexOf(instruction ?? -1);
  const next = order.at(rank < 0 ? 0 : (rank + direction) % order.length);
  if (next !== undefined) select({ method, instruction: next });
}

/** @param {Spot} spot */
export function toHottestLoop({ method }) {
  go({ method });
  frameSelection();
}

/** To where the selected branch or call leads. @param {Spot} spot */
export function follow({ method, instruction }) {
  if (instruction === null) return;
  const { instructions, rows } = methodAt(method);
  const callees = rows.flatMap((row) =>
    typeof row !== "number" && row.kind === "callee" && row.at === instruction ? [row.callee] : [],
  );
  const place = instructions[instruction].target ?? callees.find((callee) => callee.place)?.place;
  if (place) go(place);
}

/** Folding takes a selection in cold code back to the hottest loop. @param {Spot} spot */
export function toggleFolds(spot) {
  const { folded } = methodAt(spot.method);
  if (!folded) return;
  if (drawingFor(spot, state.unfolded) === folded) return adjust({ unfolded: true });
  const staysVisible = drawingFor(spot, false) === folded;
  adjust({
    unfolded: false,
    spot: staysVisible ? spot : spotAt({ method: spot.method }, state.event),
  });
}
