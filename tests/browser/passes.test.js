// The passes of a method. Expected graphs are read from the dump itself.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { PHONE, addressHas, back, bench, boxes, click, press } from "./support.js";
import { scrollingSideways, shows, testdata, texts, visit, written } from "./support.js";

const dump = testdata("arm64/art.cfg.zst");
const { url } = written(...bench("arm64"));
const sieve = `${url}#method=Kernels.sieve`;
const line = (id) => `#pass-world g[data-ir="${id}"]`;

/** For each pass of a method, the IR of each block: an id, a kind and inputs. */
function dumped(name) {
  const text = execFileSync("zstd", ["-dc", dump], { encoding: "latin1", maxBuffer: Infinity });
  const compilation = text.split("begin_compilation").find((it) => it.includes(`${name}(`));
  const passes = compilation.split("begin_cfg").filter((it) => /^\s+name "\S+ \(after/.test(it));
  const block = (it) => [
    /name "(\w+)"/.exec(it)[1],
    [...it.matchAll(/^ +0 \d+ (\w+ \w+(?: \[\S+\])?)/gm)].map(([, ir]) => ir),
  ];
  const graph = (pass) => Object.fromEntries(pass.split("begin_block").slice(1).map(block));
  return passes.slice(0, -1).map(graph);
}

for (const name of ["Kernels.sieve", "Machine.execute"]) {
  test(`replays every pass of ${name} as the dump has it`, () =>
    visit(`${url}#method=${name}&tab=passes`, async (page) => {
      await shows(page, "#pass-world .node");
      const keys = await page.$$eval("#pass-choice option", (all) => all.map((it) => it.value));
      for (const [index, expected] of dumped(name).entries()) {
        await page.select("#pass-choice", keys[index]);
        const drawn = await page.$$eval("#pass-world .node", (nodes) =>
          nodes.map((node) => [
            node.querySelector(".name").textContent,
            [...node.querySelectorAll(".ir:not(.removed) title")].map((title) =>
              /^\w+ \w+(?: \[[\w,]+\])?/.exec(title.textContent).join(),
            ),
          ]),
        );
        assert.deepEqual(Object.fromEntries(drawn), expected, `pass ${index}`);
      }
    }));
}

test("marks what a pass did, and colours by the final cost", () =>
  visit(`${sieve}&tab=passes&pass=BCE&ir=46`, async (page) => {
    await shows(page, "#pass-world .node");
    const removed = await texts(page, "#pass-world .removed .code");
    assert.deepEqual(removed.map((text) => text.split(" ")[0]).sort(), ["i28", "i60"]);
    await shows(page, `${line(46)}.lit.heat-MO`);
    await shows(page, ".ir-reason", "advances by i19");
  }));

test("follows inputs, uses and history, and goes back", () =>
  visit(`${sieve}&tab=passes&ir=47`, async (page) => {
    await click(page, `${line(47)} tspan[data-ir="93"]`);
    await shows(page, ".ir-text", "i93 IntermediateAddress");
    await click(page, '[aria-label="History"] a');
    await shows(page, `${line(93)}.added`);
    await addressHas(page, "pass=instruction_simplifier_arm64&ir=93");
    await click(page, ".ir-uses a");
    await shows(page, ".ir-text", "v47 ArraySet");
    await back(page);
    await shows(page, ".ir-text", "i93 IntermediateAddress");
    await click(page, "#pass-cards a", "its code");
    await shows(page, "#listing [aria-current]", "IntermediateAddress");
  }));

test("steps by keyboard, past the passes that changed nothing", () =>
  visit(sieve, async (page) => {
    const pass = () => page.$eval("#pass-choice", ({ value }) => value);
    await shows(page, "#listing [aria-current]");
    await press(page, "p");
    assert.equal(await pass(), "register");
    await press(page, "Enter");
    assert.equal(await pass(), "builder");
    await press(page, ".", "n");
    assert.equal(await pass(), "instruction_simplifier");
    await shows(page, "#pass-world .ir.lit:is(.added, .removed, .changed)");
    await press(page, "p");
    await shows(page, "#listing");
  }));

test("zoomed out, hot blocks keep a sign that selects their hottest instruction", () =>
  visit(`${sieve}&tab=passes&ir=46`, async (page) => {
    await press(page, "f");
    await click(page, "#pass-signs .sign:last-child", /^B\d+ ~?[\d.]+%$/);
    await shows(page, `#pass-world .ir.lit:not([data-ir="46"]) .heat`);
  }));

test("fits a phone", () =>
  visit(
    `${sieve}&tab=passes`,
    async (page) => {
      await shows(page, "#pass-world .lit");
      for (const part of ["#pass-canvas", "#pass-cards"]) {
        const [{ x, width, height }] = await boxes(page, part);
        assert.ok(x >= 0 && width > 340 && x + width <= PHONE.width && height > 100, part);
      }
      assert.deepEqual(await scrollingSideways(page), []);
    },
    PHONE,
  ));
