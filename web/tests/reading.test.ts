// What the page says of a store is what the store says, and all of it can be read.

import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { setTimeout } from "node:timers/promises";

import type { Locator } from "playwright-core";

import { type BrowserName, type Setup, inEachBrowser } from "./browsers.ts";
import { Explorer, HISTORY, eventually, everywhere } from "./explorer.ts";
import { during, serve } from "./hosts.ts";
import { relay } from "./relay.ts";

const PHONE: Setup = { viewport: { width: 390, height: 800 } };

function region(it: Explorer, name: string): Locator {
  return it.page.getByRole("region", { name });
}

function runs(it: Explorer): Promise<string[]> {
  return region(it, "History").locator("li").allTextContents();
}

function tally(it: Explorer): Promise<string> {
  return it.page.locator(".summary [role=status]").innerText();
}

async function press(it: Explorer, ...keys: string[]): Promise<void> {
  for (const key of keys) await it.page.keyboard.press(key);
}

/** Asks, and waits until the rows on show are this goal's. */
async function answer(it: Explorer, goal: string): Promise<void> {
  await it.ask(goal);
  await it.page.locator(".answer:not(.outdated) [role=grid][aria-busy=false]").waitFor();
}

/** The instant that the rows on show are said to hold at. */
async function instantShown(it: Explorer): Promise<number> {
  const [, date, clock] = / at (\S+) ([^,]+),/.exec(await tally(it)) ?? [];
  return Date.parse(`${date}T${clock}Z`);
}

/** Rests a finger on an element and moves it. Firefox's driver has no touch, so there the events are made up. */
async function swipe(browser: BrowserName, element: Locator, across: number, down: number): Promise<void> {
  const box = await element.boundingBox();
  assert.ok(box);
  const start = { x: box.x + box.width / 2, y: box.y + box.height * 0.8 };
  const steps = across || down ? 8 : 0;
  const path = Array.from({ length: steps }, (_, n) => ({
    x: start.x + (across * (n + 1)) / steps,
    y: start.y + (down * (n + 1)) / steps,
  }));
  if (browser === "firefox") {
    const send = (type: string, { x, y }: typeof start): Promise<void> =>
      element.dispatchEvent(type, { pointerType: "touch", isPrimary: true, pointerId: 7, clientX: x, clientY: y });
    await send("pointerdown", start);
    for (const point of path) await send("pointermove", point);
    return send("pointerup", path.at(-1) ?? start);
  }
  const screen = await element.page().context().newCDPSession(element.page());
  await screen.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: [start] });
  for (const point of path) await screen.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints: [point] });
  await screen.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
}

const years = (count: number, first = 2001): number[] => Array.from({ length: count }, (_, n) => first + n);
const spring = (year: number): string => `from ${year}-03-01 to ${year}-06-01`;

async function answersForThePresent(it: Explorer): Promise<void> {
  await answer(it, "job(P, _)");
  await it.button("Now").click();
  await it.hasRows("bob | from 2021-03-01");
  const soon = Date.now() + 1;
  await setTimeout(1500);
  await it.ask(`due(tax) from ${new Date(soon).toISOString()}. ?- due(What).`);
  await eventually(async () => (await it.rows()).map((row) => row.split(" | ")[0]), ["tax"]);

  const asked = await instantShown(it);
  await it.page.goBack();
  await it.hasRows("bob | from 2021-03-01");
  await eventually(async () => (await instantShown(it)) > asked, true);
}

async function explainsARowThatDependsOnNow(it: Explorer): Promise<void> {
  const goal = "job(P, _) from _Start, Tenure = now - _Start";
  const holds = async (): Promise<void> => {
    await it.hasProof(goal, "  job(P, _) from _Start", "    job(bob, acme)", "  Tenure = now - _Start");
    assert.deepEqual(await runs(it), ["1–4 from 2021-03-01"]);
  };
  await answer(it, goal);
  await it.row("bob").click();
  await eventually(() => runs(it), ["1–4 from 2021-03-01"]);
  await holds();
  await it.page.reload();
  await holds();

  // As of a transaction `now` is that one's instant.
  await it.enter("Transaction number", "2");
  await it.sees("as of transaction 2");
  await it.row("bob").click();
  await it.page.getByRole("row", { selected: true }).waitFor();
  await holds();
}

everywhere((open) => {
  test("a row whose values depend on `now` has its history and proof", async (t) => {
    await explainsARowThatDependsOnNow(await open(t, HISTORY));
  });
});

inEachBrowser((browser) => {
  async function open(t: TestContext, scripts: string[], setup?: Setup, fragment = ""): Promise<Explorer> {
    const { url } = await during(t, serve(scripts));
    return Explorer.open(t, browser, url + fragment, setup);
  }

  test("with Now pressed, each new goal is answered for the present", async (t) => {
    await answersForThePresent(await open(t, HISTORY));
  });

  test("the present is the server's, and one answer has one `now` however slowly it comes", async (t) => {
    const server = await during(t, serve(HISTORY));
    const { url } = await during(
      t,
      relay(server.url, ({ path }) => (path === "/api/query" ? setTimeout(200) : undefined)),
    );
    const it = await Explorer.open(t, browser, url);
    await it.page.addInitScript("{ const now = Date.now; Date.now = () => now() + 1e10; }");
    await it.page.reload();
    await it.button("Now").click();
    await answer(it, "between(1, 600, N), T = epoch_ms(now)");
    const instant = await instantShown(it);
    assert.ok(Math.abs(instant - Date.now()) < 1e6);
    assert.equal((await it.rows())[0], `1 | ${instant} | always`);
  });

  test("validity is written whole, and runs that differ say how", async (t) => {
    const fact = years(7).map((year) => `open(inn) ${spring(year)}.`);
    const many = "assert open(mill) from time(N * 1000) to time(N * 1000 + 500) :- between(1, 150, N).";
    const it = await open(t, [fact.join(" "), `retract open(inn) ${spring(2006)}.`, many]);
    const [before, after] = [years(7), years(7).toSpliced(5, 1)].map((each) => each.map(spring).join(", "));
    await answer(it, "open(inn)");
    await it.hasRows(`${after}`);
    await it.page.getByRole("grid").press("Enter");
    await eventually(() => runs(it), [`1 ${before}`, `2–3 ${after} Lost: ${spring(2006)}`]);

    await answer(it, "open(mill)");
    await it.page.getByRole("grid").press("Enter");
    await it.page.getByText("In words").press("Enter");
    await region(it, "History").getByRole("button", { name: "Show all 150 intervals" }).press("Enter");
    await eventually(async () => (await runs(it)).at(-1)?.match(/from /g)?.length, 150);

    await it.button("Log").click();
    await it.enter("Transaction number", "2");
    await it.row("open(inn)").waitFor();
    await eventually(async () => (await it.rows()).length, 1);
    await it.page.getByRole("grid").press("Enter");
    assert.match(await region(it, "Chosen row").innerText(), /Valid\s+never\s+Before\s+from 2006-03-01 to 2006-06-01/);
  });

  test("the keys reach every run, binding and character of a row in a narrow window", async (t) => {
    const long = `${"x".repeat(600)}END`;
    const flicker = years(110).map((year) => `open(inn) ${spring(year)}.`);
    const rules = "program p { size(N) :- N = count : { item(_) }. }";
    const it = await open(t, [...flicker, `assert item(N) :- between(1, 30, N). note("${long}"). ${rules}`], PHONE);
    await answer(it, "open(Place)");
    await it.page.getByRole("grid").press("Enter");
    await it.page.getByText("In words").waitFor();
    await it.page.getByRole("tree").waitFor();
    await press(it, "PageDown");
    await eventually(() => it.page.locator(".inspector").evaluate(({ scrollTop }) => scrollTop > 0), true);
    await press(it, "Tab", "Tab", "Enter", "Tab", "Enter");
    await eventually(async () => (await runs(it)).length, 110);
    await press(it, "Escape");

    await answer(it, "size(N)");
    await it.page.getByRole("grid").press("Enter");
    await it.page.getByRole("tree").waitFor();
    assert.match(await it.page.getByRole("treeitem").first().innerText(), /\(program p\)\s+with N = 30/);
    await it.button("Show more bindings").press("Enter");
    await it.sees("5 more");
    await it.page.getByRole("tree").press("End");
    await press(it, "Enter", "End");
    await eventually(() => it.page.locator("[role=treeitem][aria-level='3']").count(), 30);
    await press(it, "Escape");

    await answer(it, "note(Text)");
    await it.page.getByRole("grid").press("Enter");
    await it.page.getByRole("tree").getByRole("button", { name: "Show whole values" }).press("Enter");
    await it.hasProof(`note(${long})`);
    await it.button("Show whole values").press("Enter");
    await eventually(() => it.page.locator(".inspector dd").textContent(), long);
    assert.equal(await it.page.locator(".inspector").evaluate((each) => each.scrollWidth - each.clientWidth), 0);
  });

  test("a swipe scrolls and leaves the clocks, which a tap or a sideways drag moves", async (t) => {
    const scripts = years(12).map((year) => `open(inn) ${spring(year)}. open(inn${year}) ${spring(year)}.`);
    const it = await open(t, scripts, { ...PHONE, hasTouch: browser === "chromium" }, "#goal=open(Place)");
    const clocks = (): Promise<string[]> =>
      Promise.all(["Instant, in UTC", "Transaction number"].map((name) => it.field(name).inputValue()));
    await it.row("inn").waitFor();
    await swipe(browser, it.page.getByRole("columnheader", { name: "Valid time" }), 3, 90);
    await swipe(browser, it.page.getByRole("slider", { name: "Transaction" }), 3, -60);
    assert.deepEqual(await clocks(), ["", "12"]);
    await swipe(browser, it.page.getByRole("slider", { name: "Transaction" }), -80, 0);
    await eventually(clocks, ["", "3"]);
    await it.button("Latest").click();
    await it.sees("as of transaction 12");

    await it.row("inn").click();
    await it.page.getByRole("tree").waitFor();
    const [history, inspector] = [it.page.getByRole("img", { name: "each run" }), it.page.locator(".inspector")];
    await swipe(browser, history, 0, 0);
    await eventually(async () => (await clocks())[1], "10");
    const [tapped] = await clocks();
    await swipe(browser, history, 80, 0);
    await eventually(async () => ((await clocks())[0] ?? "") > (tapped ?? ""), true);

    await it.button("All time").click();
    await it.button("Latest").click();
    await it.sees("over all time, as of 12");
    await swipe(browser, history, 6, -150);
    assert.deepEqual(await clocks(), ["", "12"]);
    assert.match(await history.evaluate((each) => getComputedStyle(each).touchAction), /pan-y/);
    if (browser === "chromium") await eventually(() => inspector.evaluate(({ scrollTop }) => scrollTop > 50), true);
  });

  test("a completion replaces a whole name, and Enter runs what can be meant as it stands", async (t) => {
    const it = await open(t, ["term(ann, senate, wa). sen(ann). program p { senator(P) :- term(P, senate, _). }"]);
    const goal = (): Promise<string | null> => it.field("Goal").textContent();
    async function type(text: string, offered: string): Promise<void> {
      await it.page.keyboard.type(text);
      await it.page.getByRole("option", { name: offered }).first().waitFor();
      // The list ignores keys while it is refreshed, and for a moment after it opens.
      await it.page.locator(".cm-tooltip-autocomplete:not(.cm-tooltip-autocomplete-disabled)").waitFor();
      await setTimeout(150);
    }
    await it.page.getByRole("button", { name: "senator(P)" }).waitFor();

    await it.field("Goal").fill("senar(P)");
    await press(it, "Home", ...Array<string>(4).fill("ArrowRight"));
    await type("t", "senator");
    await press(it, "Enter");
    await eventually(goal, "senator(P)");

    for (const [text, offered, row] of [
      ["term(_, _, State) as S", "State", "wa | #1 | always"],
      ["term(_, Chamber, _), Chamber = senat", "senator", undefined],
      ["term(P, _, _), X = inf, X > now, P != sen", "senator", "ann | inf | always"],
    ] as const) {
      await it.field("Goal").fill(text.slice(0, -1));
      await type(text.slice(-1), offered);
      await press(it, "Enter");
      await eventually(() => it.state("goal"), text);
      if (row) await it.hasRows(row);
      assert.equal(await it.page.getByRole("option").count(), 0);
    }

    for (const keys of [["Tab"], ["ArrowDown", "Enter"]]) {
      await it.field("Goal").fill("term(_, _, State), X = ");
      await type("S", "State");
      await press(it, ...keys);
      await eventually(goal, "term(_, _, State), X = State");
    }
  });

  test("the timeline shows the rows that are listed, and the chosen instant", async (t) => {
    const it = await open(t, [...HISTORY, "reign(anne) from 1702-03-08 to 1714-08-01."]);
    const ticks = async (): Promise<number[]> =>
      (await it.page.locator(".head .tick-labels text").allTextContents()).map(Number).filter(Boolean);
    const isWithin = async (from: number, to: number): Promise<boolean> => {
      const shown = await ticks();
      return shown.length > 0 && shown.every((year) => from <= year && year <= to);
    };
    const cursor = it.page.locator(".cursor-head");

    await answer(it, "job(P, C)");
    await it.enter("Instant, in UTC", "2021-06-01");
    await answer(it, "reign(Who)");
    await eventually(() => cursor.count(), 1);
    const wide = await ticks();
    await it.drag(it.page.getByRole("slider", { name: "Valid time" }), 0.9, 0.095);
    await it.hasRows("anne | from 1702-03-08 to 1714-08-01");
    await it.drag(it.page.getByRole("slider", { name: "Valid time" }), undefined, 1);
    await it.page.mouse.up();
    assert.deepEqual(await ticks(), wide);
    await it.enter("Instant, in UTC", "1710");
    await eventually(() => isWithin(1700, 1716), true);
    await it.button("Zoom in").click();
    await it.button("Now").click();
    await eventually(() => isWithin(2020, 9999), true);
    assert.equal(await cursor.count(), 1);

    await it.enter("Instant, in UTC", "2015");
    const early = "n(X) from 1901-01-01 to 1905-01-01 :- between(1, 100000, X).";
    await answer(it, `${early} n(X) from 2011-01-01 to 2019-01-01 :- X = 100001. ?- n(X).`);
    await it.hasRows("100001 | from 2011-01-01 to 2019-01-01");
    await eventually(() => isWithin(2010, 2020), true);
    await it.enter("Instant, in UTC", "1902");
    await eventually(() => isWithin(1900, 1906), true);
  });

  test("no value is cut while there is room for it", async (t) => {
    const [wide, hash] = ["WWMM-WWMM-WWMM-WWMM", "0123456789ABCDEF".repeat(4)];
    const odd = `id(501, "${wide}${wide}").`;
    const it = await open(t, [`assert id(N, "${wide}") :- between(1, 1000, N), N != 501. ${odd} hash("${hash}").`]);
    const cut = (): Promise<(string | null)[]> =>
      it.page
        .locator("[role=grid] .cell")
        .evaluateAll((cells) => cells.flatMap((cell) => (cell.scrollWidth > cell.clientWidth ? cell.textContent : [])));
    await answer(it, "hash(WWWWWWWWWWWW), X = node(a)");
    assert.deepEqual(await cut(), []);
    await answer(it, "id(N, Id)");
    assert.deepEqual(await cut(), []);
    await it.page.getByRole("grid").evaluate((grid) => grid.scrollTo({ top: grid.scrollHeight / 2 - 200 }));
    await it.row(wide + wide).waitFor();
    assert.deepEqual(await cut(), []);
  });

  test("a store is called empty only if it is", async (t) => {
    const server = await during(t, serve(HISTORY));
    let release = (): void => {};
    const held = new Promise<void>((resolve) => (release = resolve));
    const { url } = await during(
      t,
      relay(server.url, ({ path }) => (path === "/api/schema" ? held : undefined)),
    );
    const it = await Explorer.open(t, browser, `${url}#tx=99`);
    const claims = it.page.getByText("nothing in this store");
    await it.sees("Every fact has two clocks");
    assert.equal(await claims.count(), 0);
    release();
    await it.page.getByRole("alert").filter({ hasText: "no transaction 99 yet; the latest is 4" }).waitFor();
    assert.equal(await claims.count(), 0);
    await it.enter("Transaction number", "0");
    await it.sees("There are no relations as of transaction 0");
    await it.button("Go to the latest").click();
    await it.sees("Start with a goal");
  });

  test("the inspector's errors quote what the reader wrote, where it stands", async (t) => {
    const it = await open(t, ["n(0).", "retract n(0). n(2)."]);
    const body = "n(_N),  X = 4 / _N";
    await answer(it, `?- ${body}.\nspare(1).`);
    await it.row("2").click();
    const alert = region(it, "History").getByRole("alert");
    assert.match(await alert.innerText(), /line 1, column 12\b/);
    assert.match((await alert.textContent()) ?? "", /\(in n\(_N\), +X = 4 \/ _N\.?\)/);

    await answer(it, "between(1, 3, X)");
    await it.row("2").click();
    await it.hasProof("between(1, 3, X)", "  between(1, 3, X)");

    await it.page.goto(`${it.page.url().split("#")[0]}#goal=sys_tx(Tx, Time)&row=[1,2]`);
    await it.page.getByRole("alert").filter({ hasText: "Time has the wrong type" }).first().waitFor();
    assert.doesNotMatch(await it.page.locator(".inspector").innerText(), /\$v|explorer__/);
  });
});
