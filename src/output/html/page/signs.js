// The names and figures of loops and hot blocks in a graph that is too small to read. They keep
// their size on the screen, and where two would meet, the more costly one stays.

import { clamp, setChildren, svg } from "page/dom.js";
import { figureText, heat } from "page/figures.js";
import { ranked } from "page/model.js";
import { overlap } from "page/paths.js";
import { CHARACTER, figureSpans, figuresOf } from "page/shapes.js";

/**
 * `data` has the attributes that say what a click on it selects.
 * @typedef {{box: Box, name: string, figures?: Figures, data: Record<string, number>, isLoop?: boolean}} Sign
 */

/** Below this scale the text of blocks is too small to read, and signs take its place. */
export const TEXT_SCALE = 0.6;
const HEIGHT = 16;
const PADDING = 3;
const MOST_SIGNS = 80;

/** The signs of a drawing, most costly first. @param {Drawing} drawing @param {Method} method @param {number} event */
export function signsOf({ nodes, loops }, method, event) {
  /** @type {Sign[]} */
  const all = [
    ...loops.map((box) => {
      const { header, figures } = method.loops[box.index];
      const name = `loop ${method.blocks[header].name}`;
      return {
        box,
        name,
        figures: figures ?? undefined,
        data: { "data-block": header },
        isLoop: true,
      };
    }),
    ...nodes
      .filter(({ blocks }) => blocks.length === 1)
      .map((box) => {
        const [block] = box.blocks;
        const { name } = method.blocks[block];
        return { box, name, figures: figuresOf(box, method), data: { "data-block": block } };
      }),
  ];
  return hottestSigns(all, event);
}

/** Those worth showing, most costly first. @param {Sign[]} all @param {number} event */
export function hottestSigns(all, event) {
  const sampled = all.filter(({ figures }) => figures?.costs[event]);
  const hot = sampled.filter(({ figures }) => figures?.costs[event]?.flag);
  return ranked(hot.length > 0 ? hot : sampled, event, ({ figures }) => figures);
}

/**
 * @param {Element} layer @param {Sign[]} signs @param {Box[]} nodes
 * @param {{view: Box, scale: number}} camera @param {Settings} settings
 */
export function showSigns(layer, signs, nodes, { view, scale }, settings) {
  if (scale >= TEXT_SCALE) return setChildren(layer);
  /** @type {Box[]} */
  const taken = [];
  const shapes = [];
  let leaders = "";
  for (const sign of signs.filter(({ box }) => overlap(box, view)).slice(0, MOST_SIGNS)) {
    const figure = figureText(sign.figures, settings);
    const width =
      (sign.name.length + (figure.startsWith("~") ? 2 : 1) + figure.length) * CHARACTER +
      2 * PADDING;
    const places = placesOf(sign, width, view, scale);
    const isFree = (/** @type {Box} */ place) => !taken.some((other) => overlap(place, other, 1));
    // A sign that has moved onto another block would pass for that block's.
    const isOnNode = (/** @type {Box} */ { x, y }) => {
      const box = {
        x: view.x + x / scale,
        y: view.y + y / scale,
        width: width / scale,
        height: HEIGHT / scale,
      };
      return nodes.some((node) => overlap(box, node));
    };
    const place = places.find(
      (place, choice) => isFree(place) && (choice === 0 || !isOnNode(place)),
    );
    if (!place) continue;
    taken.push(place);
    if (!sign.isLoop) leaders += leader(place, sign.box, view, scale);
    const kind = sign.isLoop ? "of-loop" : heat(sign.figures, settings.event);
    const text = { x: place.x + PADDING, y: place.y + 12 };
    shapes.push(
      svg(
        "g",
        { class: `sign ${kind}`, ...sign.data },
        svg("rect", { ...place, rx: 4 }),
        svg("text", text, `${sign.name} `, ...figureSpans(figure)),
      ),
    );
  }
  setChildren(layer, svg("path", { d: leaders }), ...shapes);
}

/**
 * On the screen, best first: on a block or on the top edge of a loop, and then on either side.
 * @param {Sign} sign @param {number} width @param {Box} view @param {number} scale @returns {Box[]}
 */
function placesOf({ box, isLoop }, width, view, scale) {
  const [left, across] = [(box.x - view.x) * scale, box.width * scale];
  const middle = (box.y + (isLoop ? 0 : box.height / 2) - view.y) * scale;
  const y = clamp(middle - HEIGHT / 2, 0, view.height * scale - HEIGHT);
  const centred = left + (across - width) / 2;
  const beside = Math.max(width, (across + width) / 2) + CHARACTER * 2;
  const lefts = isLoop
    ? [
        Math.min(left, left + across - width),
        left + across + CHARACTER * 2,
        left - width - CHARACTER * 2,
      ]
    : [centred, centred + beside, centred - beside];
  // Nested loops start at nearly the same height, so a loop's sign may also slide down its side.
  const slides = isLoop ? [0, 1, 2].map((rows) => rows * (HEIGHT + 2)) : [0];
  return slides
    .filter((down) => down <= box.height * scale)
    .flatMap((down) =>
      lefts.map((x) => ({
        x: clamp(x, 0, view.width * scale - width),
        y: y + down,
        width,
        height: HEIGHT,
      })),
    );
}

/**
 * The line from a sign to its block. The sign hides it unless it had to move aside.
 * @param {Box} place @param {Box} box @param {Box} view @param {number} scale
 */
function leader(place, box, view, scale) {
  const [x, y] = [box.x + box.width / 2 - view.x, box.y + box.height / 2 - view.y];
  return `M${place.x + place.width / 2} ${place.y + HEIGHT / 2}L${x * scale} ${y * scale}`;
}
