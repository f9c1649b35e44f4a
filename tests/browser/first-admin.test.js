// Against a new collector, signed in with its first token. bo enrolled first, and then ana.
import assert from "node:assert/strict";
import { test } from "node:test";
import { signedIn } from "./browser.js";

test("the first machine's alerts come only to somebody who says that it is theirs", () =>
  signedIn({ permissions: ["notifications"] }, async (first) => {
    // The first tab takes any dialog for a fault.
    const page = await first.context().newPage();
    await page.goto("/alerts");
    const switchOn = page.getByRole("button", { name: "Switch on notifications" });

    let question = "";
    page.once("dialog", (dialog) => {
      question = dialog.message();
      void dialog.dismiss();
    });
    await switchOn.click();
    await page.getByText("Notifications stay off").waitFor();
    assert.match(question, /^Are you bo,/);

    page.once("dialog", (dialog) => void dialog.accept());
    await switchOn.click();
    await page.getByText("are on, for the sessions of bo").waitFor();
  }));
