// Prints how long frames take while an answer of 100,000 rows is scrolled, zoomed and moved through valid time.

import { launch } from "../tests/browsers.ts";
import { hostPlayground } from "../tests/hosts.ts";

const FRAMES = 300;
const GOAL = `shift(concat("p", string(N)), N mod 977) from time(S) to time(S + 86400000 * (30 + N mod 900)) :-
  between(1, 100000, N), S = 86400000 * (18000 + N * 7919 mod 2000).
?- shift(Person, Desk).`;

/** Each is run in the page before frame `n`. */
const MOVES = {
  "nothing moves": "",
  "scroll, 3 rows a frame": "grid.scrollTop = n * 90",
  "scroll, all rows new each frame": "grid.scrollTop = n * 9000",
  zoom: `grid.querySelector(".axis").dispatchEvent(new WheelEvent("wheel", { deltaY: n % 100 < 50 ? -8 : 8, clientX: 900 }))`,
  "drag valid time": `slider.value = +slider.min + (slider.max - slider.min) * n / ${FRAMES}; slider.dispatchEvent(new Event("input"))`,
};

const framesOf = (move: string): string => `(async () => {
  const [grid, slider, times] = [document.querySelector("[role=grid]"), document.querySelector("[type=range]"), []];
  grid.scrollTop = 0;
  for (let n = 0; n <= ${FRAMES}; n++) { times.push(await new Promise(requestAnimationFrame)); ${move} }
  return times.slice(1).map((time, n) => time - times[n]).sort((a, b) => a - b);
})()`;

const [browser, playground] = [await launch("chromium"), await hostPlayground()];
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
await page.goto(`${playground.url}#${new URLSearchParams({ store: "own", goal: GOAL })}`);
await page.getByText("100,000 rows").waitFor();
await page.locator("[role=grid][aria-busy=false]").waitFor();
console.log("| Move | Median | 95th percentile | Worst |\n| --- | --- | --- | --- |");
for (const [name, move] of Object.entries(MOVES)) {
  const times = await page.evaluate<number[]>(framesOf(move));
  const figures = [0.5, 0.95, 1].map((part) => `${times[Math.ceil(part * FRAMES) - 1]?.toFixed(1)} ms`);
  console.log(`| ${name} | ${figures.join(" | ")} |`);
}
await Promise.all([browser.close(), playground.stop()]);
