// A collector whose only session has hostile text in every field.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { DESKTOP, PHONE, overflow, setting, signedIn } from "./browser.js";

test("hostile text neither runs nor breaks a page", () =>
  signedIn({}, async (page) => {
    const paths = ["/", "/hooks/runs"];
    for (const list of ["/calls", "/blocks", "/sessions", "/hooks"]) {
      await page.goto(list);
      const rows = await page.locator("[data-row]").all();
      paths.push(list, ...(await Promise.all(rows.map((it) => it.getAttribute("href")))).map(String));
    }
    for (const path of paths) {
      await page.goto(path);
      assert.equal(await page.locator("main :is(img, script)").count(), 0, path);
      const text = String(await page.locator("body").textContent());
      assert.ok(text.includes("<img src=x") && text.includes("U+202E"), path);
      assert.ok(!text.includes("\u202e") && !text.includes("\u001b"), path);
      for (const size of [PHONE, DESKTOP]) {
        await page.setViewportSize(size);
        assert.deepEqual(await overflow(page), []);
      }
    }
  }));

test("the live tail shows a new call, and stops when the viewer's token is revoked", () =>
  signedIn({}, async (page) => {
    await page.goto("/calls?q=just-now");
    await page.getByRole("link", { name: "Go live" }).click();
    await page.getByText("New matches will appear").waitFor();
    const call = { tool_name: "Bash", tool_use_id: "live", tool_input: { command: "echo just-now" } };
    const sent = await fetch(`${setting("DASHBOARD_URL")}/api/v1/hooks/claude-code`, {
      method: "POST",
      headers: { authorization: `Bearer ${setting("INGEST_TOKEN")}` },
      body: JSON.stringify({ session_id: "live", hook_event_name: "PreToolUse", ...call }),
    });
    assert.ok(sent.ok);
    await page.getByRole("row", { name: /echo just-now.*unverified/ }).waitFor();
    const [program, ...words] = JSON.parse(setting("REVOKE_COMMAND"));
    execFileSync(program, words);
    await page.getByRole("link", { name: "Signed out" }).waitFor();
  }));
