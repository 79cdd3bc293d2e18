// Where the time goes in the whole profile.

import { byId, html, setChildren } from "page/dom.js";
import { countText, counted, cyclesText, figureText, grouped } from "page/figures.js";
import { ratioTitle } from "page/figures.js";
import { report } from "page/model.js";
import { card, costCard, findingsCard, link, overheadsCard, table } from "page/tables.js";

const MOST_FINDINGS = 10;

/** @param {Settings} settings */
export function showOverview(settings) {
  const content =
    report.events.length === 0
      ? [noSamples(), ...noticeCards(settings)]
      : [totals(), ...cards(settings)];
  const title = report.query === null ? "Overview" : `Overview of “${report.query}”`;
  const scope = report.filters.length > 0 && html("small", {}, report.filters.join(" "));
  setChildren(byId("overview"), html("h1", {}, title, scope), ...content);
}

/** What to say of the methods that the page has no room for. @param {Settings} settings */
export function leftOutText({ event }) {
  if (!report.leftOut) return "";
  const share = figureText(report.leftOut.figures, { event, unit: "share" }) || "0%";
  const methods = counted(report.leftOut.methods, "colder method");
  return `This page leaves out ${methods}, ${share} of the profile. --top N or --all includes them.`;
}

/** @param {Settings} settings */
function noticeCards(settings) {
  const text = leftOutText(settings);
  return text ? [html("p", { class: "notice" }, text)] : [];
}

function noSamples() {
  return card("No samples", "", html("p", {}, report.noSamples));
}

function totals() {
  /** @param {import("page/dom.js").Child} label @param {string} value @param {string} [remark] */
  const tile = (label, value, remark) =>
    html("div", {}, html("dt", {}, label), html("dd", {}, value, html("small", {}, remark)));
  const events = report.total.costs.map(
    (cost, event) =>
      cost &&
      tile(report.events[event].name, countText(cost, event), counted(cost.samples, "sample")),
  );
  const ratios = (report.total.ratios ?? []).map(
    (reading, ratio) => reading && tile(ratioTitle(report.ratios[ratio]), reading.text),
  );
  return html("dl", { class: "totals" }, ...events, ...ratios);
}

/** @param {Settings} settings */
function cards(settings) {
  const sampled = report.symbols.filter(({ figures }) => figures.costs.some(Boolean));
  const uncompiled = {
    title: "Not compiled ahead of time",
    remark: "what a baseline profile lacks",
    rows: report.uncompiled,
  };
  const methods = { title: "Hottest methods", rows: sampled, total: "with callees" };
  const loops = { title: "Hottest loops", rows: report.loops, total: "with inner" };
  return [
    ...noticeCards(settings),
    findingsCard(report.findings.slice(0, MOST_FINDINGS)),
    coverageCard(settings),
    costCard({ title: "Hottest lines", rows: report.lines }, settings),
    costCard(loops, settings),
    costCard(methods, settings),
    costCard(uncompiled, settings),
    report.threads.length > 1 && costCard({ title: "Threads", rows: report.threads }, settings),
    report.files.length > 1 && costCard({ title: "Files", rows: report.files }, settings),
    timedBlocksCard(settings),
    overheadsCard(report.overheads, settings),
  ];
}

/** @param {Settings} settings */
function coverageCard(settings) {
  const rows = report.coverage.map(({ kind, figures, reasons }) => {
    const explain = (/** @type {Row} */ reason) =>
      reasons.length === 1
        ? reason.label
        : `${figureText(reason.figures, settings) || "none"} ${reason.label}`;
    return kind === "placed"
      ? { label: kind, figures, remark: "on a graph", place: report.symbols[0]?.place }
      : { label: kind, figures, remark: reasons.map(explain).join(" · ") };
  });
  const remark = "every sample is in one row";
  return costCard({ title: "Coverage", remark, rows, most: Infinity }, settings);
}

/** @param {Settings} settings */
function timedBlocksCard(settings) {
  if (report.timedBlocks.length === 0) return null;
  const titles = ["cycles", "runs", settings.cycleRanges ? "avg(min/max)" : "avg", ""];
  const rows = report.timedBlocks.map(({ label, share, cycles, place }) => [
    ...[`${share}%`, grouped(cycles.runs), cyclesText(cycles, settings)].map((text) =>
      html("span", { class: "figure" }, text),
    ),
    link(place, label),
  ]);
  const remark = "from branch records, by the block where a run ends";
  return card("Blocks with the most cycles", remark, table(titles, rows));
}
