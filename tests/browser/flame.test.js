// The flame graph. `testdata/stacks/calls.c` says what the stacks are.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { folder, press, shows, testdata, visit, written } from "./support.js";

for (const name of ["calls", "library.so", "perf.data"]) {
  execFileSync("zstd", ["-qd", testdata(`stacks/${name}.zst`), "-o", join(folder, name)]);
}
const { url } = written("--symfs", ".");
const flame = `${url}#view=flame`;
const frame = (page, label) => page.locator(`.call[aria-label="${label}"]`);
const width = async (page, label) => (await frame(page, label).boundingBox()).width;

test("a frame is as wide as its cost, and opens its code at the call", () =>
  visit(url, async (page) => {
    await press(page, "g");
    const share = (await width(page, "main")) / (await width(page, "all threads"));
    assert.ok(Math.abs(share - 36 / 43) < 0.01);
    await frame(page, "inlined (inlined, inferred)").click();
    await shows(page, "#heading h1", /^direct$/);
    await shows(page, "#listing [aria-current]", /call.*leaf_direct/);
    await page.goBack();
    await frame(page, "[unknown caller]").waitFor();
  }));

test("zooms, finds and inverts by keyboard, and the address restores it", () =>
  visit(flame, async (page) => {
    await press(page, "f", ..."leaf_in", "Enter");
    await shows(page, "#found", "32.56% matches");
    await press(page, "ArrowUp", "z");
    await shows(page, "#call-details", "inferred");
    assert.equal(await frame(page, "leaf_direct").count(), 0);
    await press(page, "i", "h", "h");
    await page.waitForURL(/thread=work/);
    await page.reload();
    const labels = await page.locator(".call").evaluateAll((all) => all.map((it) => it.ariaLabel));
    const expected = ["work;er (tid 14905)", "leaf_in_thread", "work (inferred)", "worker"];
    assert.deepEqual(labels.slice(0, 4), expected);
    assert.equal(await page.inputValue("#find"), "leaf_in");
  }));

test("a dragged span gives the --time value of its samples", () =>
  visit(flame, async (page) => {
    const { x, y, width } = await page.locator("#track").boundingBox();
    await page.mouse.move(x + 1, y + 5);
    await page.mouse.down();
    await page.mouse.move(x + width / 10, y + 5);
    await page.mouse.up();
    const option = (await page.textContent("#time-option code")).split(" ");
    // `main` calls this first.
    assert.equal(written("--symfs", ".", ...option).json.methods[0].name, "leaf_direct");
  }));

test("fits a phone, and survives any address", () =>
  visit(`${flame}&zoom=999&span=9-99999&thread=none`, async (page) => {
    await page.setViewportSize({ width: 390, height: 700 });
    await page.waitForFunction(() => document.querySelector(".call").offsetWidth < 390);
    assert.ok((await width(page, "main")) > 250);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  }));

test("a page of one METHOD has no stacks", () =>
  visit(written("leaf_direct", "--symfs", ".").url, async (page) => {
    assert.ok(await page.isHidden("#to-flame"));
    assert.doesNotMatch(await page.content(), /leaf_by_tail|work;er/);
  }));
