// The bar between the graph and the listing.

import { byId, clamp, whileHeld } from "page/dom.js";

export function setUpSplitter() {
  const [splitter, panes] = [byId("splitter"), byId("panes")];
  const moveTo = (/** @type {number} */ clientX) => {
    const { x, width } = panes.getBoundingClientRect();
    const percent = Math.round(clamp((100 * (clientX - x)) / width, 15, 85));
    panes.style.setProperty("--split", `${percent}%`);
    splitter.ariaValueNow = String(percent);
  };
  splitter.addEventListener("pointerdown", (down) => {
    down.preventDefault();
    whileHeld(down, ({ clientX }) => moveTo(clientX));
  });
  splitter.addEventListener("keydown", (press) => {
    const step = { ArrowLeft: -40, ArrowRight: 40 }[press.key];
    if (!step) return;
    press.preventDefault();
    moveTo(splitter.getBoundingClientRect().x + step);
  });
}
