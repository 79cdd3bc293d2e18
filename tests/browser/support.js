// Writes pages with the real binary, and opens them in Chromium.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const folder = mkdtempSync(join(tmpdir(), "perf2cfg-"));
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
let pages = 0;

after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

export function testdata(path) {
  return fileURLToPath(new URL(`../../testdata/${path}`, import.meta.url));
}

function report(args) {
  const options = { cwd: folder, stdio: "pipe", maxBuffer: Infinity };
  return execFileSync(process.env.PERF2CFG, ["report", ...args], options);
}

/** The address of a page, and the JSON report of the same inputs. */
export function written(...args) {
  const path = join(folder, `${pages++}.html`);
  report([...args, "-o", path]);
  return { url: pathToFileURL(path).href, json: JSON.parse(report([...args, "--format", "json"])) };
}

/** Runs `steps` on a page, which must log nothing and request nothing. */
export async function visit(url, steps) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 860 } });
  const complaints = [];
  page.setDefaultTimeout(10_000);
  page.on("console", (message) => complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("request", (request) => request.isNavigationRequest() || complaints.push(request.url()));
  try {
    await page.goto(url);
    await steps(page);
    assert.deepEqual(complaints, []);
  } finally {
    await page.close();
  }
}

/** Waits for an element that has `text`. */
export function shows(page, selector, text = "") {
  return page.locator(selector, { hasText: text }).first().waitFor();
}

export async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}
