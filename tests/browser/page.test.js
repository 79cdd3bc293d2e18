// The page as a reader uses it. Expected figures come from the JSON report.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { folder, press, shows, testdata, visit, written } from "./support.js";

const inputs = (isa) => [
  "--cfg",
  testdata(`${isa}/art.cfg.zst`),
  "--perf-data",
  testdata(`${isa}/perf.data`),
];
const { url, json } = written(...inputs("arm64"));
const count = ({ costs }) => costs["cpu-cycles"]?.count ?? 0;
const hottest = (items) => [...items].sort((a, b) => count(b) - count(a))[0];
const named = (part) => json.methods.find(({ name }) => name.includes(part));
const code = (method) =>
  method.blocks.flatMap(({ instructions }) => instructions).sort((a, b) => a.offset - b.offset);

const SELECTED = "#listing [aria-current]";
const selects = (page, { offset }) =>
  shows(page, `${SELECTED} .offset`, new RegExp(`^${offset.toString(16)}$`));

test("opens in the hottest loop of the hottest method", () =>
  visit(url, async (page) => {
    const [method] = json.methods;
    const inner = method.loops.filter(
      ({ header }) => !method.loops.some(({ parent }) => parent === header),
    );
    await shows(page, "#heading h1", method.name);
    await shows(page, ".loop-title", `loop ${hottest(inner).header} `);
    assert.ok(hottest(inner).blocks.includes(await page.textContent(".node.lit .name")));
  }));

test("searches and sorts methods", () =>
  visit(url, async (page) => {
    await press(page, "/", ..."COLLATZ");
    assert.deepEqual(await page.locator(".entry .name").allTextContents(), [
      "Kernels.collatz(int)",
    ]);
    await press(page, "Enter");
    await shows(page, "#heading h1", named("collatz").name);
    await page.fill("#search", "bench.Kernels.");
    await page.selectOption("#order", "name");
    const names = await page.locator(".entry .name").allTextContents();
    assert.ok(names.length > 3);
    assert.deepEqual(names, [...names].sort());
  }));

test("finds a method by its twin, and by what was inlined into it", () =>
  visit(url, async (page) => {
    for (const [typed, found] of [
      ["twinB", "Oddities.twinA"],
      ["insertionSort", "Main.runAll"],
    ]) {
      await page.fill("#search", typed);
      await shows(page, ".entry .name", found);
    }
  }));

test("Enter follows a branch after a button was clicked", () =>
  visit(url, async (page) => {
    await page.getByRole("button", { name: "Fit" }).click();
    await press(page, "h");
    const before = page.url();
    while (!(await page.locator(`${SELECTED} a`).count())) await press(page, "j");
    const branch = page.url();
    await press(page, "Enter");
    assert.ok(![before, branch].includes(page.url()));
  }));

test("selecting in either view selects in the other, and Back undoes it", () =>
  visit(`${url}#method=Kernels.collatz`, async (page) => {
    await press(page, "f");
    const first = await page.textContent(".node.lit .name");
    const other = page.locator(".node.block:not(.lit):has(.line) .name").nth(2);
    const name = await other.textContent();
    await other.click();
    await shows(page, `${SELECTED} b`, name);
    await page.goBack();
    await shows(page, ".node.lit .name", first);
    await page.locator(".row.block b").getByText(name, { exact: true }).first().click();
    await shows(page, ".node.lit .name", name);
  }));

test("a deep link selects, and branches and calls are links", async () => {
  const instructions = code(named("collatz"));
  const branch = instructions.find(({ target }) => target !== undefined);
  await visit(`${url}#method=Kernels.collatz&at=0x${branch.offset.toString(16)}`, async (page) => {
    await selects(page, branch);
    await page.click(`${SELECTED} a`);
    await selects(page, { offset: branch.target });
  });
  const call = code(named("runAll")).find(
    ({ ir, text }) => ir?.includes("collatz") && text.startsWith("bl"),
  );
  await visit(`${url}#method=Main.runAll&at=0x${call.offset.toString(16)}`, async (page) => {
    await press(page, "Enter");
    await shows(page, "#heading h1", named("collatz").name);
  });
});

test("an address that means nothing leads to the overview, whose rows are links", () =>
  visit(`${url}#method=gone&event=none`, async (page) => {
    for (const card of ["Findings", "Coverage", "Hottest loops", "Overhead by kind"]) {
      await page.click(`#overview [aria-label="${card}"] a >> nth=0`);
      await shows(page, SELECTED);
      await press(page, "o");
    }
  }));

test("switches the event and the unit, and keeps them over a reload", () =>
  visit(`${url}#method=Kernels.collatz`, async (page) => {
    const { samples } = named("collatz").costs.instructions;
    await press(page, "e", "u", "u");
    await page.waitForURL(/event=instructions&unit=samples/);
    await page.reload();
    await shows(page, "#listing-titles .primary", "instructions");
    await shows(page, "#heading", `${samples.toLocaleString("en")} instructions`);
  }));

test("works from the keyboard", () =>
  visit(url, async (page) => {
    const [method] = json.methods;
    await press(page, "Home", "j", "j", "k");
    await selects(page, code(method)[1]);
    await press(page, "End", "n");
    await selects(page, hottest(code(method)));
    await press(page, "h", "f");
    await shows(page, ".node.fold");
    await press(page, "z", "f");
    await page.waitForFunction(
      (all) => document.querySelectorAll(".node").length === all,
      method.blocks.length,
    );
    await press(page, "i");
    await shows(page, "#summary", "insertionSort");
    await press(page, "]", "?");
    await shows(page, "#heading h1", json.methods[1].name);
    await shows(page, "#help", "Search methods");
  }));

test("names stay text", () => {
  const usual = "com.example.bench.Kernels.collatz";
  const hostile = `a.</script><!--<img src=x>"'&lt;b`;
  assert.equal(hostile.length, usual.length);
  for (const name of ["perf.data", "base.odex"]) {
    const bytes = readFileSync(testdata(`x86_64/${name}`), "latin1");
    writeFileSync(join(folder, name), bytes.replaceAll(usual, hostile), "latin1");
  }
  return visit(written("--symfs", "base.odex").url, async (page) => {
    await page.fill("#search", "<img");
    await page.click(".entry");
    await page.reload();
    await shows(page, "#heading h1", hostile);
    await press(page, "o");
    assert.equal(await page.locator("img").count(), 0);
  });
});

test("says what it leaves out", () =>
  visit(written(...inputs("arm64"), "--top", "1").url, (page) =>
    shows(page, "#notices", `${json.methods.length - 1} colder methods`),
  ));

test("says when there are no samples", () =>
  visit(written(...inputs("arm64"), "--pid", "1").url, async (page) => {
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

test("source, graph and listing select each other", async () => {
  const unpack = (from, to) =>
    execFileSync("zstd", ["-qdf", testdata(from), "-o", join(folder, to)]);
  unpack("stored/cpp.zst", "t");
  const { url, json } = written("--perf-data", testdata("stored/cpp.data.zst"), "--symfs", "t");
  const scan = json.methods.find(({ name }) => name.startsWith("scan"));
  const lineOf = ({ frame }) => {
    let outermost = scan.frames[frame];
    while (outermost.parent !== null) outermost = scan.frames[outermost.parent];
    return outermost.line;
  };
  const LINE = "#source [aria-current] .number";
  await visit(`${url}#method=scan`, async (page) => {
    const [hot, warm] = scan.lines.map(({ line }) => String(line));
    await shows(page, LINE, hot);
    await page.locator("#source .number").getByText(warm, { exact: true }).click();
    await shows(page, LINE, warm);
    const offset = parseInt(await page.textContent(`${SELECTED} .offset`), 16);
    const holds = (block) => block.instructions.find((each) => each.offset === offset);
    assert.equal(String(lineOf(holds(scan.blocks.find(holds)))), warm);
    await shows(page, ".node.lit.on-line .name", scan.blocks.find(holds).name);
    await press(page, "Home");
    await shows(page, LINE, String(lineOf(code(scan)[0])));
    await press(page, "v");
    await page.locator("#source").waitFor({ state: "hidden" });
  });
  await visit(`${url}#method=main`, async (page) => {
    const rows = () => page.locator("#source .rows").evaluate((all) => all.clientHeight);
    const closed = await rows();
    await page.locator("#source .function", { hasText: "▸ inlined" }).first().click();
    assert.ok((await rows()) > closed);
  });
});
