// Takes docs/explorer.png from the built playground.

import { launch } from "../tests/browsers.ts";
import { hostPlayground } from "../tests/hosts.ts";

const [browser, playground] = [await launch("chromium"), await hostPlayground()];
const page = await browser.newPage({ viewport: { width: 1280, height: 640 }, deviceScaleFactor: 1.25 });
const place = {
  store: "org-chart",
  goal: "reports(Person, Boss)",
  at: "2022-12-01",
  others: "kept",
  row: '["dan","bob"]',
};
await page.goto(`${playground.url}#${new URLSearchParams(place)}`);
await page.getByRole("tree").waitFor();
await page.getByRole("button", { name: /^team \d+ B/ }).waitFor();
await page.screenshot({ path: "../docs/explorer.png" });
await Promise.all([browser.close(), playground.stop()]);
