// Against a collector with the default rules. OWN_TOKEN reports the sessions of the person who is
// signed in, and OTHER_TOKEN those of somebody else.
import assert from "node:assert/strict";
import { test } from "node:test";
import { PHONE, flaws, setting, signedIn } from "./browser.js";
import { watchDesktop } from "./desktop.js";

/** @param {string} token
 * @param {string} said */
async function failTurn(token, said) {
  const event = { session_id: crypto.randomUUID(), hook_event_name: "StopFailure", error: "overloaded", last_assistant_message: said };
  const headers = { authorization: `Bearer ${setting(token)}`, "content-type": "application/json" };
  const address = `${setting("DASHBOARD_URL")}/api/v1/hooks/claude-code`;
  assert.ok((await fetch(address, { method: "POST", headers, body: JSON.stringify(event) })).ok);
}

test("each own alert is shown once, whatever becomes of the tabs", () =>
  signedIn({ permissions: ["notifications"] }, async (page) => {
    const context = page.context();
    // A hidden tab's timers are slowed down. Here they never run at all.
    await context.addInitScript("window.realTimeout = setTimeout; window.setTimeout = window.setInterval = () => 0");
    const desktop = await watchDesktop(page);
    const second = await context.newPage();
    await second.goto("/alerts");
    await second.getByRole("button", { name: "Switch on notifications" }).click();
    await second.getByText("are on, for the sessions of ana").waitFor();
    await page.getByRole("button", { name: "Desktop notifications", pressed: true }).waitFor();

    await failTurn("OTHER_TOKEN", "not hers");
    await failTurn("OWN_TOKEN", "<b>first</b>");
    await desktop.waitFor("first");
    await Promise.all([page.reload(), second.reload()]);
    await failTurn("OWN_TOKEN", "second");
    const holder = (await desktop.waitFor("second")).page;
    await holder.close();
    await failTurn("OWN_TOKEN", "third");
    const last = (await desktop.waitFor("third")).page;

    await last.goto("/alerts");
    await last.getByRole("button", { name: "Test" }).click();
    await desktop.waitFor("A test from Hooktrail");
    const said = ["<b>first</b>", "second", "third"].map((words) => `Cause: overloaded. “${words}”`);
    assert.deepEqual(desktop.shown.map(({ body }) => body), [...said, "Desktop notifications work."]);

    await last.evaluate("window.setTimeout = realTimeout");
    await last.setViewportSize(PHONE);
    assert.deepEqual(await flaws(last), []);

    // The browser logs the refused request, so that tab must be one whose console is not watched.
    const unwatched = await context.newPage();
    await unwatched.goto("/alerts");
    await last.close();
    await context.clearCookies();
    assert.match((await desktop.waitFor("have stopped")).body, /signed out/);
  }));

test("a browser that refuses notifications says why", () =>
  signedIn({ permissions: [] }, async (page) => {
    await page.getByRole("button", { name: "Desktop notifications" }).click();
    await page.getByText("This browser blocks notifications").waitFor();

    // The test answers for this name, so that the browser takes it for another machine's.
    const elsewhere = "http://collector.test";
    const headers = { authorization: `Bearer ${setting("DASHBOARD_TOKEN")}` };
    await page.route(`${elsewhere}/**`, async (route) => {
      const url = route.request().url().replace(elsewhere, setting("DASHBOARD_URL"));
      await route.fulfill({ response: await route.fetch({ url, headers }) });
    });
    await page.goto(`${elsewhere}/alerts`);
    await page.getByText("refuse notifications on a plain-HTTP address").waitFor();
  }));
