// What an investigator does, in `hooktrail demo`.
import assert from "node:assert/strict";
import { test } from "node:test";
import { DESKTOP, LAPTOP, PHONE, cutTables, everyPage, flaws, signedIn } from "./browser.js";

test("every page is accessible and fits: light on a desktop, dark on a phone", () =>
  signedIn({}, async (page) => {
    const found = [];
    for (const path of await everyPage(page)) {
      const response = await page.goto(path);
      if (!response?.ok()) found.push(`${path} answered ${response?.status()}`);
      for (const phone of [false, true]) {
        await page.emulateMedia({ colorScheme: phone ? "dark" : "light" });
        await page.setViewportSize(phone ? PHONE : DESKTOP);
        found.push(...(await flaws(page)));
      }
    }
    assert.deepEqual(found, []);
  }));

test("lists fit their window, and keep the time and the person on a phone", () =>
  signedIn({}, async (page) => {
    const found = [];
    for (const path of ["/findings", "/alerts", "/hooks/runs", "/hooks", "/devices", "/audit"]) {
      await page.goto(path);
      const onPhone = ["/findings", "/alerts", "/hooks/runs", "/audit"].includes(path);
      for (const size of [DESKTOP, LAPTOP, ...(onPhone ? [PHONE] : [])]) {
        await page.setViewportSize(size);
        found.push(...(await cutTables(page)));
      }
      if (path === "/audit") continue;
      await page.locator("[data-row]").first().waitFor();
      await page.keyboard.press("j");
      const row = page.locator("tr:has([data-row]:focus)");
      assert.equal(await row.count(), 1, path);
      if (onPhone) assert.match(await row.locator(".phone").innerText(), /\d\d:\d\d.* · \w/, path);
    }
    assert.deepEqual(found, []);
  }));

test("the keyboard leads from a search to a block and its session, in local time", () =>
  signedIn({ timezoneId: "Asia/Kolkata" }, async (page) => {
    await page.keyboard.type("gb");
    await page.waitForURL("**/blocks");
    await page.keyboard.type('/"RM -RF" user:ana\n');
    await page.waitForURL(/\?q=/);
    await page.keyboard.type("j\n");
    await page.getByRole("heading", { name: "Bash call blocked" }).waitFor();
    assert.match(await page.getByRole("alert").innerText(), /command-guard\.sh\s+Recursive deletes/);
    await page.getByRole("link", { name: "Show in its session" }).click();
    await page.waitForURL(/\/sessions\//);
    const step = page.locator(".story :target");
    assert.match(await step.innerText(), /rm -rf build\/cache/);
    const utc = Date.parse(String(await step.locator("time").getAttribute("title")));
    const local = new Date(utc + 5.5 * 3_600_000).toISOString().slice(11, 19);
    assert.equal(await step.locator("time").innerText(), local);
  }));

test("searching and facets work without script", () =>
  signedIn({ javaScriptEnabled: false }, async (page) => {
    await page.getByRole("link", { name: "Sessions", exact: true }).click();
    await page.getByRole("searchbox").fill("user:dara");
    await page.getByRole("button", { name: "Search", exact: true }).click();
    await page.waitForURL(/dara/);
    await page.locator(".facets a", { hasText: "waiting" }).click();
    await page.getByRole("heading", { name: "1 session", exact: true }).waitFor();
  }));
