// The navigation in small windows, and a roster's way in, in `hooktrail demo`.
import assert from "node:assert/strict";
import { test } from "node:test";
import { PHONE, flaws, signedIn } from "./browser.js";

test("every page can be reached on a phone and in a short window, without script", () =>
  signedIn({ javaScriptEnabled: false }, async (page) => {
    for (const size of [PHONE, { width: 844, height: 390 }, { width: 1280, height: 560 }]) {
      await page.setViewportSize(size);
      await page.goto("/account");
      const menu = page.getByRole("button", { name: "Menu" });
      if (await menu.isVisible()) await menu.click();

      await page.locator("#navigation a").last().click();
      await page.waitForURL((url) => url.pathname !== "/account");
      const wayOut = await page.getByRole("button", { name: "Sign out" }).first().boundingBox();
      assert.ok(wayOut && wayOut.y + wayOut.height <= size.height, JSON.stringify(size));
    }
  }));

test("a roster from a spreadsheet is previewed and imported", () =>
  signedIn({ viewport: PHONE }, async (page) => {
    await page.goto("/coverage/roster");
    const found = await flaws(page);
    const buffer = Buffer.from('Name;E-Mail\r\n"Müller; José";jose@example.com\r\nAna;ana@example.com\r\n', "latin1");
    await page.getByLabel("File").setInputFiles({ name: "staff.csv", mimeType: "text/csv", buffer });
    await page.getByRole("checkbox").check();
    await page.getByRole("button", { name: "See what would change" }).click();
    await page.getByRole("heading", { name: "Added: 1" }).waitFor();
    found.push(...(await flaws(page)));

    await page.getByRole("button", { name: "Import" }).click();
    await page.getByText("1 of 2 on the roster").waitFor();
    assert.match(await page.locator("tr", { hasText: "Müller; José" }).innerText(), /never-enrolled/);
    assert.deepEqual(found, []);
  }));

test("a machine in trouble shows that on a phone", () =>
  signedIn({ viewport: PHONE }, async (page) => {
    for (const [problem, badge] of [["hooks", "hooks off"], ["unrecorded", "unrecorded"], ["drops", "drops"]]) {
      await page.goto(`/devices?q=problem:${problem}`);
      const cell = page.locator("tbody td").first();
      const [outer, inner] = [await cell.boundingBox(), await cell.getByText(badge, { exact: true }).boundingBox()];
      assert.ok(outer && inner && inner.x + inner.width <= outer.x + outer.width, problem);
    }
  }));
