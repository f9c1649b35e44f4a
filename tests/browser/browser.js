// The system's Chromium, signed in to the collector that the environment names.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import axe from "axe-core";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

/** Long enough for a loaded machine. */
export const PATIENCE_MS = 90_000;
export const PHONE = { width: 390, height: 844 };
export const LAPTOP = { width: 1024, height: 768 };
export const DESKTOP = { width: 1440, height: 900 };

/** @param {string} name */
export function setting(name) {
  return process.env[name] ?? assert.fail(`${name} is not set`);
}

/**
 * Runs `visit`, and fails if any page logged an error or opened a dialog meanwhile.
 * @param {import("playwright-core").BrowserContextOptions} options
 * @param {(page: Page) => Promise<void>} visit
 * @param {RegExp} [expected] the errors that the visit provokes, as a refused form's status is one
 */
export async function signedIn(options, visit, expected) {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
  try {
    const baseURL = setting("DASHBOARD_URL");
    const context = await browser.newContext({ baseURL, viewport: DESKTOP, locale: "en-US", ...options });
    context.setDefaultTimeout(PATIENCE_MS);
    const page = await context.newPage();
    /** @type {string[]} */
    const faults = [];
    page.on("console", (it) => it.type() === "error" && faults.push(`${page.url()}: ${it.text()}`));
    page.on("pageerror", (error) => faults.push(`${page.url()}: ${error.message}`));
    page.on("dialog", (dialog) => {
      faults.push(`${page.url()}: a dialog opened`);
      void dialog.dismiss();
    });
    await page.goto("/");
    if (await page.getByText("Use a token").isVisible()) await page.getByText("Use a token").click();
    await page.locator("[name=token]").fill(setting("DASHBOARD_TOKEN"));
    await page.keyboard.press("Enter");
    await page.getByRole("heading", { name: "Overview" }).waitFor();
    // The heading shows before the scripts at the end of the page listen for clicks.
    await page.waitForLoadState();
    await visit(page);
    assert.deepEqual(faults.filter((fault) => !expected?.test(fault)), []);
  } finally {
    await browser.close();
  }
}

/**
 * What is seriously wrong with the open page: axe's findings, and content wider than the window.
 * @param {Page} page
 */
export async function flaws(page) {
  await page.waitForLoadState();
  if (!(await page.evaluate("Boolean(window.axe?.run)"))) await page.evaluate(axe.source);
  /** @type {import("axe-core").AxeResults} */
  const { violations } = await page.evaluate("axe.run({preload: false, resultTypes: ['violations']})");
  const serious = violations.filter((it) => it.impact === "serious" || it.impact === "critical");
  const found = serious.map((it) => `${it.id}: ${it.nodes[0].html.slice(0, 200)}`);
  return [...found, ...(await overflow(page))].map((it) => `${page.url()} ${it}`);
}

/** @param {Page} page */
export async function overflow(page) {
  const spare = await page.evaluate(() => innerWidth - document.documentElement.scrollWidth);
  return spare < 0 ? [`${page.url()} is ${-spare} px too wide`] : [];
}

/**
 * The tables that must be scrolled sideways to be read.
 * @param {Page} page
 */
export async function cutTables(page) {
  await page.waitForLoadState();
  return page.locator(".scroll").evaluateAll((boxes) =>
    boxes
      .filter((box) => box.scrollWidth > box.clientWidth + 1)
      .map((box) => `${location.pathname} at ${innerWidth} px: ${box.ariaLabel} needs ${box.scrollWidth - box.clientWidth} more`),
  );
}

/**
 * Every page in the navigation, and one of each kind that those lead to.
 * @param {Page} page
 */
export async function everyPage(page) {
  const links = await page.locator(".sidebar :is(nav, .viewer) a").all();
  const paths = await Promise.all(links.map((link) => link.getAttribute("href")));
  for (const list of ["/blocks", "/calls?q=tool:Edit", "/sessions?q=subagent:*", "/hooks", "/rules"]) {
    await page.goto(list);
    paths.push(await page.locator("[data-row]").first().getAttribute("href"));
  }
  paths.push("/inventory/changes", "/inventory/files", "/guards/required");
  return [...paths.map(String), "/blocks/turns", "/hooks/runs", "/rules/try"];
}
