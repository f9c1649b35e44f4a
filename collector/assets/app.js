// What script adds to pages that already work without it: local times, a theme, shortcuts, the
// live tail, and scans and counts that go on by themselves.
"use strict";

const root = document.documentElement;
root.classList.add("scripted");
root.dataset.theme = localStorage.getItem("theme") ?? "";

/** @type {Intl.DateTimeFormatOptions} */
const MINUTE = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
/** @type {Intl.DateTimeFormatOptions} */
const CLOCK = { ...MINUTE, second: "2-digit" };
/** @type {Intl.DateTimeFormatOptions} */
const DAY = { month: "short", day: "numeric" };
/** @type {Record<string, Intl.DateTimeFormat | undefined>} */
const FORMS = {
  time: new Intl.DateTimeFormat(undefined, { ...DAY, ...CLOCK }),
  clock: new Intl.DateTimeFormat(undefined, CLOCK),
  date: new Intl.DateTimeFormat(undefined, { ...DAY, year: "numeric" }),
  hour: new Intl.DateTimeFormat(undefined, { ...DAY, ...MINUTE }),
  minute: new Intl.DateTimeFormat(undefined, MINUTE),
};
const LIVE_PAUSE_MS = 2000;
const LIVE_PATIENCE_MS = 15000;
/** A scan stops by itself once the page has this many rows. */
const SCAN_ROWS = 50;

/** @param {ParentNode} within */
function showLocalTimes(within) {
  for (const time of within.querySelectorAll("[data-form]")) {
    const form = FORMS[time.getAttribute("data-form") ?? ""];
    const moment = time.getAttribute("datetime") ?? time.getAttribute("data-time");
    if (form && moment) time.textContent = form.format(new Date(moment));
  }
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme === system ? "" : root.dataset.theme);
}

/** @param {string} selector */
function all(selector) {
  return [...document.querySelectorAll(selector)].filter((it) => it instanceof HTMLElement);
}

/** @param {number} step */
function moveThroughRows(step) {
  const rows = all("[data-row]");
  const place = rows.findIndex((row) => row.closest("tr, li")?.contains(document.activeElement));
  rows[place < 0 ? 0 : place + step]?.focus();
}

/** @param {Node | null} kept */
function closeMenus(kept) {
  for (const menu of all(".menu[open]")) if (!menu.contains(kept)) menu.removeAttribute("open");
}

/** The `#results` of a list's page, if it answers with any.
 * @param {Response | null} response */
async function resultsOf(response) {
  const html = response?.ok ? await response.text().catch(() => "") : "";
  const results = new DOMParser().parseFromString(html, "text/html").getElementById("results");
  if (results) showLocalTimes(results);
  return results;
}

/** @param {string} address
 * @param {AbortSignal} [signal] */
function ask(address, signal) {
  return fetch(address, { redirect: "manual", signal }).catch(() => null);
}

/** @param {HTMLElement} fresh
 * @param {string[]} ids */
function takeOver(fresh, ids) {
  for (const id of ids) {
    const part = fresh.querySelector(`#${id}`);
    if (part) document.getElementById(id)?.replaceWith(part);
  }
}

/** Asks for this page again and again, so any collector can answer and each answer is authorised.
 * @param {HTMLElement} button */
async function followLive(button) {
  /** @type {(words: string, tone: string) => void} */
  const show = (words, tone) => {
    button.textContent = words;
    for (const each of ["good", "warn", "bad"]) button.classList.toggle(each, each === tone);
  };
  let isPaused = false;
  /** Whoever is selecting text or moving through the rows keeps them still.
   * @param {HTMLElement} shown */
  const pauseIfInUse = (shown) => {
    isPaused = shown.contains(document.activeElement) || getSelection()?.isCollapsed === false;
    button.title = isPaused ? "Follow again" : "Stop following";
    if (isPaused) show("Paused. Resume", "warn");
    return isPaused;
  };
  button.addEventListener("click", (event) => {
    if (!isPaused) return;
    event.preventDefault();
    getSelection()?.removeAllRanges();
    button.focus();
  });

  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, LIVE_PAUSE_MS));
    const shown = document.getElementById("results");
    if (!shown) return;
    if (pauseIfInUse(shown) || document.hidden) continue;

    const overdue = setTimeout(show, 2 * LIVE_PAUSE_MS, "Reconnecting…", "warn");
    const response = await ask(location.href, AbortSignal.timeout(LIVE_PATIENCE_MS));
    const fresh = await resultsOf(response);
    clearTimeout(overdue);
    if (response && !response.ok && response.status < 500) {
      show(response.type === "opaqueredirect" ? "Signed out" : "Stopped", "bad");
      return;
    }
    show(fresh ? "Live" : "Reconnecting…", fresh ? "good" : "warn");
    // They may have begun while the answer was on its way.
    if (!fresh || pauseIfInUse(shown)) continue;
    for (const row of fresh.querySelectorAll("tr[id]")) {
      row.classList.toggle("fresh", !document.getElementById(row.id));
    }
    shown.replaceWith(fresh);
  }
}

/** @type {AbortController | null} */
let scanning = null;

/** Follows a scan's "Continue" link, and keeps the rows that were found before. */
async function continueScan() {
  const { signal } = (scanning = new AbortController());
  for (let isFirst = true; ; isFirst = false) {
    const link = document.getElementById("scan");
    const rows = document.querySelector("#results tbody");
    const isFull = !isFirst && (rows?.children.length ?? 0) >= SCAN_ROWS;
    if (!(link instanceof HTMLAnchorElement) || isFull) break;

    const progress = link.parentElement?.querySelector("progress");
    link.textContent = "Stop";
    progress?.removeAttribute("hidden");
    const fresh = await resultsOf(await ask(link.href, signal));
    if (!fresh) {
      link.textContent = signal.aborted ? "Continue" : "That failed. Try again";
      progress?.setAttribute("hidden", "");
      break;
    }

    if (rows) {
      rows.append(...fresh.querySelectorAll("tbody > tr"));
      takeOver(fresh, ["count-line", "not-searched", "pager"]);
    } else {
      document.getElementById("results")?.replaceWith(fresh);
    }
  }
  scanning = null;
}

/** Fetches the counts that the page did not wait for.
 * @param {HTMLAnchorElement} link */
async function countAll(link) {
  link.textContent = "Counting…";
  const fresh = await resultsOf(await ask(link.href));
  if (fresh) takeOver(fresh, ["histogram", "count-line", "facets"]);
  else link.textContent = "Counting failed. Try again";
}

/** The text in the search box, if it has not been sent yet. */
function unsentSearch() {
  const box = document.querySelector(".search [name=q]");
  return box instanceof HTMLInputElement && box.value !== box.defaultValue ? box.value : null;
}

/** Makes a link to another time range carry what has been typed.
 * @param {HTMLAnchorElement} link */
function carrySearch(link) {
  const typed = unsentSearch();
  if (typed === null) return;
  const address = new URL(link.href);
  address.searchParams.set("q", typed);
  if (link.id !== "go-live") {
    address.searchParams.set("since", link.text === "All" ? "" : link.text);
    address.searchParams.set("until", "");
  }
  link.href = address.href;
}

let previousKey = "";
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeMenus(null);
  const typing = event.target instanceof Element && event.target.matches("input, select, textarea");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (previousKey === "g") {
    all("[data-key]").find((link) => link.dataset.key === event.key)?.click();
  } else if (event.key === "j" || event.key === "k") {
    moveThroughRows(event.key === "j" ? 1 : -1);
  } else if (event.key === "/" && all("[name=q]:not([type=hidden])").length > 0) {
    event.preventDefault();
    all("[name=q]:not([type=hidden])")[0].focus();
  }
  previousKey = event.key;
});

document.addEventListener("click", (event) => {
  closeMenus(event.target instanceof Node ? event.target : null);

  // The download is of the search on the page, so one that was only typed is sent first.
  const search = document.querySelector("form.search");
  const asksForFile = event.target instanceof Element && event.target.closest("[data-download]");
  if (asksForFile && search instanceof HTMLFormElement && unsentSearch() !== null) {
    event.preventDefault();
    search.requestSubmit();
  }

  const link = event.target instanceof Element ? event.target.closest("a") : null;
  if (link?.matches("#ranges a, #go-live")) carrySearch(link);
  if (link?.matches("#scan, #count-all")) event.preventDefault();
  if (link?.id === "count-all") void countAll(link);
  if (link?.id === "scan" && scanning) scanning.abort();
  else if (link?.id === "scan") void continueScan();
});

document.addEventListener("change", ({ target }) => {
  if (!(target instanceof HTMLInputElement) || !target.matches("[data-choose-all]")) return;
  for (const box of target.form?.querySelectorAll("input") ?? []) {
    if (box.type === "checkbox") box.checked = target.checked;
  }
});

document.addEventListener("submit", (event) => {
  const form = event.target instanceof HTMLElement ? event.target : null;
  const carried = form?.querySelector("[data-takes-search] [name=q]");
  if (carried instanceof HTMLInputElement) carried.value = unsentSearch() ?? carried.value;
});

document.addEventListener("DOMContentLoaded", () => {
  showLocalTimes(document);
  document.querySelector("[data-switch-theme]")?.addEventListener("click", switchTheme);
  const live = document.getElementById("live");
  if (live) void followLive(live);
  else if (document.getElementById("scan")) void continueScan();
  const counts = document.querySelector("#count-all[data-at-once]");
  if (counts instanceof HTMLAnchorElement) void countAll(counts);
});
