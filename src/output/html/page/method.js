// The view of one method: its heading, its graph, and its listing or summary.

import { adjust, state } from "page/address.js";
import { byId, html, setChildren } from "page/dom.js";
import { counted, figureDetails, figureText, ratioTitle } from "page/figures.js";
import { camera, setUpGraph, showGraph } from "page/graph.js";
import { drawLegend } from "page/legend.js";
import { setUpListing, showListing } from "page/listing.js";
import { drawingFor, methodAt, report, spotAt } from "page/model.js";
import { toggleFolds } from "page/moves.js";
import { setUpPasses, showPasses } from "page/passes.js";
import { setUpSource, showSource } from "page/source.js";
import { setUpSplitter } from "page/splitter.js";
import { showSummary } from "page/summary.js";
import { link } from "page/tables.js";

export const ZOOM_STEP = 1.3;
/** @type {State["tab"][]} */
const TABS = ["listing", "summary"];
const WITHOUT_PASSES = "Only the hottest methods have their passes, unless --passes is given";

export function setUpMethod() {
  setUpGraph();
  setUpSource();
  setUpListing();
  setUpPasses(ZOOM_STEP);
  setUpSplitter();
  drawLegend();
  byId("zoom-in").addEventListener("click", () => camera.zoom(ZOOM_STEP));
  byId("zoom-out").addEventListener("click", () => camera.zoom(1 / ZOOM_STEP));
  byId("fit").addEventListener("click", () => camera.fit());
  byId("fold").addEventListener("click", () => state.spot && toggleFolds(state.spot));
  byId("to-source").addEventListener("click", toggleSource);
  byId("to-graph").addEventListener("click", () => adjust({ pane: "graph", tab: "listing" }));
  TABS.forEach((tab) => byId(`to-${tab}`).addEventListener("click", () => adjust({ tab })));
}

export function toggleSource() {
  adjust({ withSource: !state.withSource, tab: "listing" });
}

/** @param {Spot} spot @param {State} now */
export function showMethod(spot, now) {
  const { folded, hasIr, passes } = methodAt(spot.method);
  showHeading(spot, now);
  for (const tab of [...TABS, "passes"]) {
    byId(tab).hidden = tab !== now.tab;
    byId(`to-${tab}`).ariaPressed = String(tab === now.tab);
  }
  byId("panes").dataset.pane = now.pane;
  byId("to-graph").ariaPressed = String(now.pane === "graph");
  byId("fold").hidden = !folded;
  byId("fold").ariaPressed = String(drawingFor(spot, now.unfolded) === folded);
  byId("to-passes").hidden = !hasIr;
  byId("to-passes").toggleAttribute("disabled", !passes);
  byId("to-passes").title = passes ? "What each compiler pass did (p)" : WITHOUT_PASSES;
  byId("graph").hidden = now.tab === "passes";
  byId("pass-graph").hidden = now.tab !== "passes";
  showSource(spot, now);
  if (now.tab === "passes") return showPasses(spot, now);
  showGraph(spot, now);
  if (now.tab === "listing") showListing(spot, now);
  else showSummary(spot.method, now);
}

/** The finding about the selected block, or else the method's first. @param {Spot} spot */
function findingLine({ method, block }) {
  const own = report.findings.filter(({ place }) => place?.method === method);
  const finding = own.find(({ place }) => place && spotAt(place, 0).block === block) ?? own.at(0);
  if (!finding) return null;
  const { text, estimate, remedy, place } = finding;
  const words = `${text}${estimate ? " (estimate)" : ""}. ${remedy ?? ""}`;
  const name = link(place, `Finding ${report.findings.indexOf(finding) + 1}`);
  return html("p", { class: "finding", title: words }, name, `: ${words}`);
}

/** @param {Spot} spot @param {Settings} settings */
function showHeading(spot, settings) {
  const number = spot.method;
  const { name, figures, total, doubts = [] } = report.symbols[number];
  const { provenance, blocks, shared, summary, aliases, excerpt } = methodAt(number);
  /** @param {string} value @param {Node | string} label @param {string} [title] */
  const figure = (value, label, title) =>
    value && html("span", { title }, html("b", {}, value), " ", label);
  const ofWhat = settings.unit === "share" ? "of all " : "";
  const events = report.events.map(({ name }, event) =>
    figure(
      figureText(figures, { ...settings, event }),
      `${ofWhat}${name}`,
      figureDetails(figures, event),
    ),
  );
  const ratios = (figures.ratios ?? []).map(
    (reading, ratio) => reading && figure(reading.text, ratioTitle(report.ratios[ratio])),
  );
  const facts = [
    summary.ipc,
    provenance,
    !excerpt && counted(blocks.length, "block"),
    shared &&
      `shares its code and figures with ${aliases.length === 1 ? aliases[0] : "other methods"}`,
  ];
  setChildren(
    byId("heading"),
    html("h1", { title: name }, name),
    html(
      "p",
      {},
      ...events,
      figure(figureText(total, settings), "with callees"),
      ...ratios,
      html("span", {}, facts.filter(Boolean).join(" · ")),
    ),
    findingLine(spot),
    ...[...doubts, excerpt].map((text) => text && html("p", { class: "caveat" }, `⚠ ${text}.`)),
  );
}
