// The flame graph. `testdata/stacks/calls.c` says what the stacks are.

import assert from "node:assert/strict";
import { test } from "node:test";
import { PHONE, addressHas, back, boxes, click, press, scrollingSideways } from "./support.js";
import { shows, texts, unpack, visit, written } from "./support.js";

for (const name of ["calls", "library.so", "perf.data"]) unpack(`stacks/${name}.zst`, name);
const { url } = written("--symfs", ".");
const flame = `${url}#view=flame`;
const frame = (label) => `.call[aria-label="${label}"]`;
const width = async (page, label) => (await boxes(page, frame(label)))[0].width;

test("a frame is as wide as its cost, and opens its code at the call", () =>
  visit(url, async (page) => {
    await press(page, "g");
    const share = (await width(page, "main")) / (await width(page, "all threads"));
    assert.ok(Math.abs(share - 36 / 43) < 0.01);
    await click(page, frame("inlined (inlined, inferred)"));
    await shows(page, "#heading h1", /^direct$/);
    await shows(page, "#listing [aria-current]", /call.*leaf_direct/);
    await back(page);
    await shows(page, frame("[unknown caller]"));
  }));

test("a caller in the summary leads to its call", () =>
  visit(`${url}#method=leaf_direct&tab=summary`, async (page) => {
    await click(page, '[aria-label="Callers"] a', "direct");
    await shows(page, "#listing [aria-current]", /call.*leaf_direct/);
  }));

test("zooms, finds and inverts by keyboard, and the address restores it", () =>
  visit(flame, async (page) => {
    await press(page, "f", ..."leaf_in", "Enter");
    await shows(page, "#found", "32.56% matches");
    await press(page, "ArrowUp", "z");
    await shows(page, "#call-details", "inferred");
    assert.equal(await page.$(frame("leaf_direct")), null);
    await press(page, "i", "h", "h");
    await addressHas(page, "thread=work");
    await page.reload();
    const labels = await page.$$eval(".call", (all) => all.map((it) => it.ariaLabel));
    const expected = ["work;er (tid 14905)", "leaf_in_thread", "work (inferred)", "worker"];
    assert.deepEqual(labels.slice(0, 4), expected);
    assert.equal(await page.$eval("#find", ({ value }) => value), "leaf_in");
  }));

test("a dragged span gives the --time value of its samples", () =>
  visit(flame, async (page) => {
    const [{ x, y, width }] = await boxes(page, "#track");
    await page.mouse.move(x + 1, y + 5);
    await page.mouse.down();
    await page.mouse.move(x + width / 10, y + 5);
    await page.mouse.up();
    const option = (await texts(page, "#time-option code"))[0].split(" ");
    // `main` calls this first.
    assert.equal(written("--symfs", ".", ...option).json.methods[0].name, "leaf_direct");
  }));

test("fits a phone, and survives any address", () => {
  const steps = async (page) => {
    await shows(page, "#not-found", "no thread “none”");
    assert.ok((await width(page, "main")) > 250);
    assert.deepEqual(await scrollingSideways(page), []);
  };
  return visit(`${flame}&zoom=999&span=9-99999&thread=none`, steps, PHONE);
});

test("a page of one METHOD has no stacks", () =>
  visit(written("leaf_direct", "--symfs", ".").url, async (page) => {
    assert.deepEqual(await boxes(page, "#to-flame"), []);
    assert.doesNotMatch(await page.content(), /leaf_by_tail|work;er/);
  }));
