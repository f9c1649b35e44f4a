// Watches the notifications that Chromium shows for any tab of a browser.
import { setTimeout as sleep } from "node:timers/promises";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {{title: string, body: string, page: Page}} Shown */

/** The pages still use the browser's own `Notification`, and one counts only once that has shown it.
 * @param {Page} first */
export async function watchDesktop(first) {
  /** @type {Shown[]} */
  const shown = [];
  await first.context().exposeBinding("noteShown", ({ page }, title, body) => shown.push({ title, body, page }));
  await first.context().addInitScript(`
    window.Notification &&= class extends Notification {
      constructor(...given) {
        super(...given);
        window.latestNotification = this;
        this.addEventListener("show", () => noteShown(this.title, this.body));
      }
    };
  `);
  await first.reload();

  /** @param {string} words */
  const waitFor = async (words) => {
    for (let tries = 0; tries < 1500; tries++) {
      const found = shown.find(({ title, body }) => `${title} ${body}`.includes(words));
      if (found) return found;
      await sleep(100);
    }
    throw new Error(`no notification said ${words}`);
  };
  return { shown, waitFor };
}

/** Nothing can click on the desktop, so the event is sent to the notification.
 * @param {Shown} notification */
export async function click({ page }) {
  const opened = page.context().waitForEvent("page");
  await page.evaluate("latestNotification.dispatchEvent(new Event('click'))");
  return opened;
}
