// Against a new collector with one machine. Its agent starts once CLICKED_FILE exists.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { setting, signedIn } from "./browser.js";
import { click, watchDesktop } from "./desktop.js";

test("one click brings a permission prompt to the desktop, and that leads to the call", () =>
  signedIn({ permissions: ["notifications"] }, async (page) => {
    const desktop = await watchDesktop(page);
    await page.getByRole("button", { name: "Desktop notifications" }).click();
    await page.getByText("Desktop notifications are on, for the sessions of").waitFor();
    writeFileSync(setting("CLICKED_FILE"), "");

    const notification = await desktop.waitFor("Claude Code is waiting for permission");
    assert.equal(notification.body, "Bash: “touch case-asks”");
    const opened = await click(notification);
    assert.match(await opened.locator(":target").innerText(), /touch case-asks/);
    assert.equal(desktop.shown.length, 1);
  }));
