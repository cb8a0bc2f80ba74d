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

function clocks(it: Explorer): Promise<string[]> {
  return Promise.all(["Instant, in UTC", "Transaction number"].map((name) => it.field(name).inputValue()));
}

async function yearsOnAxis(it: Explorer): Promise<number[]> {
  return (await it.page.locator(".head .tick-labels text").allTextContents()).map(Number).filter(Boolean);
}

function hasAxisWithin(it: Explorer, from: number, to: number): Promise<void> {
  const isWithin = (shown: number[]): boolean => shown.length > 0 && shown.every((year) => from <= year && year <= to);
  return eventually(() => yearsOnAxis(it).then(isWithin), true);
}

async function typeUntilOffered(it: Explorer, text: string, option: string): Promise<void> {
  await it.page.keyboard.type(text);
  await it.page.getByRole("option", { name: option }).first().waitFor();
  // The list ignores keys while it is refreshed, and for a moment after it opens.
  await it.page.locator(".cm-tooltip-autocomplete:not(.cm-tooltip-autocomplete-disabled)").waitFor();
  await setTimeout(150);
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
  // They are sent together, since a pause on a busy machine would make a long press of it.
  await Promise.all([
    screen.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: [start] }),
    ...path.map((point) => screen.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints: [point] })),
    screen.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] }),
  ]);
}

const years = (count: number, first = 2001): number[] => Array.from({ length: count }, (_, n) => first + n);
const spring = (year: number): string => `from ${year}-03-01 to ${year}-06-01`;

async function answersForThePresent(it: Explorer): Promise<void> {
  await answer(it, "job(P, _)");
  await it.button("Now").click();
  await it.hasRows("bob | from 2021-03-01");
  const pressed = await instantShown(it);
  await setTimeout(1000);
  await answer(it, "job(P, acme)");
  const asked = await instantShown(it);
  assert.ok(asked >= pressed + 1000, `${asked - pressed} ms have passed`);

  await it.page.goBack();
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

  test("with Now pressed, rows come and go as time passes", async (t) => {
    const it = await open(t, [], {}, "#at=now");
    const turn = new Date(Date.now() + 2500).toISOString();
    await it.ask(`lease(old) to ${turn}. lease(new) from ${turn}. ?- lease(Which).`);
    await eventually(async () => (await it.rows()).map((row) => row.split(" | ")[0]), ["new"]);
  });

  test("the present is the server's, and one answer has one `now` however slowly it comes", async (t) => {
    const server = await during(t, serve(HISTORY));
    const { url } = await during(
      t,
      relay(server.url, ({ path }) => (path === "/api/query" ? setTimeout(200) : undefined)),
    );
    const it = await Explorer.open(t, browser, url);
    // A reload keeps the token only once the page has started.
    await it.button("Now").waitFor();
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

  test("a violation that was checked at one instant is not said never to hold", async (t) => {
    const script = "assert n(N) :- between(1, 5001, N). program p { constraint none warn :- n(N). }";
    const it = await open(t, [script], {}, "#view=violations&at=2020");
    await it.sees("only this instant was checked");
    await it.row("N = 1").click();
    assert.match(await region(it, "Chosen row").innerText(), /Binding\s+N = 1$/);
  });

  test("the keys reach every run and character of a row in a narrow window", async (t) => {
    const long = `${"x".repeat(600)}END`;
    const flicker = years(110).map((year) => `open(inn) ${spring(year)}.`);
    const it = await open(t, [...flicker, `note("${long}").`], PHONE);
    await answer(it, "open(Place)");
    await it.page.getByRole("grid").press("Enter");
    await it.page.getByText("In words").waitFor();
    await it.page.getByRole("tree").waitFor();
    await press(it, "PageDown");
    await eventually(() => it.page.locator(".inspector").evaluate(({ scrollTop }) => scrollTop > 0), true);
    await press(it, "Tab", "Tab", "Enter", "Tab", "Enter");
    await eventually(async () => (await runs(it)).length, 110);
    await press(it, "Escape");

    await answer(it, "note(Text)");
    await it.page.getByRole("grid").press("Enter");
    await it.page.getByRole("tree").getByRole("button", { name: "Show whole values" }).press("Enter");
    await it.hasProof(`note(${long})`);
    await it.button("Show whole values").press("Enter");
    await eventually(() => it.page.locator(".inspector dd").textContent(), long);
    assert.equal(await it.page.locator(".inspector").evaluate((each) => each.scrollWidth - each.clientWidth), 0);
  });

  test("a proof shows a rule's bindings, and all of an aggregate's", async (t) => {
    const script = "assert item(N) :- between(1, 30, N). program p { size(N) :- N = count : { item(_) }. }";
    const it = await open(t, [script], PHONE);
    await answer(it, "size(N)");
    await it.page.getByRole("grid").press("Enter");
    assert.match(await it.page.getByRole("treeitem").first().innerText(), /\(program p\)\s+with N = 30/);
    await it.button("Show more bindings").press("Enter");
    await it.sees("5 more");
    await it.page.getByRole("tree").press("End");
    await press(it, "Enter");
    await eventually(() => it.page.locator("[role=treeitem][aria-level='3']").count(), 30);
  });

  function openByTouch(t: TestContext): Promise<Explorer> {
    const scripts = years(12).map((year) => `open(inn) ${spring(year)}. open(inn${year}) ${spring(year)}.`);
    return open(t, scripts, { ...PHONE, hasTouch: browser === "chromium" }, "#goal=open(Place)");
  }

  test("a swipe on a history scrolls, and a tap or a sideways drag moves the clocks", async (t) => {
    const it = await openByTouch(t);
    await it.row("inn").click();
    await it.page.getByRole("tree").waitFor();
    const [history, inspector] = [it.page.getByRole("img", { name: "each run" }), it.page.locator(".inspector")];
    await swipe(browser, history, 0, 0);
    await eventually(async () => (await clocks(it))[1], "10");
    const [tapped = ""] = await clocks(it);
    await swipe(browser, history, 80, 0);
    await eventually(async () => ((await clocks(it))[0] ?? "") > tapped, true);

    await it.button("All time").click();
    await it.button("Latest").click();
    await it.sees("over all time, as of 12");
    await swipe(browser, history, 6, -150);
    assert.deepEqual(await clocks(it), ["", "12"]);
    assert.match(await history.evaluate((each) => getComputedStyle(each).touchAction), /pan-y/);
    if (browser === "chromium") await eventually(() => inspector.evaluate(({ scrollTop }) => scrollTop > 50), true);
  });

  test("a swipe over the axis or a slider leaves the clocks", async (t) => {
    const it = await openByTouch(t);
    const slider = it.page.getByRole("slider", { name: "Transaction" });
    await it.row("inn").waitFor();
    await swipe(browser, it.page.getByRole("columnheader", { name: "Valid time" }), 3, 90);
    await swipe(browser, slider, 3, -60);
    assert.deepEqual(await clocks(it), ["", "12"]);
    await swipe(browser, slider, -80, 0);
    await eventually(() => clocks(it), ["", "3"]);
  });

  async function openSenate(t: TestContext): Promise<Explorer> {
    const it = await open(t, ["term(ann, senate, wa). sen(ann). program p { senator(P) :- term(P, senate, _). }"]);
    await it.page.getByRole("button", { name: "senator(P)" }).waitFor();
    return it;
  }

  test("a completion replaces a whole name, and keeps its arguments", async (t) => {
    const it = await openSenate(t);
    await it.field("Goal").fill("senar(Who)");
    await press(it, "Home", ...Array<string>(4).fill("ArrowRight"));
    await typeUntilOffered(it, "t", "senator");
    await press(it, "Enter");
    await eventually(() => it.field("Goal").textContent(), "senator(Who)");

    for (const keys of [["Tab"], ["ArrowDown", "Enter"]]) {
      await it.field("Goal").fill("term(_, _, State), X = ");
      await typeUntilOffered(it, "S", "State");
      await press(it, ...keys);
      await eventually(() => it.field("Goal").textContent(), "term(_, _, State), X = State");
    }
  });

  test("Enter runs a goal that can be meant as it stands", async (t) => {
    const it = await openSenate(t);
    for (const [goal, offered, row] of [
      ["term(_, _, State) as S", "State", "wa | #1 | always"],
      ["term(_, Chamber, _), Chamber = senate ; term(_, Chamber, _), Chamber = sena", "senator", "senate | always"],
      ["term(P, _, _), P != sen", "senator", "ann | always"],
    ] as const) {
      await it.field("Goal").fill(goal.slice(0, -1));
      await typeUntilOffered(it, goal.slice(-1), offered);
      await press(it, "Enter");
      await eventually(() => it.state("goal"), goal);
      await it.hasRows(row);
      assert.equal(await it.page.getByRole("option").count(), 0);
    }
  });

  test("the chosen instant stays on the axis, which holds still under a drag", async (t) => {
    const it = await open(t, [...HISTORY, "reign(anne) from 1702-03-08 to 1714-08-01."]);
    const [cursor, slider] = [it.page.locator(".cursor-head"), it.page.getByRole("slider", { name: "Valid time" })];
    await answer(it, "job(P, C)");
    await it.enter("Instant, in UTC", "2021-06-01");
    await answer(it, "reign(Who)");
    await eventually(() => cursor.count(), 1);
    const wide = await yearsOnAxis(it);
    await it.drag(slider, 0.9, 0.095);
    await it.hasRows("anne | from 1702-03-08 to 1714-08-01");
    await it.drag(slider, undefined, 1);
    await it.page.mouse.up();
    assert.deepEqual(await yearsOnAxis(it), wide);

    await it.enter("Instant, in UTC", "1710");
    await hasAxisWithin(it, 1700, 1716);
    await it.button("Zoom in").click();
    await it.button("Now").click();
    await hasAxisWithin(it, 2020, 9999);
    assert.equal(await cursor.count(), 1);
  });

  test("beyond 100,000 rows the axis is fitted to those that are listed", async (t) => {
    const it = await open(t, [], {}, "#at=2015");
    const early = "n(X) from 1901-01-01 to 1905-01-01 :- between(1, 100000, X).";
    await answer(it, `${early} n(X) from 2011-01-01 to 2019-01-01 :- X = 100001. ?- n(X).`);
    await it.hasRows("100001 | from 2011-01-01 to 2019-01-01");
    await hasAxisWithin(it, 2010, 2020);
    await it.enter("Instant, in UTC", "1902");
    await hasAxisWithin(it, 1900, 1906);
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
