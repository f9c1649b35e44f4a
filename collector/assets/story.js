// The collector dates a story by UTC's days. Its clock times are the viewer's, so its dates must be.
"use strict";

{
  const form = new Intl.DateTimeFormat(undefined, { weekday: "short", month: "short", day: "numeric", year: "numeric" });
  for (const day of document.querySelectorAll(".story .day")) day.remove();

  let shown = "";
  for (const time of document.querySelectorAll(".story :is(.step, .event) > time")) {
    const date = form.format(new Date(time.getAttribute("datetime") ?? ""));
    if (date === shown) continue;

    const day = document.createElement("li");
    day.className = "day";
    day.textContent = shown = date;
    time.parentElement?.before(day);
  }
}
