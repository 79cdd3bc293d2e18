// The graph. Only the shapes in view are in the document, which keeps a large method smooth.

import { go, state } from "page/address.js";
import { Camera } from "page/camera.js";
import { byId, numberAt } from "page/dom.js";
import { settingsKey } from "page/figures.js";
import { codeOfLine } from "page/lines.js";
import { drawMinimap, markView, setUpMinimap } from "page/minimap.js";
import { drawingFor, methodAt } from "page/model.js";
import { bounds, bow } from "page/paths.js";
import { edgeLabel, edgeShape, loopShape, loopTitle, nodeShape } from "page/shapes.js";

/**
 * A shape that is made when it first comes into view. It is lit while one of `nodes` is selected.
 * @typedef {{layer: string, box: Box, make: () => SVGElement, nodes?: number[],
 *   blocks?: number[], element?: SVGElement}} Sprite
 */

/** Below this scale text is a blur that costs time. */
const TEXT_SCALE = 0.3;
/** Labels and arrowheads reach this far beyond their boxes. */
const OVERHANG = 120;

export const camera = new Camera(byId("canvas"), schedulePaint);

/** @type {{drawing: Drawing, spot: Spot, settings: string, selected: number, onLine: Set<number>} | undefined} */
let shown;
/** @type {Sprite[]} */
let sprites = [];
let frameRequest = 0;

export function setUpGraph() {
  setUpMinimap((x, y) => camera.moveTo(x, y));
  byId("canvas").addEventListener("click", (click) => {
    const [block, instruction] = [numberAt(click, "block"), numberAt(click, "instruction")];
    if (!state.spot || block === undefined) return;
    const { method } = state.spot;
    go(instruction === undefined ? { method, block } : { method, instruction });
  });
}

/** @param {Spot} spot @param {State} now */
export function showGraph(spot, now) {
  const [method, drawing] = [methodAt(spot.method), drawingFor(spot, now.unfolded)];
  const before = shown;
  const selected = drawing.nodes.findIndex(({ blocks }) => blocks[0] === spot.block);
  // The blocks that have code of the selected source line.
  const onLine = new Set([...codeOfLine(spot)].map((at) => method.instructions[at].block));
  shown = { drawing, spot, settings: settingsKey(now), selected, onLine };
  if (drawing !== before?.drawing || shown.settings !== before.settings) {
    sprites.forEach(({ element }) => element?.remove());
    sprites = spritesOf(drawing, method, now);
    drawMinimap(drawing, method, now.event);
  }
  camera.setWorld(drawing);
  if (drawing !== before?.drawing) frameSelection();
  else if (spot !== before.spot) camera.reveal(drawing.nodes[selected]);
  paint();
}

/** Shows the whole drawing if that is readable, else the selection's loop, else its block. */
export function frameSelection() {
  if (!shown) return;
  const { drawing, spot, selected } = shown;
  const { loop } = methodAt(spot.method).blocks[spot.block];
  const whole = { x: 0, y: 0, width: drawing.width, height: drawing.height };
  const around = drawing.loops.filter(({ index }) => index === loop);
  camera.frame([whole, ...around, drawing.nodes[selected]]);
}

/** @param {Drawing} drawing @param {Method} method @param {Settings} settings @returns {Sprite[]} */
function spritesOf(drawing, method, settings) {
  const { nodes, edges, loops } = drawing;
  const heaviest = edges.reduce((most, { count = 0 }) => Math.max(most, count), 1);
  const edgeBox = (/** @type {GraphEdge} */ { from, to, kind, points }) =>
    kind === "slow-path" ? nodes[from] : bounds(points ?? bow(nodes[from], nodes[to]));
  return [
    ...loops.flatMap((box) => [
      { layer: "loops", box, make: () => loopShape(box) },
      { layer: "labels", box, make: () => loopTitle(box, method.loops[box.index], settings) },
    ]),
    ...edges.map((edge) => ({
      layer: "edges",
      box: edgeBox(edge),
      make: () => edgeShape(edge, drawing, heaviest),
      nodes: [edge.from, edge.to],
    })),
    ...edges
      .filter(({ count }) => count)
      .map((edge) => ({
        layer: "labels",
        box: nodes[edge.from],
        make: () => edgeLabel(edge, drawing),
      })),
    ...nodes.map((node, index) => ({
      layer: "nodes",
      box: node,
      make: () => nodeShape(node, method, settings),
      nodes: [index],
      blocks: node.blocks,
    })),
  ];
}

function schedulePaint() {
  frameRequest ||= requestAnimationFrame(paint);
}

function paint() {
  cancelAnimationFrame(frameRequest);
  frameRequest = 0;
  if (!shown) return;
  const [{ view, scale }, { onLine }] = [camera, shown];
  const world = byId("world");
  world.setAttribute("transform", `scale(${scale}) translate(${-view.x} ${-view.y})`);
  world.classList.toggle("far", scale < TEXT_SCALE);
  for (const sprite of sprites) {
    const isLit = sprite.nodes?.includes(shown.selected) ?? false;
    if (isLit || overlap(sprite.box, view)) {
      sprite.element ??= sprite.make();
      sprite.element.classList.toggle("lit", isLit);
      sprite.element.classList.toggle(
        "on-line",
        sprite.blocks?.some((block) => onLine.has(block)) ?? false,
      );
      if (!sprite.element.isConnected) byId(sprite.layer).append(sprite.element);
    } else {
      sprite.element?.remove();
    }
  }
  for (const line of world.querySelectorAll(".line.lit")) line.classList.remove("lit");
  world.querySelector(`[data-instruction="${shown.spot.instruction}"]`)?.classList.add("lit");
  markView(view);
}

/** @param {Box} box @param {Box} view */
function overlap(box, view) {
  return (
    box.x - OVERHANG < view.x + view.width &&
    box.x + box.width + OVERHANG > view.x &&
    box.y - OVERHANG < view.y + view.height &&
    box.y + box.height + OVERHANG > view.y
  );
}
