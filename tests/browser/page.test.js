// The page as a reader uses it. Expected figures come from the JSON report.

import assert from "node:assert/strict";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { SELECTED, addressHas, bench, click, code, folder, named, press } from "./support.js";
import { search, selects, shows, testdata, texts, unpack, visit, written } from "./support.js";

const { url, json } = written(...bench("arm64"));
const x86 = written(...bench("x86_64"));
const count = ({ costs }) => costs["cpu-cycles"]?.count ?? 0;
const hottest = (items) => [...items].sort((a, b) => count(b) - count(a))[0];

test("opens on the top finding, and says what a loop's share is of", () =>
  visit(x86.url, async (page) => {
    const [finding] = x86.json.findings;
    assert.notEqual(finding.method, x86.json.methods[0].name);
    await shows(page, "#heading h1", finding.method);
    await shows(page, ".node.lit .name", finding.block);
    await shows(page, "#heading .finding", "Finding 1: 23 % of the profile");
    await shows(page, "#graph-place", /99\.44% of method · 23\.25% of profile/);
  }));

test("searches and sorts methods, and keeps the order and the theme over a reload", () =>
  visit(url, async (page) => {
    await search(page, "COLLATZ");
    assert.deepEqual(await texts(page, ".entry .name"), ["Kernels.collatz(int)"]);
    await press(page, "Enter", "t");
    await shows(page, "#heading h1", named(json, "collatz").name);
    await page.select("#order", "name");
    await addressHas(page, "sort=name");
    await page.reload();
    await search(page, "bench.Kernels.");
    const names = await texts(page, ".entry .name");
    assert.ok(names.length > 3);
    assert.deepEqual(names, [...names].sort());
    assert.equal(await page.$eval("html", ({ style }) => style.colorScheme), "dark");
    await page.evaluate(() => localStorage.clear());
  }));

test("an inlined callee has its own row, share and code, and a twin the name that was typed", () =>
  visit(x86.url, async (page) => {
    await search(page, "twinB");
    await shows(page, ".entry", /twinB.*same code as Oddities\.twinA/);
    const host = named(x86.json, "runAll");
    const { total_costs: costs } = host.inlined.find(({ name }) => name.includes("Kernels.hash"));
    const share = (100 * costs["cpu-clock"].samples) / 10_711;
    await search(page, "Kernels.hash");
    await click(page, ".entry", `${share.toFixed(2)}%Kernels.hash`);
    await shows(page, "#heading h1", host.name);
    await shows(page, "#graph-place", "from Kernels.hash");
  }));

test("switches the event and the unit, and keeps them over a reload", () =>
  visit(`${url}#method=Kernels.collatz`, async (page) => {
    const { samples } = named(json, "collatz").costs.instructions;
    await press(page, "e", "u", "u");
    await addressHas(page, "event=instructions&unit=samples");
    await page.reload();
    await shows(page, "#listing-titles .primary", "instructions");
    await shows(page, "#heading", `${samples.toLocaleString("en")} instructions`);
  }));

test("works from the keyboard", () =>
  visit(`${url}#method=Main.runAll`, async (page) => {
    const [method] = json.methods;
    await press(page, "Home", "j", "j", "k");
    await selects(page, code(method)[1]);
    await press(page, "End", "n");
    await selects(page, hottest(code(method)));
    await press(page, "z", "f");
    await shows(page, ".node.fold");
    await press(page, "z", "f");
    const hasAll = (all) => document.querySelectorAll(".node").length === all;
    await page.waitForFunction(hasAll, {}, method.blocks.length);
    await press(page, "i");
    await shows(page, "#summary", "insertionSort");
    await press(page, "]", "?");
    await shows(page, "#heading h1", json.methods[1].name);
    await shows(page, "#help", "Search methods");
  }));

test("keys move what is in sight, also after a menu was used", () =>
  visit(`${url}#method=Main.runAll&at=0x0&tab=summary`, async (page) => {
    await press(page, "PageDown");
    assert.ok(await page.$eval("#summary", ({ scrollTop }) => scrollTop > 0));
    await press(page, "i");
    await selects(page, { offset: 0 });
    await page.focus("#event");
    await press(page, "ArrowDown");
    await selects(page, { offset: 4 });
    await shows(page, "#listing-titles .primary", "cpu-cycles");
  }));

test("a rebuilt program opens on the overview, with a warning and a mark on its methods", () => {
  unpack("stacks/perf.data.zst", "calls.data");
  // Under another name, in case the program that ran is still at its recorded path.
  const recording = readFileSync(join(folder, "calls.data"), "latin1");
  writeFileSync(join(folder, "calls.data"), recording.replaceAll("/calls\0", "/other\0"), "latin1");
  copyFileSync(testdata("identity/p.so"), join(folder, "other"));
  return visit(written("--perf-data", "calls.data", "--symfs", "other").url, async (page) => {
    await shows(page, "#diagnostics .warning", /not the build that ran.*--symfs/);
    await shows(page, "#overview", "stale");
    await click(page, '.entry:has(.doubt[title^="Stale"])');
    await shows(page, "#not-found", "no graph");
    await click(page, "#close-diagnostics");
    assert.ok(await page.$eval("#diagnostics", ({ hidden }) => hidden));
    await click(page, "#to-diagnostics");
    await shows(page, "#diagnostics");
  });
});

test("a stale or unverified dump gets a notice, and a mark on each method concerned", async () => {
  const dump = ["--cfg", testdata("identity/v2.cfg.zst")];
  const stale = written(...dump, "--perf-data", testdata("arm64/perf.data"));
  await visit(`${stale.url}#method=Kernels.collatz`, async (page) => {
    await shows(page, "#diagnostics .warning", /stale.*Dump the build that was recorded/);
    await shows(page, "#heading .caveat", "Stale dump");
    assert.equal((await texts(page, ".entry .doubt")).length, 1);
  });
  await visit(written(...bench("x86_64", "branches/switch.data.zst")).url, async (page) => {
    await shows(page, "#diagnostics", "unverified");
    await shows(page, "#heading .caveat", "Unverified");
  });
});

test("a table has no rows that the event has no samples in", () => {
  const other = ["--perf-data", testdata("branches/switch.data.zst")];
  return visit(
    `${written(...bench("x86_64"), ...other).url}#view=overview&event=cpu-cycles`,
    async (page) => {
      await shows(page, '[aria-label="Hottest loops"]', "Machine.execute");
      assert.doesNotMatch((await texts(page, '[aria-label="Hottest loops"]'))[0], /sieve/);
      await search(page, "sieve");
      await press(page, "Enter", "e");
      await shows(page, "#listing-titles .primary", "cpu-clock");
      assert.deepEqual(await texts(page, "#listing-titles .figure"), ["cpu-clock"]);
    },
  );
});

test("names stay text", () => {
  const usual = "com.example.bench.Kernels.collatz";
  const hostile = `a.</script><!--<img src=x>"'&lt;b`;
  assert.equal(hostile.length, usual.length);
  for (const name of ["perf.data", "base.odex"]) {
    const bytes = readFileSync(testdata(`x86_64/${name}`), "latin1");
    writeFileSync(join(folder, name), bytes.replaceAll(usual, hostile), "latin1");
  }
  return visit(written("--symfs", "base.odex").url, async (page) => {
    await search(page, "<img");
    await click(page, ".entry");
    await page.reload();
    await shows(page, "#heading h1", hostile);
    await press(page, "o");
    assert.equal(await page.$("img"), null);
  });
});

test("says what it leaves out", () =>
  visit(written(...bench("arm64"), "--top", "1").url, (page) =>
    shows(page, "#left-out", `${json.methods.length - 1} colder methods`),
  ));

test("says when there are no samples", () =>
  visit(written(...bench("arm64"), "--pid", "1").url, async (page) => {
    await press(page, "e", "j", "]", "o");
    await shows(page, "#overview", "No samples");
  }));

// `tests/html.rs` describes these inputs: a branch taken 4 times, after runs of 4, 6 and 8 cycles.
test("shows branch records", () => {
  const [cfg, data] = [testdata("branches/art.cfg"), testdata("branches/perf.data")];
  const { url } = written("--cfg", cfg, "--perf-data", data);
  return visit(`${url}#method=C.f&at=0xc`, async (page) => {
    await shows(page, ".weight", /^4$/);
    await shows(page, `${SELECTED} .cycles`, /^6$/);
    await press(page, "c");
    await shows(page, `${SELECTED} .cycles`, "6(4/8)");
  });
});
