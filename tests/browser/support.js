// Writes pages with the real binary, and opens them in the browser that BROWSER names.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

export const folder = mkdtempSync(join(tmpdir(), "perf2cfg-"));
const browser = await puppeteer.launch({
  browser: process.env.BROWSER.includes("firefox") ? "firefox" : "chrome",
  executablePath: process.env.BROWSER,
  // Chromium has no sandbox for root, as whom containers run.
  args: process.env.BROWSER.includes("firefox") ? [] : ["--no-sandbox"],
  timeout: 120_000,
});
let pages = 0;

after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

export function testdata(path) {
  return fileURLToPath(new URL(`../../testdata/${path}`, import.meta.url));
}

/** Into the folder where reports are written. */
export function unpack(from, to) {
  execFileSync("zstd", ["-qdf", testdata(from), "-o", join(folder, to)]);
}

/** The arguments for the Java benchmark with its dump. */
export function bench(isa, recording = `${isa}/perf.data`) {
  return ["--cfg", testdata(`${isa}/art.cfg.zst`), "--perf-data", testdata(recording)];
}

function report(args) {
  // The home folder has perf's cache of programs, which would differ between machines.
  const env = { ...process.env, HOME: folder };
  const options = { cwd: folder, env, stdio: "pipe", maxBuffer: Infinity };
  return execFileSync(process.env.PERF2CFG, ["report", ...args], options);
}

/** The address of a page, and the JSON report of the same inputs. */
export function written(...args) {
  const path = join(folder, `${pages++}.html`);
  report([...args, "-o", path]);
  let json;
  return {
    url: pathToFileURL(path).href,
    get json() {
      return (json ??= JSON.parse(report([...args, "--format", "json"])));
    },
  };
}

/** A method of a JSON report, by a part of its name. */
export function named(json, part) {
  return json.methods.find(({ name }) => name.includes(part));
}

/** Its instructions in address order. */
export function code(method) {
  const all = method.blocks.flatMap(({ instructions }) => instructions);
  return all.sort((a, b) => a.offset - b.offset);
}

/** Runs `steps` on a page, which must log nothing and request nothing. */
export async function visit(url, steps, viewport = { width: 1440, height: 860 }) {
  const page = await browser.newPage();
  const complaints = [];
  page.setDefaultTimeout(30_000);
  page.on("console", (message) => complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("request", (request) => {
    if (!request.isNavigationRequest() && !request.url().startsWith("data:")) {
      complaints.push(request.url());
    }
  });
  try {
    await page.setViewport(viewport);
    await page.goto(url);
    await steps(page);
    assert.deepEqual(complaints, []);
  } finally {
    await page.close();
  }
}

/** Waits for a visible element that has `text`, which is a string or a pattern, and returns it. */
export async function shows(page, selector, text = "") {
  const pattern =
    text.source ?? text.replace(/[^\w\s]/gu, (sign) => `\\u{${sign.codePointAt(0).toString(16)}}`);
  const find = (selector, pattern) =>
    [...document.querySelectorAll(selector)].find(
      (each) =>
        each.checkVisibility({ visibilityProperty: true }) &&
        new RegExp(pattern, "u").test(each.textContent),
    );
  try {
    return await page.waitForFunction(find, { polling: 30 }, selector, pattern);
  } catch (cause) {
    const found = JSON.stringify(await texts(page, selector)).slice(0, 500);
    throw new Error(`no ${selector} shows ${text}, among ${found}`, { cause });
  }
}

export async function click(page, selector, text) {
  await (await shows(page, selector, text)).click();
}

export function texts(page, selector) {
  return page.$$eval(selector, (all) => all.map(({ textContent }) => textContent));
}

/** The rectangles on the screen of the elements that have one. */
export function boxes(page, selector) {
  return page.$$eval(selector, (all) =>
    all
      .map((each) => {
        // Of a shape, Firefox's own rectangle would count the halo and the outline.
        const { x, y, width, height } = each.getBBox?.() ?? each.getBoundingClientRect();
        const { a = 1, e = 0, f = 0 } = each.getScreenCTM?.() ?? {};
        const box = new DOMRect(a * x + e, a * y + f, a * width, a * height);
        return { ...box.toJSON(), text: each.textContent.slice(0, 40) };
      })
      .filter(({ width }) => width > 0),
  );
}

export async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

export async function search(page, text) {
  await press(page, "Escape", "/");
  await page.keyboard.type(text);
}

export function back(page) {
  return page.evaluate(
    () =>
      new Promise((done) => {
        addEventListener("popstate", () => done(), { once: true });
        history.back();
      }),
  );
}

/** Waits until the address has `part`, which it gets a moment after the page has changed. */
export function addressHas(page, part) {
  return page.waitForFunction((part) => location.hash.includes(part), { polling: 30 }, part);
}

export const SELECTED = "#listing [aria-current]";

export function selects(page, { offset }) {
  return shows(page, `${SELECTED} .offset`, new RegExp(`^${offset.toString(16)}$`));
}

export const PHONE = { width: 390, height: 780, hasTouch: true };

/** The parts of the page that can be scrolled sideways. */
export function scrollingSideways(page) {
  return page.$$eval("html, body *", (all) =>
    all
      .filter((each) => each.scrollWidth > each.clientWidth + 1 && each.checkVisibility())
      .filter(
        (each) => each.matches("html") || /auto|scroll/.test(getComputedStyle(each).overflowX),
      )
      .map((each) => each.id || each.ariaLabel || each.tagName),
  );
}
