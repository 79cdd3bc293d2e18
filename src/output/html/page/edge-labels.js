// The counts beside edges, each where it covers no block and no other label.

import { svg } from "page/dom.js";
import { grouped } from "page/figures.js";
import { bow, overlap } from "page/paths.js";
import { CHARACTER, TITLE } from "page/shapes.js";

const HEIGHT = 12;
const GAP = 6;
/** Placing takes quadratic time. Lighter edges than these have their count in their tooltip. */
const MOST_LABELS = 400;

/**
 * The heaviest edges choose first. One that finds no room has its count only in its tooltip.
 * @param {Drawing} drawing @returns {{box: Box, make: () => SVGElement}[]}
 */
export function edgeLabels({ nodes, edges, loops }) {
  /** @type {Box[]} */
  const taken = [...nodes, ...loops.map((box) => ({ ...box, height: TITLE - GAP }))];
  const leaving = Map.groupBy(edges, ({ from }) => from);
  const counted = edges
    .filter(({ count }) => count)
    .sort((a, b) => (b.count ?? 0) - (a.count ?? 0));
  return counted.slice(0, MOST_LABELS).flatMap(({ from, to, points, count = 0, mispredicted }) => {
    const route = points ?? bow(nodes[from], nodes[to]);
    const isSwitch = (leaving.get(from) ?? []).filter(({ kind }) => kind === "normal").length > 2;
    const missed = mispredicted ? ` ${mispredicted} missed` : "";
    const width = (grouped(count) + missed).length * CHARACTER * 0.92;
    const places = placesAlong(route, width, route[0][0] < nodes[from].x + nodes[from].width / 2);
    // The edges of a switch start as one, and can only be told apart where they arrive.
    if (isSwitch) places.reverse();
    const box = places.find((place) => !taken.some((other) => overlap(place, other)));
    if (!box) return [];
    taken.push(box);
    const attributes = { class: "weight", x: box.x, y: box.y + HEIGHT - 2 };
    const make = () =>
      svg("text", attributes, grouped(count), svg("tspan", { class: "missed" }, missed));
    return [{ box, make }];
  });
}

/**
 * Beside each point of a route, from its start to its end.
 * @param {Point[]} route @param {number} width @param {boolean} leftFirst @returns {Box[]}
 */
function placesAlong(route, width, leftFirst) {
  const sides = leftFirst ? [-GAP - width, GAP] : [GAP, -GAP - width];
  return route.flatMap(([x, y], index) => {
    const top = index === route.length - 1 ? y - HEIGHT - 3 : y + 3;
    return sides.map((side) => ({ x: x + side, y: top, width, height: HEIGHT }));
  });
}
