// The graph. Only the shapes in view are in the document, which keeps a large method smooth.

import { go, state } from "page/address.js";
import { Camera } from "page/camera.js";
import { byId, numberAt } from "page/dom.js";
import { edgeLabels } from "page/edge-labels.js";
import { loopFigure, loopRemarks, settingsKey } from "page/figures.js";
import { codeOfLine } from "page/lines.js";
import { drawMinimap, markView, setUpMinimap } from "page/minimap.js";
import { drawingFor, methodAt } from "page/model.js";
import { bounds, bow, overlap } from "page/paths.js";
import { blockOf, edgeShape, loopShape, loopTitle, nodeShape } from "page/shapes.js";
import { TEXT_SCALE, showSigns, signsOf } from "page/signs.js";

/**
 * A shape that is made when it first comes into view. It is lit while one of `nodes` is selected.
 * @typedef {{layer: string, box: Box, make: () => SVGElement, nodes?: number[],
 *   blocks?: number[], onlyLit?: boolean, element?: SVGElement}} Sprite
 */

/** A block with more successors than this is a switch. */
const MOST_BRANCHES = 3;
/** More edges than this at one block would paint the whole graph grey. */
const MOST_EDGES = 100;
/** Labels and arrowheads reach this far beyond their boxes. */
const OVERHANG = 120;

export const camera = new Camera(byId("canvas"), schedulePaint);

/** @type {{drawing: Drawing, spot: Spot, settings: string, selected: number, onLine: Set<number>} | undefined} */
let shown;
/** @type {Sprite[]} */
let sprites = [];
/** @type {import("page/signs.js").Sign[]} */
let signs = [];
let frameRequest = 0;

export function setUpGraph() {
  setUpMinimap((x, y) => camera.moveTo(x, y));
  byId("canvas").addEventListener("click", (click) => {
    const [block, instruction] = [numberAt(click, "block"), numberAt(click, "instruction")];
    const edge = numberAt(click, "edge");
    if (edge !== undefined) return followEdge(edge, camera.pointAt(click));
    if (!state.spot || block === undefined) return;
    const { method } = state.spot;
    go(instruction === undefined ? { method, block } : { method, instruction });
  });
}

/**
 * Goes to the end of an edge that is not selected, or else to the one that is farther away.
 * @param {number} index @param {Point} clicked
 */
function followEdge(index, [x, y]) {
  if (!shown) return;
  const { drawing, spot, selected } = shown;
  const { from, to, kind } = drawing.edges[index];
  const distance = (/** @type {number} */ end) => {
    const box = drawing.nodes[end];
    return end === selected
      ? -1
      : Math.hypot(box.x + box.width / 2 - x, box.y + box.height / 2 - y);
  };
  const end = distance(from) > distance(to) ? from : to;
  const method = methodAt(spot.method);
  const block = blockOf(drawing.nodes[end], method);
  // All slow paths share one block, so only the branch can tell which of them this is.
  const branch = method.instructions.find(
    (each) =>
      drawing.nodes[from].blocks.includes(each.block) &&
      method.instructions[each.target?.instruction ?? -1]?.block === block,
  );
  if (kind === "slow-path" && end === to && branch?.target) go(branch.target);
  else if (block !== undefined) go({ method: spot.method, block });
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
    signs = signsOf(drawing, method, now.event);
    drawMinimap(drawing, method, now.event);
  }
  camera.setWorld(drawing);
  if (spot.method !== before?.spot.method) frameSelection();
  // Folding moves every block, but the reader's zoom stays.
  else if (drawing !== before.drawing) camera.centre(drawing.nodes[selected]);
  else if (spot !== before.spot) camera.reveal(drawing.nodes[selected]);
  nameLoop(method.loops[method.blocks[spot.block].loop ?? -1], now);
  paint();
}

/** A large loop's own title is often out of view. @param {Loop | undefined} loop @param {Settings} settings */
function nameLoop(loop, settings) {
  const facts = loop && [
    `in loop ${loop.name}`,
    loopFigure(loop, settings),
    ...loopRemarks(loop, settings),
  ];
  const label = byId("graph-place");
  label.title = label.textContent = facts?.filter(Boolean).join(" · ") ?? "";
}

/**
 * Shows the whole drawing if that is readable, else the selection's loop, else its block. A loop
 * around a switch is shown whole even if only its signs can be read, since its cases are its point.
 */
export function frameSelection() {
  if (!shown) return;
  const { drawing, spot, selected } = shown;
  const { blocks } = methodAt(spot.method);
  const { loop } = blocks[spot.block];
  const whole = { x: 0, y: 0, width: drawing.width, height: drawing.height };
  const around = drawing.loops.filter(({ index }) => index === loop);
  const inLoop = drawing.edges.filter(
    ({ from, kind }) =>
      kind === "normal" &&
      drawing.nodes[from].blocks.length === 1 &&
      blocks[drawing.nodes[from].blocks[0]].loop === loop,
  );
  const branches = [...Map.groupBy(inLoop, ({ from }) => from).values()];
  const hasSwitch = branches.some(({ length }) => length > MOST_BRANCHES);
  camera.frame([whole, ...around, drawing.nodes[selected]], hasSwitch ? around.at(0) : undefined);
}

/** @param {Drawing} drawing @param {Method} method @param {Settings} settings @returns {Sprite[]} */
function spritesOf(drawing, method, settings) {
  const { nodes, edges, loops } = drawing;
  const heaviest = edges.reduce((most, { count = 0 }) => Math.max(most, count), 1);
  const edgeBox = (/** @type {GraphEdge} */ { from, to, kind, points }) =>
    kind === "slow-path" ? nodes[from] : bounds(points ?? bow(nodes[from], nodes[to]));
  const degrees = nodes.map(() => 0);
  for (const { from, to, kind } of edges) {
    if (kind !== "slow-path") [from, to].forEach((end) => degrees[end]++);
  }
  const quietEnds = (/** @type {GraphEdge} */ { from, to }) =>
    [from, to].filter((end) => degrees[end] <= MOST_EDGES);
  return [
    ...loops.flatMap((box) => [
      { layer: "loops", box, make: () => loopShape(box) },
      { layer: "labels", box, make: () => loopTitle(box, method.loops[box.index], settings) },
    ]),
    ...edges.map((edge, index) => ({
      layer: "edges",
      box: edgeBox(edge),
      make: () => edgeShape(index, drawing, method, heaviest),
      nodes: quietEnds(edge),
      onlyLit: edge.kind !== "slow-path" && quietEnds(edge).length === 1,
    })),
    ...edgeLabels(drawing).map((label) => ({ layer: "labels", ...label })),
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
    if (isLit || (!sprite.onlyLit && overlap(sprite.box, view, OVERHANG))) {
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
  showSigns(byId("signs"), signs, shown.drawing.nodes, camera, state);
  markView(view);
}
