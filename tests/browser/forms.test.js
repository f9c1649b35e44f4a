// Forms and lists as people really use them, in `hooktrail demo`.
import assert from "node:assert/strict";
import { test } from "node:test";
import { PHONE, cutTables, flaws, setting, signedIn } from "./browser.js";

/** @typedef {import("./browser.js").Page} Page */

/** Sends a form as the second of two clicks does: the first has arrived, and its answer is lost.
 * @param {Page} page
 * @param {string} button */
async function clickTwice(page, button) {
  const sendTwice = async (/** @type {import("playwright-core").Route} */ route) => {
    await route.fetch({ maxRedirects: 0 });
    await route.continue();
  };
  await page.route("**/access/**", sendTwice, { times: 1 });
  await page.getByRole("button", { name: button }).click();
}

for (const javaScriptEnabled of [true, false]) {
  test(`a form acts once, asks first and keeps its values; scripts: ${javaScriptEnabled}`, () =>
    signedIn({ javaScriptEnabled, viewport: { width: 1280, height: 800 } }, async (page) => {
      const name = `${javaScriptEnabled}.maximiliane.lindqvist@research.example.com`;
      await page.goto("/access");
      await page.locator("[action='/access/accounts'] [name=name]").fill(name);
      await clickTwice(page, "Add a local account");
      const password = await page.locator("#secret").innerText();
      await page.getByText("Nobody was called").waitFor();
      await page.reload();
      assert.equal(await page.locator("#secret").innerText(), password);

      await page.getByRole("link", { name: "Done" }).click();
      const row = page.getByRole("group", { name: "Accounts" }).locator("tr", { hasText: name });
      await row.waitFor();
      if (javaScriptEnabled) {
        assert.deepEqual(await cutTables(page), []);
        assert.ok(await row.locator("td").first().evaluate((cell) => cell.scrollWidth <= cell.clientWidth));
      }
      await row.getByRole("button", { name: "Reset password" }).click();
      await page.getByRole("heading", { name: `Reset the password of ${name}?` }).waitFor();
      await page.getByRole("link", { name: "Cancel" }).click();
      await row.getByRole("button", { name: "Remove" }).click();
      await page.getByRole("heading", { name: "What lives on" }).waitFor();
      if (javaScriptEnabled) {
        await page.setViewportSize(PHONE);
        assert.deepEqual(await flaws(page), []);
      }
      await clickTwice(page, "Remove the account");
      await page.getByRole("heading", { name: "Tokens" }).waitFor();
      assert.equal(await row.count(), 0);

      await page.goto("/problems");
      await page.locator("[name=id]").nth(1).check();
      await page.locator("[name=assignee]").fill("nobody at all");
      await page.getByRole("button", { name: "Assign" }).click();
      await page.getByRole("alert").waitFor();
      await page.waitForLoadState();
      assert.equal(await page.locator("[name=assignee]").inputValue(), "nobody at all");
      assert.equal(await page.locator("[name=id]:checked").count(), 1);

      await page.locator("[data-row]").first().click();
      await page.locator("summary", { hasText: "Exception" }).click();
      await page.locator("[name=filter]").fill("hots:ci");
      await page.getByLabel("Expires in").selectOption("90d");
      await page.getByRole("button", { name: "Make the exception" }).click();
      await page.locator("[action='/exceptions']").getByRole("alert").waitFor();
      assert.equal(await page.locator("[name=filter]").inputValue(), "hots:ci");
      assert.equal(await page.getByLabel("Expires in").inputValue(), "90d");
      if (javaScriptEnabled) assert.deepEqual(await flaws(page), []);
    }, /status of 400/));
}

test("a mistaken search downloads nothing, and a pasted command is found", () =>
  signedIn({}, async (page) => {
    await page.goto("/calls");
    await page.getByRole("searchbox").fill("tol:Bash");
    await page.getByText("Download", { exact: true }).click();
    await page.locator("mark.mistake").waitFor();
    assert.equal(await page.getByText("Download", { exact: true }).count(), 0);
    const file = await page.request.get(`${setting("DASHBOARD_URL")}/api/v1/tool-calls?format=csv&q=tol:Bash`);
    assert.equal(file.status(), 400);

    await page.getByRole("searchbox").fill("rm -rf build");
    await page.keyboard.press("Enter");
    await page.locator("tbody tr", { hasText: "rm -rf build" }).first().waitFor();

    await page.goto("/calls?live=1");
    await page.locator("th", { hasText: "Outcome" }).click();
    await page.getByRole("link", { name: "Paused" }).waitFor();
  }, /status of 400/));

test("the log is verified from its page, which follows the run without scripts", () =>
  signedIn({ javaScriptEnabled: false }, async (page) => {
    await page.goto("/verify");
    await page.getByRole("button", { name: "Verify the whole log" }).click();
    await page.locator("tr", { hasText: "demo admin" }).getByText("passed").waitFor();
    await page.getByText("Whole log last read").waitFor();
  }));
