// Draws a call tree as rows of boxes, each as wide as its cost.

import { html, setChildren } from "page/dom.js";

const ROW_HEIGHT = 20;
/** In pixels. A narrower box is not drawn, and one under the second width has no text. */
const NARROWEST = 1;
const NARROWEST_WITH_TEXT = 24;

/** What a reader must know of a frame besides its name. @param {StackFrame} frame */
export function marksOf({ kind, inferred }) {
  return [kind === "inlined" && "inlined", inferred && "inferred"].filter(Boolean).join(", ");
}

/**
 * Fills `area` with `zoom`, its callers and what is below it. Returns each call's box.
 * @param {HTMLElement} area @param {Call} zoom @param {(call: Call) => boolean} matches
 */
export function drawBoxes(area, zoom, matches) {
  const pixels = area.clientWidth;
  /** @type {Map<Call, HTMLElement>} */
  const boxes = new Map();
  let deepest = zoom.depth;
  for (let above = zoom.parent; above; above = above.parent) {
    const element = box(above, 0, 1, pixels);
    element.classList.add("above");
    boxes.set(above, element);
  }
  for (const waiting = [{ call: zoom, left: 0 }]; waiting.length > 0;) {
    const { call, left } = /** @type {{call: Call, left: number}} */ (waiting.pop());
    const width = call.count / (zoom.count || 1);
    if (call !== zoom && width * pixels < NARROWEST) continue;
    boxes.set(call, box(call, left, call === zoom ? 1 : width, pixels));
    deepest = Math.max(deepest, call.depth);
    let next = left;
    for (const child of call.children) {
      waiting.push({ call: child, left: next });
      next += child.count / zoom.count;
    }
  }
  boxes.forEach((element, call) => element.classList.toggle("match", matches(call)));
  area.style.height = `${(deepest + 1) * ROW_HEIGHT}px`;
  setChildren(area, ...boxes.values());
  return boxes;
}

/**
 * `left` and `width` are fractions of the graph, which is so many `pixels` wide.
 * @param {Call} call @param {number} left @param {number} width @param {number} pixels
 */
function box({ number, depth, frame, place }, left, width, pixels) {
  const marks = marksOf(frame);
  const attributes = {
    id: `call-${number}`,
    class: `call ${frame.kind}${frame.inferred ? " inferred" : ""}${place ? " opens" : ""}`,
    style:
      `left: ${100 * left}%; width: ${100 * width}%; top: ${depth * ROW_HEIGHT}px;` +
      `--shade: ${shadeOf(frame.label)}`,
    role: "treeitem",
    "aria-level": depth + 1,
    "aria-label": marks ? `${frame.label} (${marks})` : frame.label,
    "data-call": number,
  };
  if (width * pixels < NARROWEST_WITH_TEXT) return html("div", attributes);
  return html("div", attributes, frame.label, marks && html("small", {}, marks));
}

/** A number from 0 to 1 that a name keeps, so that neighbours differ. @param {string} name */
function shadeOf(name) {
  const hash = [...name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 9973, 7);
  return (hash % 11) / 10;
}
