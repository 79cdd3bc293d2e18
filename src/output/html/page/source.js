// A method's source: each line with its cost, and inlined functions below the line that called them.

import { adjust, go, state } from "page/address.js";
import { byId, html, numberAt, setChildren } from "page/dom.js";
import { figureCell } from "page/figures.js";
import { isOpen, pick, selectedLine, toggle, visibleRows } from "page/lines.js";
import { methodAt, report } from "page/model.js";
import { Scroller } from "page/scroller.js";

const ROW_HEIGHT = 20;

const pane = byId("source");
const scroller = new Scroller(pane, ROW_HEIGHT);

/** @type {Spot | undefined} */
let shown;

export function setUpSource() {
  pane.addEventListener("click", (click) => {
    const row = numberAt(click, "row");
    // Drawing the rows again would drop text that was just marked for copying.
    if (!state.spot || row === undefined || getSelection()?.isCollapsed === false) return;
    const { method } = state.spot;
    const { kind, depth, at } = methodAt(method).source[row];
    if (kind === "function" && depth > 0) {
      toggle(method, row);
      adjust({});
    } else if (at !== undefined) {
      pick(method, row);
      go({ method, instruction: at });
    }
  });
}

/** Opens or closes the functions that were inlined on the selected line. @param {Spot} spot */
export function toggleInlined(spot) {
  const line = selectedLine(spot);
  if (line === undefined) return;
  const { source } = methodAt(spot.method);
  const callees = [...source.keys()].filter((row) => source[row].parent === line);
  // A line without any closes the function that it is in.
  const around = source[line].depth > 0 ? [source[line].parent ?? line] : [];
  for (const row of callees.length > 0 ? callees : around) toggle(spot.method, row);
  adjust({});
}

/** @param {Spot} spot @param {State} now */
export function showSource(spot, now) {
  const { source } = methodAt(spot.method);
  byId("to-source").hidden = source.length === 0;
  byId("to-source").ariaPressed = String(now.withSource);
  pane.hidden = source.length === 0 || !now.withSource || now.tab !== "listing";
  if (pane.hidden) return;

  const [rows, selected] = [visibleRows(spot.method), selectedLine(spot)];
  const hasCalls = source.some(({ calls }) => calls);
  const titles = [report.events[now.event].name, ...(hasCalls ? ["in calls"] : [])];
  const widths = titles.map((title) => `${Math.max(title.length, 8) + 1.5}ch`);
  pane.style.setProperty("--figures", widths.join(" "));
  const hasText = source.some(({ text }) => text !== undefined);
  setChildren(
    byId("source-titles"),
    ...titles.map((title) => html("span", { class: "figure" }, title)),
    html("span", {}, hasText ? "source" : "source lines; --embed-source adds their text"),
  );
  const indents = commonIndents(source);
  scroller.show(rows.length, (index) => {
    const row = source[rows[index]];
    const element = html(
      "div",
      { class: `row ${row.kind}`, "data-row": rows[index] },
      figureCell(row.figures, now),
      hasCalls && figureCell(row.calls, now),
      body(row, isOpen(spot.method, rows[index]), indents.get(row.parent) ?? 0),
    );
    if (rows[index] === selected) element.ariaCurrent = "true";
    return element;
  });
  if (spot !== shown) {
    scroller.reveal(Math.max(rows.indexOf(selected ?? 0), 0), spot.method !== shown?.method);
  }
  shown = spot;
}

/** @param {SourceRow} row @param {boolean} open @param {number} indent */
function body({ kind, label, text = "", depth, approximate }, open, indent) {
  const attributes = { class: "text", style: `--depth: ${depth}` };
  if (kind === "function") {
    const title = depth === 0 ? label : `${open ? "▾" : "▸"} inlined: ${label}`;
    return html("span", { ...attributes, title }, title);
  }
  const title = approximate ? "Inferred: the compiler kept no line for most of this code" : null;
  const number = html("span", { class: "number", title }, approximate ? `≈${label}` : label);
  return html("span", { ...attributes, title: text.trim() }, number, text.slice(indent));
}

/** By the row of each function, the white space that starts all its lines. @param {SourceRow[]} rows */
function commonIndents(rows) {
  /** @type {Map<number | undefined, number>} */
  const indents = new Map();
  for (const { parent, text = "" } of rows) {
    const indent = text.search(/\S/);
    if (indent >= 0) indents.set(parent, Math.min(indent, indents.get(parent) ?? indent));
  }
  return indents;
}
