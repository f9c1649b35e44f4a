// Against a collector with a long audit log, in which only the oldest entry is by "needle", and
// with more blocks than a page counts at once.
import assert from "node:assert/strict";
import { test } from "node:test";
import { flaws, signedIn } from "./browser.js";

test("a page goes on by itself with what it did not wait for", () =>
  signedIn({}, async (page) => {
    // The first request for the rest gets no answer, so that there is time to stop it.
    await page.route(/cursor=/, () => {}, { times: 1 });
    await page.goto("/audit?q=needle");
    await page.getByRole("link", { name: "Stop" }).click();
    await page.getByText("Not reached").waitFor();
    await page.getByRole("link", { name: "Continue" }).click();
    await page.getByRole("link", { name: "needle" }).waitFor();
    await page.getByText("to the end").waitFor();

    await page.goto("/blocks?q=rm");
    await page.getByRole("heading", { name: "2,001 blocked calls" }).waitFor();
    await page.locator(".facets a", { hasText: "2,001" }).first().waitFor();
    assert.deepEqual(await flaws(page), []);

    await page.getByRole("searchbox").fill("tool:Bash since:7d");
    await page.getByRole("link", { name: "24h" }).click();
    await page.waitForURL(/24h/);
    assert.equal(await page.getByRole("searchbox").inputValue(), "tool:Bash since:24h");

    await page.getByRole("searchbox").fill("call:7");
    await page.getByRole("link", { name: "Go live" }).click();
    await page.waitForURL(/live/);
    assert.equal(await page.getByRole("searchbox").inputValue(), "call:7 since:1h");
    // The key comes while an answer is on its way, which must not take the row from under it.
    const pressMeanwhile = async (/** @type {import("playwright-core").Route} */ route) => {
      await page.keyboard.press("j");
      await route.continue();
    };
    await page.route(/live/, pressMeanwhile, { times: 1 });
    await page.getByRole("link", { name: "Paused" }).click();
    await page.getByRole("link", { name: "Live", exact: true }).waitFor();
    await page.route(/live/, () => {});
    await page.locator("#live.warn", { hasText: "Reconnecting" }).waitFor();
  }));
