// Signs in to a collector through the provider, in Chromium. It prints the issuer, then reads the
// collector's URL from stdin. The client's secret is its argument.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { text } from "node:stream/consumers";
import { chromium } from "playwright-core";
import { listen, provide } from "./provider.js";

const place = await listen();
console.log(place.issuer);
const collector = (await text(process.stdin)).trim();
const callback = `${collector}/sign-in/oidc/callback`;
const groups = new Map([
  ["ana", ["developers"]],
  ["sam", ["developers", "security"]],
  ["eve", ["sales"]],
]);
provide(place, { secret: process.argv[2] ?? "", redirect: callback }, groups);

const browser = await chromium.launch({
  executablePath: execSync("command -v chromium", { encoding: "utf8" }).trim(),
  args: ["--disable-quic"],
});

/** @typedef {import("playwright-core").Page} Page */

/** A new browser that asked for `path`, and is now at the provider. @param {string} path */
async function begin(path) {
  const page = await browser.newPage();
  page.setDefaultTimeout(90_000);
  await page.goto(collector + path);
  const asked = page.waitForRequest((request) => request.url().startsWith(`${place.issuer}/auth?`));
  await page.getByRole("link", { name: "single sign-on" }).click();
  await page.waitForSelector("[name=login]");
  return { page, authorization: new URL((await asked).url()) };
}

/** @param {Page} page @param {string} name */
async function finish(page, name) {
  await page.fill("[name=login]", name);
  await page.keyboard.press("Enter");
  await page.waitForURL((url) => url.origin === collector);
  return page;
}

/** @param {string} name */
const signIn = async (name, path = "/account") => finish((await begin(path)).page, name);

/** @param {Page} page @param {string} path */
const status = async (page, path) => (await page.request.get(collector + path, { maxRedirects: 0 })).status();

/** @param {Page} page */
const complaint = (page) => page.getByRole("alert").innerText();

try {
  // A member comes back to the page that she asked for, and sees only her own machine.
  const ana = await signIn("ana", "/devices?q=laptop");
  assert.equal(ana.url(), `${collector}/devices?q=laptop`);
  assert.deepEqual(await ana.locator("tbody a").allInnerTexts(), ["laptop-of-ana"]);
  assert.equal(await status(ana, "/audit"), 403);
  assert.equal(await ana.evaluate("document.cookie"), "");

  // An alert's link keeps the call that it points at.
  const link = "/sessions/1?call=7#call-7";
  assert.equal((await signIn("ana", link)).url(), collector + link);

  // A form on another site cannot sign her out. Our own can.
  await ana.goto(`${place.issuer}/interaction/none`);
  await ana.setContent(`<form method=post action="${collector}/sign-out"><button>Go</button></form>`);
  const [forged] = await Promise.all([ana.waitForResponse(`${collector}/sign-out`), ana.click("button")]);
  assert.equal(forged.status(), 403);
  await ana.waitForURL(`${collector}/sign-out`);
  await ana.goto(`${collector}/account`);
  await ana.getByRole("button", { name: "Sign out", exact: true }).click();
  await ana.waitForURL(`${collector}/sign-in`);
  assert.equal(await status(ana, "/account"), 303);

  // The role follows the groups at each sign-in, in the browsers that are signed in already too.
  const sam = await signIn("sam");
  assert.equal(await status(sam, "/access"), 200);
  groups.set("sam", ["compliance"]);
  await signIn("sam");
  assert.deepEqual([await status(sam, "/access"), await status(sam, "/audit")], [403, 200]);
  groups.set("sam", []);
  assert.match(await complaint(await signIn("sam")), /none of your groups/i);
  assert.equal(await status(sam, "/account"), 303);
  assert.match(await complaint(await signIn("eve")), /none of your groups/i);

  // An answer that is not the one to this browser's request signs nobody in.
  for (const parameter of ["state", "nonce", "code_challenge"]) {
    const { page, authorization } = await begin("/account");
    authorization.searchParams.set(parameter, "x".repeat(43));
    await page.goto(authorization.href);
    assert.match(await complaint(await finish(page, "ana")), /stale|missing or wrong/, parameter);
    assert.equal(await status(page, "/account"), 303, parameter);
  }
} finally {
  await browser.close();
  place.server.close();
}
