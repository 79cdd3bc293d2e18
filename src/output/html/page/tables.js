// The cards and tables of the overview and of a method's summary.

import { href } from "page/address.js";
import { html } from "page/dom.js";
import { figureCell, ratioCell, ratioTitle, shareBar } from "page/figures.js";
import { ranked, report } from "page/model.js";

/** @typedef {import("page/dom.js").Child} Child */

/** @param {Place | null | undefined} place @param {string} text */
export function link(place, text) {
  return place ? html("a", { href: href(place) }, text) : html("span", {}, text);
}

/** The mark of a method whose code or source may not be what ran. @param {Row & {doubts?: string[]}} row */
export function doubtMark({ doubts }) {
  const title = doubts?.join("\n");
  return title
    ? html("span", { class: "doubt", role: "img", "aria-label": title, title }, "⚠")
    : null;
}

/** @param {string} title @param {string} remark @param {...Child} content */
export function card(title, remark, ...content) {
  const heading = html("h2", {}, title, remark && html("small", {}, remark));
  return html("section", { class: "card", "aria-label": title }, heading, ...content);
}

/** @param {Child[]} titles @param {Child[][]} rows The last cell of each takes the free width. */
export function table(titles, rows) {
  const row = (/** @type {"th" | "td"} */ tag, /** @type {Child[]} */ cells) =>
    html("tr", {}, ...cells.map((cell) => html(tag, {}, cell)));
  const body = html("tbody", {}, ...rows.map((cells) => row("td", cells)));
  return html("table", {}, html("thead", {}, row("th", titles)), body);
}

/**
 * A card of the costliest `rows` with a column for each event and ratio, or nothing without any.
 * @param {{title: string, remark?: string, rows: Row[], rests?: Row[], most?: number, total?: string}} content
 *   `total` names the column of the rows' totals, and `rests` come last whatever they cost.
 * @param {Settings} settings
 */
export function costCard({ title, remark = "", rows, rests = [], most = 10, total }, settings) {
  const sampled = rows.filter((row) => (row.total ?? row.figures).costs[settings.event]);
  const shown = ranked(sampled, settings.event, (row) => row.figures)
    .slice(0, most)
    .concat(rests);
  if (shown.length === 0) return null;
  const hasTotals = shown.some((row) => row.total);
  const ratios = [...report.ratios.keys()].filter((ratio) =>
    shown.some((row) => row.figures.ratios?.[ratio]),
  );
  const titles = [
    ...report.events.map(({ name }) => name),
    ...(hasTotals ? [total] : []),
    ...ratios.map((ratio) => ratioTitle(report.ratios[ratio])),
    "",
    "",
  ];
  const cells = shown.map((row) => [
    ...report.events.map((_, event) => figureCell(row.figures, { ...settings, event })),
    ...(hasTotals ? [figureCell(row.total, settings)] : []),
    ...ratios.map((ratio) => ratioCell(row.figures, ratio)),
    shareBar(row.figures, settings.event),
    html(
      "span",
      {},
      doubtMark(row),
      link(row.place, row.label),
      row.remark && html("small", {}, row.remark),
    ),
  ]);
  return card(title, remark, table(titles, cells));
}

/** @param {Overview["findings"]} findings */
export function findingsCard(findings) {
  if (findings.length === 0) return null;
  const items = findings.map(({ text, remedy, estimate, place }) =>
    html(
      "li",
      {},
      link(place, text),
      estimate && html("small", {}, "estimate"),
      remedy && html("div", { class: "remedy" }, remedy),
    ),
  );
  return card("Findings", `from ${report.events[report.primary].name}`, html("ol", {}, ...items));
}

/** @param {Row[]} rows @param {Settings} settings */
export function overheadsCard(rows, settings) {
  const remark = report.events[settings.event].skid;
  return costCard({ title: "Overhead by kind", remark, rows, most: Infinity }, settings);
}
