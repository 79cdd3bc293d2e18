// The whole drawing beside the graph, with the part that is in view. It is stretched to its frame,
// because a large graph is far taller than wide.

import { byId, clamp, setChildren, svg, whileHeld } from "page/dom.js";
import { heat } from "page/figures.js";
import { figuresOf } from "page/shapes.js";

const WIDTH = 32;
const TALLEST = 280;

const minimap = byId("minimap");
const viewBox = svg("path", { class: "view" });
let world = { width: 1, height: 1 };

/** @param {(x: number, y: number) => void} moveTo */
export function setUpMinimap(moveTo) {
  const point = (/** @type {PointerEvent} */ { clientX, clientY }) => {
    const { x, y, width, height } = (viewBox.ownerSVGElement ?? minimap).getBoundingClientRect();
    moveTo(((clientX - x) / width) * world.width, ((clientY - y) / height) * world.height);
  };
  minimap.addEventListener("pointerdown", (down) => {
    point(down);
    whileHeld(down, point);
  });
}

/** @param {Drawing} drawing @param {Method} method @param {number} event */
export function drawMinimap(drawing, method, event) {
  world = drawing;
  const count = (/** @type {GraphNode} */ node) =>
    figuresOf(node, method)?.costs[event]?.count ?? 0;
  // One path for each heat, the hottest on top.
  const byHeat = Map.groupBy(
    drawing.nodes.toSorted((a, b) => count(a) - count(b)),
    (node) => heat(figuresOf(node, method), event),
  );
  const attributes = {
    width: WIDTH,
    height: clamp((2 * WIDTH * drawing.height) / drawing.width, 60, TALLEST),
    viewBox: `0 0 ${drawing.width} ${drawing.height}`,
    preserveAspectRatio: "none",
  };
  const loops = svg("path", { class: "loops", d: drawing.loops.map(outline).join("") });
  const blocks = [...byHeat].map(([name, nodes]) =>
    svg("path", { class: name, d: nodes.map(outline).join("") }),
  );
  setChildren(minimap, svg("svg", attributes, loops, ...blocks, viewBox));
}

/** @param {Box} view */
export function markView(view) {
  const [x, y] = [Math.max(view.x, 0), Math.max(view.y, 0)];
  const width = Math.min(view.x + view.width, world.width) - x;
  const height = Math.min(view.y + view.height, world.height) - y;
  viewBox.setAttribute("d", outline({ x, y, width, height }));
}

/** @param {Box} box */
function outline({ x, y, width, height }) {
  return `M${x} ${y}h${width}v${height}h${-width}z`;
}
