// The blocks of a pass's graph, with all their IR, as SVG.

import { svg } from "page/dom.js";
import { figureDetails, figureText, heat } from "page/figures.js";
import { pieces } from "page/pass-model.js";
import { bow, bowPath, routePath } from "page/paths.js";
import { CHARACTER, LINE, PADDING, TITLE, bandPath, figureSpans } from "page/shapes.js";

/** In characters, as in `passes.rs`: the figure and the mark before an instruction. */
const MARGIN = 10;
/** A sign as well as a colour, so that a change needs no sense of hue. */
export const SIGNS = { added: "+", removed: "−", moved: "↕", changed: "≠" };

/** @param {GraphNode} node @param {Snapshot} snapshot @param {Settings} settings */
export function irBlockShape({ x, y, width, height, blocks: [block] }, snapshot, settings) {
  const { ids, figures } = snapshot.blocks[block];
  return svg(
    "g",
    { class: `node block ${heat(figures, settings.event)}`, transform: `translate(${x} ${y})` },
    svg("rect", { class: "panel", width, height, rx: 6 }),
    svg("path", { class: "band", d: bandPath(width) }),
    svg("text", { class: "name", x: PADDING, y: 17 }, snapshot.shape.blocks[block]),
    svg(
      "text",
      { class: "share", x: width - PADDING, y: 17 },
      ...figureSpans(figureText(figures, settings)),
    ),
    ...ids.map((id, line) => irLine(id, lineTop(line), width, snapshot, settings)),
    svg("rect", { class: "outline", width, height, rx: 6 }),
  );
}

/** From the top of its block. @param {number} line */
export function lineTop(line) {
  return TITLE + PADDING / 2 + line * LINE;
}

/**
 * @param {number} id @param {number} top @param {number} width
 * @param {Snapshot} snapshot @param {Settings} settings
 */
function irLine(id, top, width, { of, texts, marks }, settings) {
  const [outcome, mark] = [of.outcomes[id], marks.get(id)];
  const { text = "", details = "" } = texts.get(id) ?? {};
  const [left, y] = [PADDING + MARGIN * CHARACTER, top + 12];
  const classes = ["ir", heat(outcome?.figures, settings.event), mark, !outcome && "doomed"];
  const tip = [text, details, figureDetails(outcome?.figures, settings.event)];
  const figureWidth = left - 2.5 * CHARACTER;
  return svg(
    "g",
    { class: classes.filter(Boolean).join(" "), "data-ir": id },
    svg("title", {}, tip.filter(Boolean).join("\n")),
    svg("rect", { class: "ground", y: top, width, height: LINE }),
    outcome?.figures && svg("rect", { class: "heat", y: top, width: figureWidth, height: LINE }),
    svg(
      "text",
      { class: "share", x: figureWidth - 3, y },
      ...figureSpans(figureText(outcome?.figures, settings)),
    ),
    mark && svg("text", { class: "mark", x: left - 1.7 * CHARACTER, y }, SIGNS[mark]),
    svg("text", { class: "code", x: left, y }, ...linked(text, width - PADDING - left)),
  );
}

/** As much of `text` as fits, with its inputs as links. @param {string} text @param {number} width */
function linked(text, width) {
  let room = Math.round(width / CHARACTER);
  const isCut = text.length > room;
  if (isCut) room -= 1;
  const shown = pieces(text).map(({ text, input }) => {
    const part = text.slice(0, Math.max(room, 0));
    room -= text.length;
    return input === undefined ? part : part && svg("tspan", { "data-ir": input }, part);
  });
  return [...shown, isCut && "…"];
}

/** @param {Box} box @param {string} header @param {string | undefined} whyScalar */
export function irLoopTitle({ x, y }, header, whyScalar) {
  return svg(
    "g",
    { class: "loop-title" },
    whyScalar && svg("title", {}, whyScalar),
    svg("text", { x: x + PADDING, y: y + 17 }, `loop ${header}`),
  );
}

/** @param {GraphEdge} edge @param {Drawing} drawing */
export function irEdgeShape({ from, to, kind, points }, { nodes }) {
  const d = points ? routePath(points) : bowPath(bow(nodes[from], nodes[to]));
  return svg("g", { class: `edge ${kind}` }, svg("path", { class: "route", d }));
}
