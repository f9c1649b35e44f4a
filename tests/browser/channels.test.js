// Against a collector whose channel "team" is paused, with a question and a block in its queue.
import assert from "node:assert/strict";
import { test } from "node:test";
import { DESKTOP, PATIENCE_MS, PHONE, cutTables, flaws, setting, signedIn } from "./browser.js";

/** @param {import("playwright-core").Locator} wanted */
async function reloadUntil(wanted) {
  const deadline = Date.now() + PATIENCE_MS;
  while (Date.now() < deadline && !(await wanted.isVisible())) await wanted.page().reload();
  assert.ok(await wanted.isVisible());
}

test("a held-up channel can be seen to, and a link opens its call through a sign-in", () =>
  signedIn({}, async (page) => {
    await page.goto("/alerts");
    const team = page.locator("#channels li", { hasText: "webhook" });
    assert.match(await team.innerText(), /failing[^]*429[^]*Paused until[^]*2 messages waiting/);
    await page.setViewportSize(PHONE);
    assert.deepEqual([...(await flaws(page)), ...(await cutTables(page))], []);
    await page.setViewportSize(DESKTOP);

    await page.getByLabel("What to mute").selectOption("blocks");
    await page.getByRole("button", { name: "Mute", exact: true }).click();
    await page.getByRole("button", { name: "Unmute" }).waitFor();
    await reloadUntil(page.getByRole("row", { name: /was blocked.*muted team/ }));
    await team.getByRole("button", { name: "Retry now" }).click();
    await page.waitForURL(/#channels/);
    await reloadUntil(team.getByText("ok", { exact: true }));
    await team.getByRole("button", { name: "Test" }).click();
    await team.getByText("the server took it").waitFor();

    const question = page.getByRole("row", { name: /Which database\? \(Postgres \/ SQLite\)/ });
    const link = String(await question.locator("[data-row]").getAttribute("href"));

    await page.goto("/alerts/mine?user=ana");
    await page.getByLabel("ntfy topic").fill("anas-phone");
    await page.getByRole("button", { name: "Save and test" }).click();
    await page.getByText("the server took it").waitFor();
    assert.deepEqual(await flaws(page), []);

    for (const secret of ["password", "token"]) {
      await page.goto("about:blank");
      await page.context().clearCookies();
      await page.goto(link);
      if (secret === "password") await page.locator("[name=name]").fill("sam");
      else await page.getByText("Use a token").click();
      await page.locator(`[name=${secret}]`).fill(setting(secret === "token" ? "DASHBOARD_TOKEN" : "PASSWORD"));
      await page.keyboard.press("Enter");

      const call = page.locator(":target", { hasText: "AskUserQuestion" });
      await call.waitFor();
      await page.waitForFunction("scrollY > 0");
    }
  }));
