// Where the time goes in one method.

import { byId, html, setChildren } from "page/dom.js";
import { methodAt, report } from "page/model.js";
import { card, costCard, findingsCard, overheadsCard } from "page/tables.js";

/** @param {number} number @param {Settings} settings */
export function showSummary(number, settings) {
  const { summary, aliases } = methodAt(number);
  const tables = [
    { title: "Loops", rows: summary.loops, total: "with inner" },
    { title: "Handlers", remark: "of the dispatch loop", rows: summary.handlers },
    { title: "Source lines", rows: summary.lines },
    { title: "Inlined callees", rows: summary.inlined },
    {
      title: "Callers",
      remark: "shares of its cost with callees",
      rows: summary.callers,
      rests: summary.otherCallers,
    },
  ];
  const names = aliases.map((alias) => html("li", {}, alias));
  setChildren(
    byId("summary"),
    findingsCard(report.findings.filter(({ place }) => place?.method === number)),
    ...tables.map((content) => costCard(content, settings)),
    overheadsCard(summary.overheads, settings),
    names.length > 0 && card("Methods with the same code", "", html("ul", {}, ...names)),
  );
  if (!byId("summary").hasChildNodes()) {
    byId("summary").append(html("p", { class: "empty" }, "No loops, callers or overheads."));
  }
}
