// Starts the page, and shows each new state in every view.

import { watch } from "page/address.js";
import { byId } from "page/dom.js";
import { setUpFlame, showFlame } from "page/flame.js";
import { setUpKeys } from "page/keys.js";
import { setUpMethod, showMethod } from "page/method.js";
import { setUpMethods, showMethods } from "page/methods.js";
import { report } from "page/model.js";
import { setUpNotices, showNotFound } from "page/notices.js";
import { showOverview } from "page/overview.js";
import { setUpToolbar, showToolbar } from "page/toolbar.js";

setUpToolbar();
setUpNotices();
setUpMethods();
setUpMethod();
setUpFlame();
setUpKeys();

watch((state) => {
  const { spot, flame } = state;
  const arrives = byId(flame ? "flame" : "overview").hidden;
  const title = flame ? "Flame graph" : "Overview";
  document.title = `${spot ? report.symbols[spot.method].label : title} – perf2cfg`;
  byId("overview").hidden = spot !== null || flame !== null;
  byId("flame").hidden = flame === null;
  byId("method").hidden = spot === null;
  showNotFound(state);
  showToolbar(state);
  showMethods(state);
  if (spot) return showMethod(spot, state);
  if (flame) showFlame(flame, state);
  else showOverview(state);
  // The arrow keys then move in it, and Tab leads on from there.
  if (arrives) byId(flame ? "calls" : "overview").focus({ preventScroll: true });
});
