// Against a collector with one session, which passes midnight in UTC and has two subagents.
import assert from "node:assert/strict";
import { test } from "node:test";
import { cutTables, flaws, PHONE, signedIn } from "./browser.js";

/** @typedef {import("playwright-core").Locator} Locator */

/** Fails unless the text is there to be read: shown, whole, and within the phone's width.
 * @param {Locator} within
 * @param {string | RegExp} text */
async function isOnScreen(within, text) {
  const shown = within.getByText(text).filter({ visible: true });
  assert.ok(await shown.count(), `${text} is hidden`);
  const box = await shown.first().boundingBox();
  assert.ok(box && box.x >= 0 && box.x + box.width <= PHONE.width, `${text} is cut off`);
}

test("on a phone, the answer is on the screen", () =>
  signedIn({ viewport: PHONE, timezoneId: "UTC" }, async (page) => {
    const main = page.locator("main");
    for (const [path, ...answers] of [
      ["/blocks", "guard.sh", "Keep the ledger", "Bash"],
      ["/blocks/turns", "objected after the call ran", "Totals differ"],
      ["/hooks?range=7d", "lint.sh", "1 block"],
      ["/hooks/runs", "objected"],
      ["/sessions", "not heard from since"],
      ["/sessions/story", "2.0 s", "Idle for 3 h", "objected after the call ran", "Not heard from since"],
    ]) {
      await page.goto(path);
      for (const answer of answers) await isOnScreen(path.startsWith("/sessions/") ? main : main.locator("table"), answer);
      assert.deepEqual([...(await flaws(page)), ...(await cutTables(page))], []);
    }

    const sums = page.locator(".step:has-text('Check the sums') + .subagent");
    assert.match(await sums.innerText(), /Subagent: Check the sums[^]*rm ledger[^]*check\.sh/);
    assert.doesNotMatch(await sums.innerText(), /ls docs/);
    assert.equal(await page.locator(".story .day").count(), 2);
  }));

test("the dates are the viewer's", () =>
  signedIn({ timezoneId: "Asia/Tokyo" }, async (page) => {
    await page.goto("/sessions/story");
    assert.equal(await page.locator(".story .day").count(), 1);
    assert.deepEqual(await flaws(page), []);
  }));
