// The blocks, folds, loops and edges of a drawing, as SVG.

import { svg } from "page/dom.js";
import { counted, figureDetails, figureText, heat } from "page/figures.js";
import { legible, loopFigure, loopRemarks } from "page/figures.js";
import { bow, bowPath, routePath, stubPath } from "page/paths.js";

// The text metrics with which `drawing.rs` sizes the boxes.
export const CHARACTER = 6.7;
export const LINE = 16;
export const TITLE = 26;
export const PADDING = 10;
const FIGURE = 8;

/** @param {GraphNode} node @param {Method} method */
export function figuresOf({ blocks, figures }, method) {
  return blocks.length === 1 ? method.blocks[blocks[0]].figures : figures;
}

/** @param {GraphNode} node @param {Method} method */
export function nodeName({ blocks, leftOut }, method) {
  if (leftOut) return `⋯ ${counted(leftOut, "block")} left out`;
  return blocks.length > 1
    ? `⋯ ${counted(blocks.length, "cold block")}`
    : method.blocks[blocks[0]].name;
}

/** The block that a click selects: of a fold, the first that has code. @param {GraphNode} node @param {Method} method */
export function blockOf({ blocks }, method) {
  return blocks.find((block) => method.blocks[block].length > 0) ?? blocks.at(0);
}

/** @param {string} text */
export function figureSpans(text) {
  return legible(text, (tilde) => svg("tspan", { class: "tilde" }, tilde));
}

/** @param {GraphNode} node @param {Method} method @param {Settings} settings */
export function nodeShape(node, method, settings) {
  const { x, y, width, height, blocks } = node;
  const [block, figures] = [method.blocks[blocks[0]], figuresOf(node, method)];
  const isFold = blocks.length !== 1;
  const kind = isFold ? "fold" : block.length === 0 ? "empty" : "block";
  const name = nodeName(node, method);
  const flag = figures?.costs[settings.event]?.flag ?? "";
  const figure = figureText(figures, settings);
  const size = kind === "block" && counted(block.length, "insn");
  const tip = isFold
    ? !node.leftOut && "Click to unfold"
    : `${block.name}: ${counted(block.length, "instruction")}`;
  const lines = isFold ? [] : (block.hottest?.[settings.event] ?? []);
  return svg(
    "g",
    {
      class: `node ${kind} ${heat(figures, settings.event)}`,
      transform: `translate(${x} ${y})`,
      "data-block": blockOf(node, method),
    },
    svg("title", {}, [tip, figureDetails(figures, settings.event)].filter(Boolean).join("\n")),
    svg("rect", { class: "body", width, height, rx: 6 }),
    height > TITLE && svg("path", { class: "band", d: bandPath(width) }),
    svg("text", { class: "name", x: PADDING, y: 17 }, clipped(name, width - 2 * PADDING)),
    svg(
      "text",
      { class: figure ? "share" : "size", x: width - PADDING, y: 17 },
      ...(figure ? figureSpans(`${figure} ${flag}`.trim()) : [size]),
    ),
    ...lines.map((at, line) => codeLine(at, line, width, method, settings)),
    svg("rect", { class: "outline", width, height, rx: 6 }),
  );
}

/** The title of a box, rounded only at the top. @param {number} width */
export function bandPath(width) {
  return `M0 ${TITLE}V6q0 -6 6 -6H${width - 6}q6 0 6 6V${TITLE}z`;
}

/**
 * @param {number} at @param {number} line @param {number} width
 * @param {Method} method @param {Settings} settings
 */
function codeLine(at, line, width, { instructions }, settings) {
  const { text, figures, callee } = instructions[at];
  const top = TITLE + PADDING / 2 + line * LINE;
  const left = PADDING + FIGURE * CHARACTER;
  const code = clipped(`${text[0]} ${callee ?? text[1]}`, width - PADDING - left);
  return svg(
    "g",
    { class: "line", "data-instruction": at },
    svg("rect", { y: top, width, height: LINE }),
    svg(
      "text",
      { class: "cost", x: left - CHARACTER, y: top + 12 },
      ...figureSpans(figureText(figures, settings)),
    ),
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
  const [name, figure] = [`loop ${loop.name} `, loopFigure(loop, settings)];
  const room = (width - 2 * PADDING) / CHARACTER - name.length - figure.length - 2;
  const all = loopRemarks(loop, settings);
  const fitting = all.filter((_, last) => all.slice(0, last + 1).join(" · ").length <= room);
  return svg(
    "g",
    { class: "loop-title", "data-block": loop.header },
    svg("title", {}, [name + figure, ...all].join("\n")),
    svg("text", { x: x + PADDING, y: y + 17 }, name, ...figureSpans(figure)),
    svg("text", { class: "remarks", x: x + width - PADDING, y: y + 17 }, fitting.join(" · ")),
  );
}

/**
 * @param {number} index @param {Drawing} drawing @param {Method} method
 * @param {number} heaviest The highest count of any edge.
 */
export function edgeShape(index, { nodes, edges }, method, heaviest) {
  const { from, to, kind, points, count, mispredicted } = edges[index];
  const d = points ? routePath(points) : bowPath(bow(nodes[from], nodes[to]));
  const style = count ? `stroke-width: ${1.2 + (3.3 * count) / heaviest}` : null;
  const stub = kind === "slow-path" && stubPath(nodes[from], points);
  const tip = [
    `${nodeName(nodes[from], method)} → ${nodeName(nodes[to], method)}`,
    count && `seen ${counted(count, "time")}`,
    mispredicted && `${mispredicted} mispredicted`,
    "Click to go to its other end",
  ];
  return svg(
    "g",
    { class: `edge ${kind}`, "data-edge": index },
    svg("title", {}, tip.filter(Boolean).join("\n")),
    svg("path", { class: "route", d, style }),
    svg("path", { class: "grip whole", d }),
    stub && svg("path", { class: "stub", d: stub }),
    stub && svg("path", { class: "grip", d: stub }),
  );
}
