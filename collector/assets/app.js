// What script adds to pages that already work without it: local times, a theme and shortcuts.
"use strict";

const root = document.documentElement;
root.classList.add("scripted");
root.dataset.theme = localStorage.getItem("theme") ?? "";

/** @type {Intl.DateTimeFormatOptions} */
const CLOCK = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
/** @type {Intl.DateTimeFormatOptions} */
const DAY = { month: "short", day: "numeric" };
/** @type {Record<string, Intl.DateTimeFormat | undefined>} */
const FORMS = {
  time: new Intl.DateTimeFormat(undefined, { ...DAY, ...CLOCK }),
  clock: new Intl.DateTimeFormat(undefined, CLOCK),
  date: new Intl.DateTimeFormat(undefined, { ...DAY, year: "numeric" }),
};

/** @param {ParentNode} within */
function showLocalTimes(within) {
  for (const time of within.querySelectorAll("time")) {
    const form = FORMS[time.dataset.form ?? ""];
    if (form) time.textContent = form.format(new Date(time.dateTime));
  }
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme === system ? "" : root.dataset.theme);
}

document.addEventListener("submit", (event) => {
  const question = event.target instanceof HTMLElement && event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("DOMContentLoaded", () => {
  showLocalTimes(document);
  document.querySelector("[data-switch-theme]")?.addEventListener("click", switchTheme);
});
