// The bar above everything: the views, the event, the unit and the theme.

import { UNITS, adjust, go, goToFlame, parseFlame, state } from "page/address.js";
import { byId, html } from "page/dom.js";
import { hasStacks } from "page/flame-tree.js";
import { report } from "page/model.js";

const { style } = document.documentElement;
const events = /** @type {HTMLSelectElement} */ (byId("event"));
const units = UNITS.map((unit) => html("button", { title: `Show the ${unit} (u)` }, unit));

const THEME_KEY = "perf2cfg-theme";

/** Where the overview returns to. @type {Place | undefined} */
let lastPlace = report.symbols[0]?.place;
/** The flame graph as it was left. */
let lastFlame = parseFlame(new URLSearchParams());

export function setUpToolbar() {
  events.append(...report.events.map(({ name }) => html("option", {}, name)));
  events.addEventListener("input", () => adjust({ event: events.selectedIndex }));
  byId("units").append(...units);
  units.forEach((button, at) =>
    button.addEventListener("click", () => adjust({ unit: UNITS[at] })),
  );
  byId("to-overview").addEventListener("click", () => go(null));
  byId("to-code").addEventListener("click", () => state.spot || go(lastPlace ?? null));
  byId("to-flame").addEventListener("click", () => goToFlame(lastFlame));
  byId("to-flame").hidden = !hasStacks;
  byId("to-code").toggleAttribute("disabled", !lastPlace);
  byId("cycles").addEventListener("click", toggleCycleRanges);
  byId("cycles").hidden = report.timedBlocks.length === 0;
  byId("settings").hidden = report.events.length === 0;
  byId("theme").addEventListener("click", toggleTheme);
  withStorage((storage) => (style.colorScheme = storage.getItem(THEME_KEY) ?? ""));
  byId("brand").title = `perf2cfg ${report.version}`;
}

/** @param {State} now */
export function showToolbar({ spot, flame, event, unit, cycleRanges }) {
  if (spot) {
    const { method, block, instruction } = spot;
    lastPlace = instruction === null ? { method, block } : { method, instruction };
  }
  if (flame) lastFlame = flame;
  events.selectedIndex = event;
  units.forEach((button, at) => (button.ariaPressed = String(UNITS[at] === unit)));
  byId("to-overview").ariaPressed = String(!spot && !flame);
  byId("to-flame").ariaPressed = String(Boolean(flame));
  byId("to-code").ariaPressed = String(Boolean(spot));
  byId("cycles").ariaPressed = String(cycleRanges);
}

export function toggleOverview() {
  go(state.spot || state.flame ? null : (lastPlace ?? null));
}

export function toggleFlame() {
  if (state.flame) go(lastPlace ?? null);
  else if (hasStacks) goToFlame(lastFlame);
}

export function toggleCycleRanges() {
  adjust({ cycleRanges: !state.cycleRanges });
}

/** @param {1 | -1} direction */
export function stepEvent(direction) {
  const count = report.events.length;
  if (count > 1) adjust({ event: (state.event + count + direction) % count });
}

export function stepUnit() {
  adjust({ unit: UNITS[(UNITS.indexOf(state.unit) + 1) % UNITS.length] });
}

/** The theme is the reader's own, so the browser keeps it and the address does not pass it on. */
export function toggleTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  style.colorScheme = (style.colorScheme || system) === "dark" ? "light" : "dark";
  withStorage((storage) => storage.setItem(THEME_KEY, style.colorScheme));
}

/** @param {(storage: Storage) => void} use */
function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    // A sandboxed page, such as a bug's attachment, has no storage. Its theme lasts until a reload.
  }
}
