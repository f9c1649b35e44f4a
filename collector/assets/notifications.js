// Desktop notifications for the alerts about one's own sessions. The choice is kept in this browser.
// Of its tabs, the one that holds a lock asks the collector, so each alert is shown once.
"use strict";

// The block keeps these names apart from those of the page's other scripts.
{
  /** @typedef {{id: number, raised: string, title: string, text: string, url: string}} Alert */
  /** @typedef {{user: string | null, presumed: boolean, obstacle: string | null, latest: number, items: Alert[], more: number}} Feed */

  /** Its value is the id of the latest alert that was dealt with. Without it, notifications are off. */
  const SEEN = "notifications-after";
  /** It exists once the person knows that nothing can come, so that this is said only once. */
  const TOLD_OF_STOP = "notifications-stopped";
  const PATIENCE_MS = 15000;
  const TOAST_MS = 12000;

  const TICKER = document.currentScript?.dataset.ticker ?? "";
  const ICON = document.querySelector("link[rel=icon]")?.getAttribute("href") ?? undefined;
  const OFF = "Desktop notifications are off. Switch them on to hear of each alert about your own sessions, such as an agent that waits for you.";
  const NOT_THEM = "Notifications stay off. To get your own, add an account for yourself under Access, sign in with it, click your name and claim your machine.";
  const UNSUPPORTED = "This browser cannot show desktop notifications. A personal channel, such as ntfy, reaches a phone.";

  /** Why this browser will show none, if that is known. */
  const refusal = () => {
    if (!isSecureContext) {
      return "Browsers refuse notifications on a plain-HTTP address. Open the dashboard over HTTPS, or as localhost, for example through an SSH tunnel.";
    }
    if (!("Notification" in window) || !navigator.locks) return UNSUPPORTED;
    if (Notification.permission !== "denied") return null;
    return "This browser blocks notifications from Hooktrail. Allow them in the site's settings, beside the address bar, and switch them on again.";
  };

  const isOn = () => localStorage.getItem(SEEN) !== null && !refusal() && Notification.permission === "granted";

  /** Nothing, if the collector cannot be reached.
   * @param {string} after
   * @returns {Promise<Feed | null>} */
  const readFeed = async (after) => {
    try {
      const address = `/api/v1/notifications?after=${encodeURIComponent(after)}`;
      const response = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS) });
      if (response.status !== 401) return response.ok ? await response.json() : null;
      return { user: null, presumed: false, obstacle: "You are signed out. Sign in again to go on.", latest: Number(after), items: [], more: 0 };
    } catch {
      return null;
    }
  };

  /** A notification takes only plain text. The link opens a tab of its own, since leaving this page
   * would lose what is typed in it, and the links of its other notifications.
   * @param {string} title
   * @param {string} body
   * @param {string} path
   * @param {string} [tag] */
  const notify = (title, body, path, tag) => {
    const notification = new Notification(title, { body, tag, icon: ICON });
    notification.onclick = () => {
      notification.close();
      if (open(path, "_blank")) return;
      focus();
      location.assign(path);
    };
  };

  const showNews = async () => {
    const after = localStorage.getItem(SEEN);
    const feed = isOn() && after !== null ? await readFeed(after) : null;
    // They may have been switched off meanwhile.
    if (!feed || localStorage.getItem(SEEN) !== after) return;

    localStorage.setItem(SEEN, String(feed.latest));
    if (feed.more > 0) notify(`${feed.more} more about your sessions`, "The Alerts page has them all.", "/alerts", `more ${feed.latest}`);
    for (const alert of feed.items) notify(alert.title, alert.text, alert.url, `${alert.id} ${alert.raised}`);

    if (!feed.obstacle) {
      localStorage.removeItem(TOLD_OF_STOP);
    } else if (!localStorage.getItem(TOLD_OF_STOP)) {
      localStorage.setItem(TOLD_OF_STOP, "yes");
      notify("Hooktrail's notifications have stopped", feed.obstacle, "/alerts", "stopped");
    }
  };

  let isWatching = false;
  /** The lock passes to another tab when this one closes. Holding it also keeps the browser from
   * freezing the tab. */
  const watch = async () => {
    if (isWatching || !isOn()) return;
    isWatching = true;
    await navigator.locks.request("notifications", async () => {
      const ticker = new Worker(TICKER);
      try {
        while (isOn()) {
          await showNews();
          await new Promise((resolve) => {
            ticker.onmessage = resolve;
            // In case the worker could not be loaded.
            setTimeout(resolve, PATIENCE_MS);
          });
        }
      } finally {
        ticker.terminate();
        isWatching = false;
      }
    });
  };

  /** @param {Feed | null} feed */
  const standing = (feed) => {
    if (!feed) return "The collector does not answer, so no notification can come until it does.";
    if (feed.obstacle) return `No notification can come. ${feed.obstacle}`;
    const whose = feed.user === null ? "the first machine that enrols" : `the sessions of ${feed.user}`;
    return `Desktop notifications are on, for ${whose}. They come while a tab of Hooktrail is open.`;
  };

  /** @param {string} words */
  const toast = (words) => {
    document.querySelector(".toast")?.remove();
    const box = document.body.appendChild(document.createElement("p"));
    box.className = "toast notice info";
    box.role = "alert";
    box.textContent = words;
    setTimeout(() => box.remove(), TOAST_MS);
  };

  /** In the page's own place for it, if it has one.
   * @param {string} words */
  const say = (words) => {
    const place = document.querySelector("[data-notifications-state]");
    if (!place) return toast(words);
    place.ariaLive = "polite";
    place.textContent = words;
  };

  const showSwitches = () => {
    for (const button of document.querySelectorAll("[data-notifications-switch]")) {
      if (button.matches(".icon-button")) button.ariaPressed = String(isOn());
      else button.textContent = isOn() ? "Switch off notifications" : "Switch on notifications";
    }
    document.querySelector("[data-notifications-test]")?.toggleAttribute("hidden", !isOn());
  };

  /** Returns what to tell the person. */
  const switchOn = async () => {
    if (!refusal() && Notification.permission !== "granted") await Notification.requestPermission();
    const refused = refusal();
    if (refused) return refused;
    if (Notification.permission !== "granted") return "The browser's question was not answered with Allow, so notifications are still off.";
    // There, only a service worker may make a notification.
    if (/Android/.test(navigator.userAgent)) return UNSUPPORTED;

    const feed = await readFeed("");
    if (!feed || feed.obstacle) return standing(feed);
    if (feed.presumed && !confirm(`Are you ${feed.user}, whose machine was the first to enrol? You would be notified of their sessions.`)) return NOT_THEM;

    localStorage.setItem(SEEN, String(feed.latest));
    return standing(feed);
  };

  const toggle = async () => {
    if (isOn()) {
      localStorage.removeItem(SEEN);
      say(OFF);
    } else {
      say(await switchOn());
    }
    showSwitches();
    void watch();
  };

  const start = async () => {
    showSwitches();
    void watch();
    if (!document.querySelector("[data-notifications-state]")) return;
    say(refusal() ?? (isOn() ? standing(await readFeed("")) : OFF));
  };

  document.addEventListener("click", ({ target }) => {
    if (!(target instanceof Element)) return;
    if (target.closest("[data-notifications-switch]")) void toggle();
    if (target.closest("[data-notifications-test]")) {
      notify("A test from Hooktrail", "Desktop notifications work.", "/alerts");
      say("A test was handed to the browser. If you did not see it, the system is holding back the browser's notifications.");
    }
  });

  // Whoever signs out needs no notification of that.
  document.addEventListener("submit", ({ target }) => {
    if (target instanceof Element && target.matches("[action*=sign-out]")) localStorage.setItem(TOLD_OF_STOP, "yes");
  });

  // Another tab has switched them on or off.
  addEventListener("storage", ({ key, oldValue, newValue }) => {
    if (key === SEEN && (oldValue === null || newValue === null)) void start();
  });

  void start();
}
