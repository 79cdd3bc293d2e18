// Links, the address and Back.

import assert from "node:assert/strict";
import { test } from "node:test";
import { SELECTED, addressHas, back, bench, click, code, named, press } from "./support.js";
import { selects, shows, texts, visit, written } from "./support.js";

const { url, json } = written(...bench("x86_64"));
const collatz = named(json, "collatz");
const call = code(named(json, "runAll")).find(
  ({ ir, text }) => ir?.includes("collatz") && text.startsWith("call"),
);
const at = (method, { offset }) => `${url}#method=${method}&at=0x${offset.toString(16)}`;

test("a deep link selects, and a branch is a link", () => {
  const branch = code(collatz).find(({ target }) => target !== undefined);
  return visit(at("Kernels.collatz", branch), async (page) => {
    await selects(page, branch);
    await click(page, `${SELECTED} a`);
    await selects(page, { offset: branch.target });
  });
});

test("Enter follows a call, even after a button was clicked", () =>
  visit(at("Main.runAll", call), async (page) => {
    await click(page, "#fit");
    await press(page, "Enter");
    await shows(page, "#heading h1", collatz.name);
  }));

test("a call shows its callee, and Back returns to it with the later settings", () =>
  visit(at("Main.runAll", call), async (page) => {
    await press(page, "k", "k");
    await click(page, ".assembly a", /^Kernels\.collatz$/);
    await shows(page, "#heading h1", collatz.name);
    await press(page, "u");
    await back(page);
    await selects(page, call);
    await shows(page, '#units [aria-pressed="true"]', "count");
    await addressHas(page, "unit=count");
  }));

test("selecting in either view selects in the other, and Back undoes it", () =>
  visit(`${url}#method=Kernels.collatz&block=B5`, async (page) => {
    await click(page, ".node .name", /^B4$/);
    await shows(page, `${SELECTED} b`, "B4");
    await back(page);
    await shows(page, ".node.lit .name", "B5");
    await click(page, ".row.block b", "B6");
    await shows(page, ".node.lit .name", "B6");
  }));

test("an address that names something unknown says so, and stays", async () => {
  for (const [hash, words] of [
    ["#method=Kernels.collatz&at=0x26", "no instruction that starts at 0x26"],
    ["#method=Kernels.collatz&block=B99", "no block “B99”"],
    ["#method=Kernels.collatz&event=none", "no event “none”"],
    ["#method=gone", "no method “gone”"],
  ]) {
    await visit(url + hash, async (page) => {
      await shows(page, "#not-found", words);
      assert.equal(await page.evaluate(() => location.hash), hash);
      await press(page, "o");
      assert.deepEqual(await texts(page, "#not-found p"), []);
    });
  }
});

test("the rows of the overview are links", () =>
  visit(`${url}#view=overview`, async (page) => {
    for (const card of ["Findings", "Coverage", "Hottest loops", "Overhead by kind"]) {
      await click(page, `#overview [aria-label="${card}"] a`);
      await shows(page, SELECTED);
      await press(page, "o");
    }
  }));
