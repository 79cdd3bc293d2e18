// Large graphs and small screens.

import assert from "node:assert/strict";
import { test } from "node:test";
import { SELECTED, bench, boxes, click, named, press, shows, texts } from "./support.js";
import { PHONE, scrollingSideways, visit, written } from "./support.js";

const { url, json } = written(...bench("x86_64"));
const branches = written(...bench("x86_64", "branches/switch.data.zst"));

/** By more than rounding. */
const overlap = (a, b) =>
  a.left + 1 < b.right && b.left + 1 < a.right && a.top + 1 < b.bottom && b.top + 1 < a.bottom;
const holds = (a, b) =>
  a.left <= b.left && a.right >= b.right && a.top <= b.top && a.bottom >= b.bottom;
const painted = (page) => page.evaluate(() => new Promise(requestAnimationFrame));

async function scale(page) {
  await painted(page);
  return page.$eval("#world", (world) => world.getCTM().a);
}

function assertApart(labels, others = []) {
  labels.forEach((label, at) => {
    const covered = [...labels.slice(0, at), ...others].find((other) => overlap(label, other));
    assert.equal(covered, undefined, label.text);
  });
}

/** Clicks the middle of the edge whose tooltip starts with `title`, or of its stub. */
async function clickEdge(page, title) {
  const edge = await shows(page, ".edge", title);
  const [x, y] = await edge.evaluate((edge) => {
    const path = edge.querySelector(".grip:last-child");
    const { x, y } = path
      .getPointAtLength(path.getTotalLength() / 2)
      .matrixTransform(path.getScreenCTM());
    return [x, y];
  });
  await page.mouse.click(x, y);
}

test("a block without instructions shows in the listing", () => {
  const empty = named(json, "collatz").blocks.filter(({ instructions }) => !instructions.length);
  assert.ok(empty.length > 1);
  return visit(`${url}#method=Kernels.collatz`, async (page) => {
    for (const { name } of empty) {
      await page.evaluate((name) => (location.hash = `method=Kernels.collatz&block=${name}`), name);
      await shows(page, SELECTED, `${name} has no instructions`);
    }
  });
});

test("a fold opens on a click, stays open, and keeps the zoom", () =>
  visit(`${url}#method=Main.runAll`, async (page) => {
    await press(page, "-");
    const before = await scale(page);
    const [canvas] = await boxes(page, "#canvas");
    const fold = (await boxes(page, ".node.fold")).find((box) => holds(canvas, box));
    await page.mouse.click(fold.x + fold.width / 2, fold.y + fold.height / 2);
    await shows(page, '#fold[aria-pressed="false"]');
    await shows(page, SELECTED);
    await page.$eval(".node:has(.line):not(.lit) .name", (name) =>
      name.dispatchEvent(new MouseEvent("click", { bubbles: true })),
    );
    await shows(page, ".node.lit .line");
    await shows(page, '#fold[aria-pressed="false"]');
    assert.equal(await scale(page), before);
  }));

test("an edge leads to its other end, and a stub to its own slow path", () =>
  visit(`${url}#method=Main.runAll&block=B23`, async (page) => {
    await clickEdge(page, "B23 → B26");
    await shows(page, ".node.lit .name", "B26");
    await clickEdge(page, "B23 → B26");
    await shows(page, ".node.lit .name", "B23");
    await clickEdge(page, "B26 → SlowPaths");
    await shows(page, `${SELECTED} .offset`, "fc4");
  }));

test("a switch opens with all its cases in view", () =>
  visit(`${url}#method=Machine.execute`, async (page) => {
    const { blocks } = named(json, "Machine.execute");
    const cases = blocks.find(({ successors }) => successors.length > 10).successors;
    await painted(page);
    const [[canvas], nodes] = [await boxes(page, "#canvas"), await boxes(page, ".node")];
    for (const name of cases) {
      assert.ok(
        holds(
          canvas,
          nodes.find(({ text }) => text.startsWith(`${name}:`)),
        ),
        name,
      );
    }
  }));

test("zoomed out, loops and hot blocks keep a readable sign", () =>
  visit(`${url}#method=Main.runAll`, async (page) => {
    await press(page, "f");
    await shows(page, ".sign.of-loop", "loop B18 66.61%");
    await shows(page, ".sign.heat-CO", "B26 32.47%");
    await shows(page, ".sign.heat-CO", "B23 30.57%");
    assert.ok((await boxes(page, ".sign text")).every(({ height }) => height >= 10));
    assertApart(await boxes(page, ".sign rect"));
  }));

test("no control covers the graph", () =>
  visit(url, async (page) => {
    await shows(page, ".loop-title");
    assertApart(await boxes(page, "#canvas, #graph-tools, #minimap"));
  }));

test("edge counts cover neither each other nor a block", async () => {
  for (const [method, least] of [
    ["Machine.execute", 28],
    ["Kernels.collatz", 6],
  ]) {
    const steps = async (page) => {
      await shows(page, ".weight");
      const labels = await boxes(page, ".weight");
      assert.ok(labels.length >= least, `${labels.length} counts`);
      assertApart(labels, await boxes(page, ".node .body"));
    };
    await visit(`${branches.url}#method=${method}`, steps, { width: 3600, height: 1800 });
  }
});

test("a phone shows one pane at a time, and nothing scrolls sideways", () => {
  const steps = async (page) => {
    await shows(page, `${SELECTED} .assembly`);
    const [code] = await boxes(page, `${SELECTED} .assembly`);
    assert.ok(code.width > 200 && code.right <= PHONE.width);
    for (const button of ["#to-summary", "#to-graph", "#to-overview", "#to-methods"]) {
      assert.deepEqual(await scrollingSideways(page), []);
      await click(page, button);
    }
    await click(page, ".entry", "Kernels.sieve");
    await shows(page, "#heading h1", "sieve");
    assert.deepEqual(await boxes(page, "#methods"), []);
  };
  return visit(written(...bench("arm64")).url, steps, PHONE);
});

test("two fingers zoom the graph", () => {
  const steps = async (page) => {
    const [[canvas], before] = [await boxes(page, "#canvas"), await scale(page)];
    assert.equal(canvas.width, PHONE.width);
    const y = canvas.y + canvas.height / 2;
    const selected = await texts(page, ".node.lit .name");
    const fingers = [
      await page.touchscreen.touchStart(150, y),
      await page.touchscreen.touchStart(200, y),
    ];
    for (const x of [220, 235, 250]) await fingers[1].move(x, y);
    for (const finger of fingers) await finger.end();
    assert.ok(Math.abs((await scale(page)) / before - 2) < 0.05);
    assert.deepEqual(await texts(page, ".node.lit .name"), selected);
  };
  return visit(`${url}#method=Kernels.collatz&pane=graph`, steps, PHONE);
});
