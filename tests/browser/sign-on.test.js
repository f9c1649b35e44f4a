// Against a collector with single sign-on, whose provider takes a code for the nonce.
import assert from "node:assert/strict";
import { test } from "node:test";
import { signedIn } from "./browser.js";

/** Opens the path, and begins to sign in. Returns the provider's way back.
 * @param {import("./browser.js").Page} tab
 * @param {string} path */
async function begin(tab, path) {
  let asked = new URLSearchParams();
  await tab.route("**/sign-in/oidc?*", async (route) => {
    const response = await route.fetch({ maxRedirects: 0 });
    asked = new URL(response.headers().location).searchParams;
    await route.fulfill({ contentType: "text/html", body: "At the provider" });
  });

  await tab.goto(path);
  await tab.getByRole("link", { name: "Continue with single sign-on" }).click();
  await tab.getByText("At the provider").waitFor();
  return `/sign-in/oidc/callback?code=${asked.get("nonce")}&state=${asked.get("state")}`;
}

test("single sign-on that is begun in two tabs works in both", () =>
  signedIn({}, async (first) => {
    await first.context().clearCookies();
    const second = await first.context().newPage();
    const waysBack = [await begin(first, "/blocks"), await begin(second, "/sessions")];

    await first.goto(waysBack[0]);
    await second.goto(waysBack[1]);
    assert.equal(await first.locator("h1").innerText(), "Blocks");
    assert.equal(await second.locator("h1").innerText(), "Sessions");
  }));
