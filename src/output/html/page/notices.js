// What a reader must know before trusting the page. It stands above every view until it is closed.

import { byId, html, setChildren } from "page/dom.js";
import { counted } from "page/figures.js";
import { report } from "page/model.js";

export function setUpNotices() {
  const { diagnostics } = report;
  const [panel, button] = [byId("diagnostics"), byId("to-diagnostics")];
  const setOpen = (/** @type {boolean} */ open) => {
    panel.hidden = !open;
    button.ariaPressed = String(open);
  };
  const warnings = diagnostics.filter(({ severity }) => severity === "warning");
  const notes = diagnostics.filter(({ severity }) => severity === "note");
  const items = [...warnings, ...notes].map(({ severity, text }) =>
    html("li", { class: severity }, html("b", {}, `${severity}: `), text),
  );
  panel.prepend(html("ul", {}, ...items));
  button.hidden = items.length === 0;
  button.textContent = `⚠ ${items.length}`;
  button.ariaLabel = button.title = counted(items.length, "notice");
  button.addEventListener("click", () => setOpen(panel.hidden));
  byId("close-diagnostics").addEventListener("click", () => setOpen(false));
  setOpen(items.length > 0);
}

/** @param {State} now */
export function showNotFound({ notFound }) {
  setChildren(byId("not-found"), ...notFound.map((text) => html("p", {}, text)));
}
