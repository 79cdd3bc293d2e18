// The list of methods, to search and to sort.

import { adjust, go, href, state } from "page/address.js";
import { byId, clamp, html, numberAt } from "page/dom.js";
import { counted, figureCell, grouped, settingsKey } from "page/figures.js";
import { openAround } from "page/lines.js";
import { ranked, report } from "page/model.js";
import { leftOutText } from "page/overview.js";
import { Scroller } from "page/scroller.js";
import { doubtMark } from "page/tables.js";

const search = /** @type {HTMLInputElement} */ (byId("search"));
const order = /** @type {HTMLSelectElement} */ (byId("order"));
/** As in `narrow.css`: the list lies over the page, and is closed until it is asked for. */
const isDrawer = matchMedia("(width < 1000px)");
const scroller = new Scroller(byId("method-list"), 26);

/** @type {Entry[]} */
let listed = [];
/** The row that Enter opens, while the search has the focus. */
let cursor = 0;
/** @type {{settings?: string, method?: number}} */
let shown = {};

export function setUpMethods() {
  order.append(...report.events.map(({ name }) => html("option", { value: name }, name)));
  if (report.symbols.some((entry) => entry.total)) {
    order.append(html("option", { value: "total" }, "cost with callees"));
  }
  order.append(html("option", { value: "name" }, "name"));
  order.addEventListener("input", () => {
    adjust({ sort: order.value === report.events[state.event]?.name ? null : order.value });
    scroller.reveal(cursor);
  });
  search.addEventListener("input", () => {
    list();
    scroller.reveal(cursor);
  });
  byId("to-methods").addEventListener("click", toggleList);
  byId("method-list").addEventListener("click", (click) => {
    const index = numberAt(click, "index");
    if (index === undefined || click.ctrlKey || click.metaKey || click.shiftKey) return;
    click.preventDefault();
    open(listed[index]);
  });
  document.querySelector("main")?.addEventListener("pointerdown", closeDrawer);
  isDrawer.addEventListener("change", () => showList(!isDrawer.matches));
  showList(!isDrawer.matches);
  search.addEventListener("keydown", pressInSearch);
}

/** @param {State} now */
export function showMethods(now) {
  const next = { settings: `${settingsKey(now)} ${now.sort}`, method: now.spot?.method };
  if (next.settings === shown.settings && next.method === shown.method) return;
  order.value = now.sort ?? report.events[now.event]?.name ?? "name";
  shown = next;
  byId("left-out").textContent = leftOutText(now);
  list();
  const current = listed.findIndex(isCurrent);
  if (current >= 0) scroller.reveal(current);
}

/** @param {boolean} visible */
function showList(visible) {
  byId("methods").hidden = !visible;
  byId("to-methods").ariaPressed = String(visible);
}

export function toggleList() {
  showList(byId("methods").hidden);
}

function closeDrawer() {
  if (isDrawer.matches) showList(false);
}

export function focusSearch() {
  showList(true);
  search.focus();
  search.select();
}

/** Opens the next or the previous method of the list. @param {1 | -1} direction */
export function stepMethod(direction) {
  const drawn = listed.filter((entry) => entry.place);
  const place = drawn[drawn.findIndex(isCurrent) + direction]?.place;
  if (place) go(place);
}

/** A row without a graph says why instead. @param {Entry} entry */
function open({ label, place, remark }) {
  closeDrawer();
  if (!place) return adjust({ notFound: [`${label}: ${remark}.`] });
  if (place.instruction !== undefined) openAround(place.method, place.instruction);
  go(place);
}

/** An inlined callee's row never is: it leads to just a part of a method. @param {Entry} entry */
function isCurrent({ place }) {
  return (
    place !== undefined && place.instruction === undefined && place.method === state.spot?.method
  );
}

function list() {
  const words = search.value.toLowerCase().split(/\s+/);
  const isMatch = (/** @type {Entry} */ { name, label }) =>
    words.every((word) => `${name} ${label}`.toLowerCase().includes(word));
  const matches = report.symbols.flatMap((entry) => {
    const others = search.value.trim() ? (entry.also ?? []).filter(isMatch) : [];
    // A twin has the method's own figures, so one row stands for both.
    const twins = [entry, ...others].filter((it) => it.place?.instruction === undefined);
    const inlined = others.filter((it) => it.place?.instruction !== undefined);
    return [...twins.filter(isMatch).slice(0, 1), ...inlined];
  });
  listed =
    order.value === "name"
      ? matches.toSorted((a, b) => a.label.localeCompare(b.label, "en"))
      : ranked(matches, listedEvent(), listedFigures);
  cursor = Math.max(
    0,
    listed.findIndex((entry) => entry.place),
  );
  const all = counted(report.symbols.length, "method");
  byId("method-count").textContent = search.value ? `${grouped(listed.length)} found` : all;
  scroller.show(listed.length, row);
}

function listedEvent() {
  const chosen = report.events.findIndex(({ name }) => name === state.sort);
  return chosen < 0 ? state.event : chosen;
}

/** @param {Entry} entry */
function listedFigures(entry) {
  return order.value === "total" ? entry.total : entry.figures;
}

/** @param {number} index */
function row(index) {
  const entry = listed[index];
  const attributes = {
    class: `entry${index === cursor ? " cursor" : ""}`,
    href: entry.place && href(entry.place),
    "data-index": index,
    title: [entry.name, entry.remark, ...(entry.doubts ?? [])].filter(Boolean).join("\n"),
    "aria-current": isCurrent(entry) ? "true" : null,
    tabindex: -1,
  };
  const figure = figureCell(listedFigures(entry), { ...state, event: listedEvent() });
  const name = html("span", { class: "name" }, entry.label);
  const host = !report.symbols.includes(entry) && html("small", {}, entry.remark);
  return html(
    "a",
    attributes,
    figure,
    doubtMark(entry),
    html("span", { class: "names" }, name, host),
  );
}

/** @param {KeyboardEvent} press */
function pressInSearch(press) {
  if (press.key === "ArrowDown" || press.key === "ArrowUp") {
    cursor = clamp(cursor + (press.key === "ArrowDown" ? 1 : -1), 0, listed.length - 1);
    scroller.show(listed.length, row);
    scroller.reveal(cursor);
  } else if (press.key === "Enter" && listed[cursor]) {
    search.blur();
    open(listed[cursor]);
  } else if (press.key === "Escape") {
    search.value = "";
    search.blur();
    closeDrawer();
    list();
  } else {
    return;
  }
  press.preventDefault();
}
