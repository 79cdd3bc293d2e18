// Which rows of a method's source are open, and which line the selection is on. The source, the
// graph and the listing all mark that line.

import { methodAt } from "page/model.js";

/**
 * `rowOf` has the innermost row of each instruction.
 * @typedef {{rowOf: Map<number, number>, open: Set<number>, picked?: number}} Outline
 */

/** @type {Map<number, Outline>} */
const outlines = new Map();

/** @param {number} method @returns {Outline} */
function outlineOf(method) {
  let outline = outlines.get(method);
  if (outline) return outline;
  outline = { rowOf: new Map(), open: new Set() };
  for (const [row, { instructions = [], open, depth, kind }] of methodAt(method).source.entries()) {
    for (const at of instructions) outline.rowOf.set(at, row);
    if (open || depth === 0 || kind !== "function") outline.open.add(row);
  }
  outlines.set(method, outline);
  return outline;
}

/** A row and those that it is inside, innermost first. @param {number} method @param {number} [row] */
function pathTo(method, row) {
  const path = [];
  for (let at = row; at !== undefined; at = methodAt(method).source[at].parent) path.push(at);
  return path;
}

/** @param {number} method @param {number} row */
export function isOpen(method, row) {
  return outlineOf(method).open.has(row);
}

/** @param {number} method @param {number} row */
function isVisible(method, row) {
  const above = pathTo(method, row).slice(1);
  return above.every((parent) => isOpen(method, parent));
}

/** @param {number} method */
export function visibleRows(method) {
  return [...methodAt(method).source.keys()].filter((row) => isVisible(method, row));
}

/** Opens or closes an inlined function. @param {number} method @param {number} row */
export function toggle(method, row) {
  const { open } = outlineOf(method);
  if (!open.delete(row)) open.add(row);
}

/** Opens the inlined functions that lead to an instruction. @param {number} method @param {number} instruction */
export function openAround(method, instruction) {
  const { open, rowOf } = outlineOf(method);
  for (const row of pathTo(method, rowOf.get(instruction))) open.add(row);
}

/** Remembers the line that was clicked. @param {number} method @param {number} row */
export function pick(method, row) {
  outlineOf(method).picked = row;
}

/**
 * The line of the selected instruction, or of the selected block's first. Of the lines that lead
 * to it through inlined calls, that is the one that was clicked, or else the innermost in sight.
 * @param {Spot} spot
 */
export function selectedLine({ method, block, instruction }) {
  const { source, blocks } = methodAt(method);
  const { rowOf, picked } = outlineOf(method);
  const lines = pathTo(method, rowOf.get(instruction ?? blocks[block].entry ?? -1)).filter(
    (row) => source[row].kind === "line" && isVisible(method, row),
  );
  return lines.find((row) => row === picked) ?? lines.at(0);
}

/** The instructions of the selected line, with what was inlined there. @param {Spot} spot */
export function codeOfLine(spot) {
  const line = selectedLine(spot);
  const rows = methodAt(spot.method).source;
  const inside = (/** @type {SourceRow} */ _, /** @type {number} */ row) =>
    line !== undefined && pathTo(spot.method, row).includes(line);
  return new Set(rows.filter(inside).flatMap(({ instructions = [] }) => instructions));
}
