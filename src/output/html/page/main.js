// Starts the page, and shows each new state in every view.

import { watch } from "page/address.js";
import { byId } from "page/dom.js";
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
setUpKeys();

watch((state) => {
  const { spot } = state;
  const arrives = byId("overview").hidden;
  document.title = `${spot ? report.symbols[spot.method].label : "Overview"} – perf2cfg`;
  byId("overview").hidden = spot !== null;
  byId("method").hidden = spot === null;
  showNotFound(state);
  showToolbar(state);
  showMethods(state);
  if (spot) return showMethod(spot, state);
  showOverview(state);
  // The arrow keys then scroll it, and Tab leads to its links.
  if (arrives) byId("overview").focus();
});
