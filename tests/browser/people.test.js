// Against a collector with one session of a.lima, and the account ana, whose password is PASSWORD.
import assert from "node:assert/strict";
import { test } from "node:test";
import { PATIENCE_MS, PHONE, cutTables, flaws, setting, signedIn } from "./browser.js";

/** @typedef {import("./browser.js").Page} Page */

/** Fills the form that has this button, and sends it.
 * @param {Page} page
 * @param {string} name
 * @param {Record<string, string>} fields */
async function send(page, name, fields) {
  const button = page.getByRole("button", { name, exact: true });
  const form = page.locator("form", { has: button });
  for (const [field, value] of Object.entries(fields)) await form.locator(`[name=${field}]`).fill(value);
  await Promise.all([page.waitForEvent("load"), button.click()]);
}

/** @param {Page} page */
const refusal = (page) => page.getByRole("alert").innerText();

test("a hold says what it covers, and a mistyped name is refused", () =>
  signedIn({}, async (page) => {
    await page.goto("/retention");
    await page.getByLabel("Hold a").selectOption("person");
    await send(page, "Place hold", { name: "alimma", reason: "Case 7" });
    assert.match(await refusal(page), /alimma/);
    assert.equal(await page.getByLabel("Reason").inputValue(), "Case 7");

    await send(page, "Place hold", { name: "a.lima" });
    await page.getByText("covers 1 session so far").waitFor();
  }, /status of 400/));

test("a merge refuses a mistyped name, and says what will move", () =>
  signedIn({ viewport: PHONE }, async (page) => {
    await page.goto("/people");
    await send(page, "Merge", { from: "alimma", into: "ana" });
    assert.match(await refusal(page), /nobody is called.*alimma/i);

    await send(page, "Merge", { from: "a.lima" });
    assert.match(await page.locator("main").innerText(), /Merge a\.lima into ana\?[^]*move 1 machine, 1 session/);
    assert.deepEqual(await flaws(page), []);
    await send(page, "Merge them", {});
    await page.locator("tbody tr", { hasText: "laptop" }).getByText("ana").first().waitFor();
  }, /status of 400/));

test("a token with no lifetime is refused, and one for an unknown person is asked about", () =>
  signedIn({ viewport: PHONE }, async (page) => {
    await page.goto("/access");
    await send(page, "Create a token", { name: "new laptop", person: "anna", expires_in: "0s" });
    assert.match(await refusal(page), /would have expired/);

    await send(page, "Create a token", { expires_in: "90d" });
    await page.getByRole("heading", { name: "Nobody is called anna" }).waitFor();
    await send(page, "Add this person and go on", {});
    await page.getByRole("link", { name: "Done" }).click();
    assert.match(await page.locator("tr", { hasText: "new laptop" }).innerText(), /Token \d+ · anna/);
    assert.deepEqual([...(await flaws(page)), ...(await cutTables(page))], []);
  }, /status of 400/));

test("a new password is confirmed, and a reset lifts the lock", () =>
  signedIn({}, async (admin) => {
    const browser = admin.context().browser() ?? assert.fail("there is no browser");
    const ana = await browser.newPage({ baseURL: setting("DASHBOARD_URL") });
    ana.setDefaultTimeout(PATIENCE_MS);
    const signIn = (/** @type {string} */ password) => send(ana, "Sign in", { name: "ana", password });
    const chosen = crypto.randomUUID();

    await ana.goto("/account");
    await signIn(setting("PASSWORD"));
    await send(ana, "Change the password", { current: setting("PASSWORD"), new: chosen });
    await ana.getByText("Your password has been changed").waitFor();

    for (let tries = 0; tries < 10; tries++) await signIn("a guess");
    await signIn(chosen);
    await ana.getByText("too many sign-ins have failed").waitFor();

    await admin.goto("/access");
    await send(admin, "Reset password", {});
    await send(admin, "Reset the password", {});
    await signIn(await admin.locator("#secret").innerText());
    await ana.getByRole("button", { name: "Sign out" }).waitFor();
  }));
