// The blocks, folds, loops and edges of a drawing, as SVG.

import { svg } from "page/dom.js";
import { counted, figureDetails, figureText, grouped, heat } from "page/figures.js";
import { bow, bowPath, routePath, stubPath } from "page/paths.js";

// The text metrics with which `drawing.rs` sizes the boxes.
const CHARACTER = 6.7;
const LINE = 16;
const TITLE = 26;
const PADDING = 10;
const FIGURE = 8;

/** @param {GraphNode} node @param {Method} method */
export function figuresOf({ blocks, figures }, method) {
  return blocks.length === 1 ? method.blocks[blocks[0]].figures : figures;
}

/** @param {GraphNode} node @param {Method} method @param {Settings} settings */
export function nodeShape(node, method, settings) {
  const { x, y, width, height, blocks } = node;
  const [block, figures] = [method.blocks[blocks[0]], figuresOf(node, method)];
  const isFold = blocks.length > 1;
  const kind = isFold ? "fold" : block.length === 0 ? "empty" : "block";
  const name = isFold ? `⋯ ${counted(blocks.length, "cold block")}` : block.name;
  const flag = figures?.costs[settings.event]?.flag ?? "";
  const figure = figureText(figures, settings);
  const size = kind === "block" && counted(block.length, "insn");
  const tip = isFold ? "Click to unfold" : `${block.name}: ${counted(block.length, "instruction")}`;
  const lines = isFold ? [] : (block.hottest?.[settings.event] ?? []);
  return svg(
    "g",
    {
      class: `node ${kind} ${heat(figures, settings.event)}`,
      transform: `translate(${x} ${y})`,
      "data-block": blocks[0],
    },
    svg("title", {}, [tip, figureDetails(figures, settings.event)].filter(Boolean).join("\n")),
    svg("rect", { class: "body", width, height, rx: 6 }),
    height > TITLE && svg("path", { class: "band", d: bandPath(width) }),
    svg("text", { class: "name", x: PADDING, y: 17 }, clipped(name, width - 2 * PADDING)),
    svg(
      "text",
      { class: figure ? "share" : "size", x: width - PADDING, y: 17 },
      figure ? `${figure} ${flag}`.trim() : size,
    ),
    ...lines.map((at, line) => codeLine(at, line, width, method, settings)),
    svg("rect", { class: "outline", width, height, rx: 6 }),
  );
}

/** The title of a box, rounded only at the top. @param {number} width */
function bandPath(width) {
  return `M0 ${TITLE}V6q0 -6 6 -6H${width - 6}q6 0 6 6V${TITLE}z`;
}

/**
 * @param {number} at @param {number} line @param {number} width
 * @param {Method} method @param {Settings} settings
 */
function codeLine(at, line, width, { instructions }, settings) {
  const { text, figures } = instructions[at];
  const top = TITLE + PADDING / 2 + line * LINE;
  const left = PADDING + FIGURE * CHARACTER;
  const code = clipped(`${text[0]} ${text[1]}`, width - PADDING - left);
  return svg(
    "g",
    { class: "line", "data-instruction": at },
    svg("rect", { y: top, width, height: LINE }),
    svg("text", { class: "cost", x: left - CHARACTER, y: top + 12 }, figureText(figures, settings)),
    svg("text", { x: left, y: top + 12 }, code),
  );
}

/** @param {string} text @param {number} width In pixels. */
function clipped(text, width) {
  const [characters, most] = [[...text], Math.round(width / CHARACTER)];
  return characters.length <= most ? text : `${characters.slice(0, most - 1).join("")}…`;
}

/** @param {Box} box */
export function loopShape({ x, y, width, height }) {
  return svg("rect", { class: "loop", x, y, width, height, rx: 10 });
}

/** @param {Box} box @param {Loop} loop @param {Settings} settings */
export function loopTitle({ x, y, width }, loop, settings) {
  const name = `loop ${loop.name} ${figureText(loop.figures, settings)}`.trim();
  const room = width - 2 * PADDING - (name.length + 2) * CHARACTER;
  const remarks = room > 6 * CHARACTER && clipped(loop.remarks.join(" · "), room);
  return svg(
    "g",
    { class: "loop-title", "data-block": loop.header },
    svg("title", {}, [name, ...loop.remarks].join("\n")),
    svg("text", { x: x + PADDING, y: y + 17 }, name),
    svg("text", { class: "remarks", x: x + width - PADDING, y: y + 17 }, remarks),
  );
}

/**
 * @param {GraphEdge} edge @param {Drawing} drawing
 * @param {number} heaviest The highest count of any edge.
 */
export function edgeShape({ from, to, kind, points, count }, { nodes }, heaviest) {
  const d = points ? routePath(points) : bowPath(bow(nodes[from], nodes[to]));
  const style = count ? `stroke-width: ${1.2 + (3.3 * count) / heaviest}` : null;
  return svg(
    "g",
    { class: `edge ${kind}` },
    svg("path", { class: "route", d, style }),
    kind === "slow-path" && svg("path", { class: "stub", d: stubPath(nodes[from]) }),
  );
}

/**
 * An edge's count, beside its first step.
 * @param {GraphEdge} edge @param {Drawing} drawing
 */
export function edgeLabel({ from, to, points, count = 0, mispredicted }, { nodes }) {
  const node = nodes[from];
  const [startX, startY] = (points ?? bow(node, nodes[to]))[0];
  const isLeft = startX < node.x + node.width / 2;
  const attributes = {
    class: "weight",
    x: startX + (isLeft ? -7 : 7),
    y: startY + 13,
    "text-anchor": isLeft ? "end" : "start",
  };
  const missed = mispredicted && svg("tspan", { class: "missed" }, ` ${mispredicted} missed`);
  return svg("text", attributes, grouped(count), missed);
}
