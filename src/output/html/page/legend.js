// What the colours and lines of the graph mean.

import { byId, html, setChildren, svg } from "page/dom.js";
import { legible } from "page/figures.js";
import { report } from "page/model.js";

const EDGE_NAMES = { back: "back edge", exception: "exception", "slow-path": "slow path" };

export function drawLegend() {
  const steps = [
    ["sampled", `<${report.bands[0][1]}%`],
    ...report.bands.map(([flag, from]) => [flag, `${flag} ≥${from}%`]),
  ];
  const swatches = steps.map(([name, text]) => html("span", { class: `heat-${name}` }, text));
  const edges = Object.entries(EDGE_NAMES).map(([kind, name]) => {
    const line = svg("g", { class: `edge ${kind}` }, svg("path", { d: "M1 6H24" }));
    return html("span", { class: "key" }, svg("svg", { width: 26, height: 12 }, line), name);
  });
  const scale = html("span", { class: "scale", title: "Share of the method" }, ...swatches);
  const rough = html("span", { class: "key" }, ...legible(report.roughLegend));
  const inferred = html("span", { class: "key" }, "≈ an inferred line");
  setChildren(byId("legend"), scale, ...edges, rough, inferred);
}
