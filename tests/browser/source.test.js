// The source pane, on `testdata/stacks/calls.c`.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { PHONE, SELECTED, addressHas, back, boxes, click, folder, press } from "./support.js";
import { scrollingSideways, shows, testdata, unpack, visit, written } from "./support.js";

for (const name of ["calls", "perf.data"]) unpack(`stacks/${name}.zst`, name);
const withSource = (path) =>
  written("--symfs", "calls", "--embed-source", "--source-dir", path).url;
const url = withSource(testdata("stacks"));
const LINE = "#source [aria-current]";

test("source, graph and listing select each other, and Back undoes it", () =>
  visit(`${url}#method=main`, async (page) => {
    await click(page, "#source .line", "calls_jumper();");
    await shows(page, SELECTED, /call.*calls_jumper/);
    await shows(page, ".node.lit.on-line");
    await click(page, "#listing .code .mnemonic", "lea");
    await shows(page, LINE, "pthread_create");
    await back(page);
    await shows(page, LINE, "calls_jumper();");
    await press(page, "v");
    await addressHas(page, "source=hidden");
    assert.deepEqual(await boxes(page, "#source"), []);
  }));

test("an inlined function closes and opens", () =>
  visit(`${url}#method=direct`, async (page) => {
    await click(page, "#source .function", "▾ inlined");
    await shows(page, "#source .function", "▸ inlined");
    await click(page, "#source .line", "void direct");
    await press(page, "x");
    await shows(page, "#source .line", "leaf_direct();");
  }));

test("source that is withheld gets a notice and a mark", () => {
  mkdirSync(join(folder, "edited"));
  writeFileSync(
    join(folder, "edited/calls.c"),
    `\n\n\n${readFileSync(testdata("stacks/calls.c"))}`,
  );
  return visit(`${withSource("edited")}#method=leaf_direct`, async (page) => {
    await shows(page, "#diagnostics", /calls\.c is not shown.*--source-dir/);
    await shows(page, "#heading .caveat", "Source withheld");
    await shows(page, ".entry[aria-current] .doubt");
  });
});

test("fits a phone", () => {
  const steps = async (page) => {
    await shows(page, LINE);
    assert.ok((await boxes(page, `${LINE} .text`))[0].width > 250);
    assert.deepEqual(await scrollingSideways(page), []);
  };
  return visit(`${url}#method=main`, steps, PHONE);
});
