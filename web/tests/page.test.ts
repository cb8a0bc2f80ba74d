// What the page does wherever it runs.

import assert from "node:assert/strict";
import { test } from "node:test";

import { type Explorer, HISTORY, eventually, everywhere } from "./explorer.ts";

const ALICE = "alice | acme | from 2020-01-01 to 2022-06-01";
const BOB = "bob | acme | from 2021-03-01";
const CAROL = "carol | globex | from 2023-01-01 to 2024-01-01";

async function followsBothClocks(it: Explorer): Promise<void> {
  await it.ask("job(P, C)");
  await it.hasRows(ALICE, BOB, CAROL);

  const valid = it.page.getByRole("slider", { name: "Valid time" });
  await it.drag(valid, 0.5, 0);
  await it.sees("Nothing holds at this instant");
  await it.drag(valid, undefined, 0.14);
  await it.hasRows(ALICE);
  await it.drag(valid, undefined, 1);
  await it.hasRows(BOB);
  await it.page.mouse.up();

  await it.enter("Instant, in UTC", "2022-05-31 23:59:59.999");
  await it.hasRows(ALICE, BOB);
  await it.button("Next change in the answer").click();
  await it.hasRows(BOB);
  await it.sees("1 of 3 rows at 2022-06-01, as of transaction 4");

  const transaction = it.page.getByRole("slider", { name: "Transaction" });
  await it.drag(transaction, 0.99, 0.5);
  await it.hasRows("alice | acme | from 2020-01-01", BOB);
  await it.drag(transaction, undefined, 0);
  await it.hasRows();
  await it.page.mouse.up();

  await it.button("Latest").click();
  await it.ask("job(P, _) from _Start, _Years = 1 / (year(_Start) - 2020)");
  await it.hasRows("bob | ");
  await it.sees("No bars: the goal fails over all time");

  await it.enter("Transaction number", "1");
  await it.ask("idle(P)");
  await it.button("Use the latest rules").click();
  await it.enter("Transaction number", "3");
  await it.hasRows("alice | from 2022-06-01");
}

async function explainsARow(it: Explorer): Promise<void> {
  await it.ask("colleague(A, B)");
  await it.row("alice").click();
  await it.hasProof("colleague(alice, bob)", "  job(alice, acme)", "  job(bob, acme)", "  A != B");
  const runs = it.page.getByRole("region", { name: "History" }).locator("li");
  await eventually(() => runs.allTextContents(), ["1 never", "2 from 2021-03-01", "3–4 from 2021-03-01 to 2022-06-01"]);

  await it.drag(it.page.getByRole("img", { name: "validity in each run" }), 0.5, 0.99);
  await it.page.mouse.up();
  await it.sees("as of transaction 2");
  await it.button("Latest").click();
  await it.sees("Why it does not hold");
  await it.sees("fails at job(A, C)");

  await it.button("All time").click();
  await it.ask("staff(C) :- job(_, C). % local.\n?- staff(C), N = count : { job(_, C) }, N > 1.");
  await it.row("acme").click();
  await it.sees("over 2 bindings");
}

async function showsValuesAsText(it: Explorer): Promise<void> {
  const markup = `<img src=x onerror="document.title='run'"><b>bold</b>"), job(X, Y`;
  await it.commit(
    `relation note(text, n). note(${JSON.stringify(markup)}, 9007199254740993). note("4\\u202e2", 1e21).`,
  );
  await it.ask("note(Text, N)");
  await it.hasRows('"4\\u202e2" | 1e+21 | always', `${markup} | 9007199254740993 | always`);
  await it.row("onerror").click();
  await it.hasProof(`note(${JSON.stringify(markup)}, 9007199254740993)`);
  await it.page.reload();
  await it.hasProof(`note(${JSON.stringify(markup)}, 9007199254740993)`);
  await it.row("1e+21").click();
  await it.hasProof('note("4\\u202e2", 1e+21)');
  await it.button("Log").click();
  await it.row("onerror").waitFor();
  assert.equal(await it.page.locator("img[src=x]").count(), 0);
  assert.equal(await it.page.title(), "whilom");
}

async function keepsItsStateInTheUrl(it: Explorer): Promise<void> {
  await it.ask("job(P, C)");
  await it.enter("Transaction number", "2");
  await it.enter("Instant, in UTC", "2021");
  await it.row("alice").click();
  await it.button("Zoom in").click();
  await eventually(() => it.state("from") !== null, true);
  assert.deepEqual(
    ["goal", "tx", "at", "row"].map((name) => it.state(name)),
    ["job(P, C)", "2", "2021-01-01", '["alice","acme"]'],
  );

  await it.page.reload();
  await it.hasRows("alice | acme | from 2020-01-01");
  await it.hasProof("job(alice, acme)");
  assert.equal(await it.field("Goal").textContent(), "job(P, C)");
  for (let steps = 0; steps < 4; steps++) await it.page.goBack();
  await it.hasRows(ALICE, BOB, CAROL);
  await it.page.goForward();
  await it.hasRows("alice | acme | from 2020-01-01", BOB);

  const store = it.state("store") ?? "";
  await it.page.goto(
    `${it.page.url().split("#")[0]}#store=${store}&goal=retract job(_, _) from -inf.&row=[null&at=2021-02-30`,
  );
  await it.page.getByRole("alert").waitFor();
  await it.ask("job(P, C)");
  await it.hasRows(ALICE, BOB, CAROL);
}

async function worksFromTheKeyboard(it: Explorer): Promise<void> {
  const press = async (...keys: string[]): Promise<void> => {
    for (const key of keys) await it.page.keyboard.press(key);
  };
  await it.button("Rules").press("/");
  await it.field("Goal").waitFor();
  await it.page.keyboard.type("colleg(A, B)");
  await eventually(
    () =>
      it.page
        .locator(".cm-lintRange-error")
        .allTextContents()
        .then((parts) => parts.join("")),
    "colleg(A, B)",
  );
  await it.sees("Nothing declares, defines or has stored colleg");

  await it.ask("job(P, _), X = length(P) / 0");
  await eventually(() => it.page.locator(".cm-lintRange-error").count(), 1);

  await press("/", "j", "o");
  await it.page.getByRole("option", { name: "job(Person, Company)" }).waitFor();
  // The list ignores keys for a moment after it opens.
  await it.page.waitForTimeout(150);
  await press("Enter", "Enter");
  await it.hasRows(ALICE, BOB, CAROL);
  assert.equal(await it.page.locator(".cm-line .code-variable").first().textContent(), "Person");

  await it.button("Fit the timeline").focus();
  await press("Tab", "End", "ArrowUp", "Enter");
  await it.hasProof("job(bob, acme)");
  await press("+", "ArrowRight");
  await eventually(() => it.state("from") !== null, true);
  await press("0", "Tab", "Escape");
  await it.hasProof();
  assert.equal(it.state("from"), null);

  await it.page.getByRole("slider", { name: "Transaction" }).press("ArrowLeft");
  await it.hasRows(ALICE, BOB);
  await it.page.getByRole("slider", { name: "Valid time" }).press("Home");
  await it.hasRows();

  await it.button("All time").press("Enter");
  await it.ask("idle(P)");
  await it.hasRows("alice | from 2022-06-01");
  await it.page.getByRole("grid").press("Enter");
  await it.hasProof("idle(alice)", "  past job(P, _)", "    job(alice, acme)", "  not job(P, _)");
  await it.page.getByRole("tree").focus();
  await press("ArrowDown", "ArrowLeft");
  await it.hasProof("idle(alice)", "  past job(P, _)", "  not job(P, _)");
}

async function showsTheStore(it: Explorer): Promise<void> {
  const relations = it.page.getByRole("complementary", { name: "Relations" }).locator("li");
  await eventually(() => relations.allTextContents(), ["job3person, company", "colleague2A, B", "idle2P"]);
  await it.button("Violations").click();
  await it.hasRows("warn | busy | P = alice | from 2022-06-01", "warn | busy | P = carol | from 2024-01-01");
  await it.button("Log").click();
  await it.page.getByRole("listbox").press("ArrowDown");
  await it.hasRows("changed | #1 | job(alice, acme) | from 2020-01-01 to 2022-06-01; before, from 2020-01-01");
  await it.page.getByRole("listbox").getByRole("option").nth(2).click();
  await it.sees("Program org defined");
  await it.button("Rules").click();
  await it.page.getByRole("link", { name: "idle, derived, reads job, not job" }).click();
  await it.sees("As of transaction 2, this goal holds at no time");

  await it.button("Latest").click();
  await it.button("Write").click();
  await it.retype("Script", "job(bob, globex) from 2024-01-01.");
  await it.button("Commit").click();
  await it.page.getByRole("alert").filter({ hasText: "one_job" }).waitFor();
  await it.retype("Script", "job(dan, acme). ?- colleague(dan, Who).");
  await it.button("Dry run").click();
  await it.sees("Answer: 2 rows");
  await it.ask("job(P, C)");
  await it.hasRows(ALICE, BOB, CAROL);
}

async function findsFacts(it: Explorer): Promise<void> {
  const facts = async (): Promise<string[]> => (await it.rows()).map((row) => row.replace(/ \| \d+\.\d\d /, " "));
  await it.ask("job(alcie, C)");
  await it.sees('did you mean "alice"?');

  await it.goTo("Find");
  await it.enter("What to find", "agency");
  await eventually(facts, ['#5 | note(alice, "<b>agencies</b>") | source(#5, chat) | from 2023-01-01']);
  await it.enter("Instant, in UTC", "2021");
  await it.sees("Nothing found at this instant");
  await it.button("Show all time").click();

  await it.field("What to find").fill("Caro");
  await it.button("By value").click();
  await it.button("carol").click();
  await it.hasRows("#4 | job(carol, globex) | from 2023-01-01 to 2024-01-01");
  assert.deepEqual([it.state("find"), it.state("by")], ["carol", "value"]);
  await it.enter("What to find", "#5");
  await it.hasRows("#6 | source(#5, chat) | always");
  await it.enter("Transaction number", "4");
  await it.sees("Nothing found");
}

async function listsManyRows(it: Explorer): Promise<void> {
  const many = (count: number): string => `n(X) from time(X * 1000) :- between(1, ${count}, X). ?- n(X).`;
  await it.ask(many(100_000));
  await it.sees("100,000 rows over all time");
  await it.page.getByRole("grid").press("End");
  await eventually(async () => (await it.rows()).at(-1), "100000 | from 1970-01-02 03:46:40");
  assert.ok((await it.rows()).length < 40);

  await it.ask(many(100_001));
  await it.sees("Only the first 100,000 are listed");
  await it.enter("Instant, in UTC", "1970-01-01 00:00:02");
  await it.hasRows("1 | from 1970-01-01 00:00:01", "2 | from 1970-01-01 00:00:02");
}

async function fitsANarrowDarkWindow(it: Explorer): Promise<void> {
  await it.button("Relations").click();
  await it.page.getByRole("button", { name: /^job/ }).click();
  await it.row("bob").click();
  await it.hasProof("job(bob, acme)");
  await it.button("Close the row").click();
  await it.hasRows(ALICE, BOB, CAROL);
  const overflow = (element: Element): number => element.scrollWidth - element.clientWidth;
  for (const part of ["body", "[role=grid]", ".clocks"])
    assert.equal(await it.page.locator(part).evaluate(overflow), 0);

  const red = (): Promise<number> =>
    it.page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
  assert.ok((await red()) < 50);
  await it.button("Switch between light and dark").click();
  assert.ok((await red()) > 200);
}

everywhere((open) => {
  test("the answer follows both clocks", async (t) => followsBothClocks(await open(t, HISTORY)));
  test("a row has a proof and a history", async (t) => explainsARow(await open(t, HISTORY)));
  test("values are text, and integers are whole", async (t) => showsValuesAsText(await open(t, [])));
  test("the URL has the state, and never writes", async (t) => keepsItsStateInTheUrl(await open(t, HISTORY)));
  test("it works from the keyboard", async (t) => worksFromTheKeyboard(await open(t, HISTORY)));
  test("it shows relations, violations, commits and rules", async (t) => showsTheStore(await open(t, HISTORY)));
  test("it finds facts by words and by value", async (t) => {
    const note = 'note(alice, "<b>agencies</b>") from 2023-01-01 as S. source(S, chat).';
    await findsFacts(await open(t, [...HISTORY, note]));
  });
  test("it lists 100,000 rows, and says when there are more", async (t) => listsManyRows(await open(t, [])));
  test("it fits a narrow, dark window", async (t) => {
    await fitsANarrowDarkWindow(await open(t, HISTORY, { viewport: { width: 360, height: 780 }, colorScheme: "dark" }));
  });
});
