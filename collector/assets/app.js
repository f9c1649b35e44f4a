// What script adds to pages that already work without it: local times, a theme, shortcuts and
// the live tail.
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

/** Asks for this page again and again, so any collector can answer and each answer is authorised.
 * @param {HTMLElement} button */
async function followLive(button) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, LIVE_PAUSE_MS));
    const shown = document.getElementById("results");
    if (!shown) return;
    // Whoever is selecting text or moving through the rows keeps them still.
    const inUse = shown.contains(document.activeElement) || getSelection()?.isCollapsed === false;
    if (document.hidden || inUse) continue;
    const response = await fetch(location.href, { redirect: "manual" }).catch(() => null);
    if (response && !response.ok && response.status < 500) {
      button.textContent = response.type === "opaqueredirect" ? "Signed out" : "Stopped";
      button.classList.replace("good", "bad");
      return;
    }
    const html = response?.ok ? await response.text().catch(() => "") : "";
    const fresh = new DOMParser().parseFromString(html, "text/html").getElementById("results");
    button.textContent = fresh ? "Live" : "Reconnecting…";
    if (!fresh) continue;
    for (const row of fresh.querySelectorAll("tr[id]")) {
      row.classList.toggle("fresh", !document.getElementById(row.id));
    }
    showLocalTimes(fresh);
    shown.replaceWith(fresh);
  }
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
});

document.addEventListener("submit", (event) => {
  const question = event.target instanceof HTMLElement && event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("DOMContentLoaded", () => {
  showLocalTimes(document);
  document.querySelector("[data-switch-theme]")?.addEventListener("click", switchTheme);
  const live = document.getElementById("live");
  if (live) void followLive(live);
});
