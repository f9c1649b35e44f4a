// Pictures of every page of a running `hooktrail demo`, in both themes and at phone width:
//   DASHBOARD_URL=… DASHBOARD_TOKEN=… node screenshots.js FOLDER
import { DESKTOP, PHONE, everyPage, signedIn } from "./browser.js";

const folder = process.argv[2];
await signedIn({}, async (page) => {
  for (const path of await everyPage(page)) {
    await page.goto(path);
    const name = path.split("?")[0].slice(1).replaceAll("/", "-") || "overview";
    for (const look of ["light", "dark", "phone"]) {
      await page.emulateMedia({ colorScheme: look === "dark" ? "dark" : "light" });
      await page.setViewportSize(look === "phone" ? PHONE : DESKTOP);
      await page.screenshot({ path: `${folder}/${name}-${look}.png` });
    }
  }
});
