// The Write view, its messages, and the Violations view.

import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { type BrowserName, inEachBrowser } from "./browsers.ts";
import { Explorer, HISTORY, eventually, everywhere } from "./explorer.ts";
import { type Served, during, serve } from "./hosts.ts";
import { type Meddler, relay } from "./relay.ts";

const ACCOUNT = "relation balance(who, amount) key(who). balance(ann, 1000).";
const DEBIT = "assert balance(ann, N) :- balance(ann, B), N = B - 30.";

async function hasBalance(it: Explorer, amount: number): Promise<void> {
  await it.ask("balance(ann, N)");
  await it.hasRows(`${amount} | always`);
}

async function behind(t: TestContext, browser: BrowserName, meddle: Meddler): Promise<[Explorer, Served]> {
  const server = await during(t, serve([ACCOUNT], "--write"));
  return [await Explorer.open(t, browser, (await during(t, relay(server.url, meddle))).url), server];
}

async function served(t: TestContext, browser: BrowserName, scripts: string[], ...flags: string[]): Promise<Explorer> {
  return Explorer.open(t, browser, (await during(t, serve(scripts, ...flags))).url);
}

everywhere((open) => {
  test("a double click or a held key commits once", async (t) => {
    const it = await open(t, [ACCOUNT]);
    const { mouse, keyboard } = it.page;
    const doubleClick = (gap: number) => async () => {
      await it.button("Commit").click();
      await setTimeout(gap);
      await mouse.down();
      await mouse.up();
    };
    async function hold(): Promise<void> {
      await keyboard.down("Control");
      for (let repeats = 0; repeats < 12; repeats++) await keyboard.down("Enter").then(() => setTimeout(35));
      await keyboard.up("Enter");
      await keyboard.up("Control");
    }
    for (const [index, gesture] of [doubleClick(60), doubleClick(200), hold].entries()) {
      await it.write(`${DEBIT} % ${index}`);
      await gesture();
      await it.sees("Committed as transaction");
      await hasBalance(it, 970 - 30 * index);
    }

    await it.button("Write").click();
    await it.button("Use this script again").dblclick({ delay: 60 });
    await it.button("Commit").click();
    await it.sees("Committed as transaction 5:");
    await hasBalance(it, 880);
  });
});

inEachBrowser((browser) => {
  test("a retry after a lost reply commits once", async (t) => {
    const losses = ["request", "reply", "half of the reply"];
    const [it] = await behind(t, browser, async ({ path, forward }) => {
      const lost = path === "/api/execute" && losses.shift();
      if (!lost) return;
      if (lost !== "request") await forward();
      await setTimeout(200);
      return lost === "half of the reply" ? Buffer.from('{"tx": 2, "ti') : "cut";
    });
    await it.write(DEBIT);
    for (const left of [2, 1, 0]) {
      await it.button("Commit").click();
      await eventually(() => losses.length, left);
    }
    await it.button("Commit").click({ trial: true });
    const warning = await it.page.getByRole("alert").textContent();
    await it.button("Commit").click();
    await it.sees("Committed as transaction");
    await hasBalance(it, 970);
    assert.match(warning ?? "", /may have been committed/);
  });

  test("a script that is edited after a lost reply is not added to the one that committed", async (t) => {
    let isLost = false;
    const [it] = await behind(t, browser, async ({ path, forward }) => {
      if (path !== "/api/execute" || isLost) return;
      isLost = true;
      return forward().then(() => "cut" as const);
    });
    await it.write(DEBIT);
    await it.button("Commit").click();
    await it.page.getByRole("alert").waitFor();
    await it.write(DEBIT.replace("30", "40"));
    await it.button("Commit").click();
    await it.sees("The earlier one, which got no reply, was committed after all");
    await hasBalance(it, 970);

    await it.button("Write").click();
    await it.button("Use this script again").click();
    await it.button("Commit").click();
    await it.sees("Committed as transaction 3:");
    await hasBalance(it, 930);
  });

  test("a report is about the script on show, and its reason is used once", async (t) => {
    let held = Promise.resolve();
    const [it, server] = await behind(t, browser, ({ path }) => (path === "/api/execute" ? held : undefined));
    const report = (): Promise<string[]> => it.page.locator(".report").allTextContents();
    await it.write("program p { rich(W) :- balance(W, N), N > 500. } balance(ann, 5) from 2030-01-01.");
    await it.field("Reason").fill("the rules");
    await it.button("Dry run").click();
    await it.sees("Dry run");
    await eventually(report, [
      "Dry run, with nothing kept: 1 would be asserted, 1 retracted" +
        'balance("ann", 1000) would no longer hold from 2030-01-01Program p would be stored',
    ]);
    assert.equal(await it.field("Reason").inputValue(), "the rules");
    await it.button("Commit").click();
    await it.sees("Program p is stored");
    assert.equal(await it.field("Reason").inputValue(), "");
    await it.write("balance(bob, 1).");
    await eventually(report, []);

    let release = (): void => undefined;
    held = new Promise((resolve) => (release = resolve));
    await it.button("Commit").click();
    await it.write("balance(cy, 1).");
    release();
    await it.sees("Committed as transaction 3:");
    await it.sees("Of the script as it was before you edited it");
    assert.equal(server.whilom("log").match(/the rules/g)?.length, 1);
  });

  test("a commit is shown in the log without leaving Latest, or says that it will", async (t) => {
    const server = await during(t, serve([], "--write"));
    const it = await Explorer.open(t, browser, server.url);
    await it.commit("a(1).");
    await it.button("Show it in the log").click();
    await it.hasRows("added | #1 | a(1) | always");
    assert.equal(await it.button("Latest").getAttribute("aria-pressed"), "true");

    server.whilom("exec", "-e", "a(2).");
    await it.hasRows("added | #2 | a(2) | always");
    await it.button("Write").click();
    await it.button("Leave Latest, and show it in the log").click();
    await it.hasRows("added | #1 | a(1) | always");
  });

  test("every error has its line, and the editor numbers the lines", async (t) => {
    const it = await served(t, browser, [], "--write");
    await it.write("a(1).\nb(X).\nc(1,,).\nd(Y).\ne(Z).");
    const numbers = (): Promise<string[]> => it.page.locator(".cm-gutterElement:visible").allTextContents();
    await eventually(numbers, ["1", "2", "3", "4", "5"]);
    const listed = async (): Promise<string[]> =>
      (await it.page.locator(".diagnostics li").allTextContents()).map((text) => text.replace(/:.*/, ""));
    await eventually(listed, ["Line 2", "Line 3", "Line 4", "and 1 more"]);
    await it.button("Commit").click();
    await eventually(
      () => it.page.getByRole("alert").getByRole("heading").allTextContents(),
      [
        "Error: unsafe at line 2, column 3",
        "Error: syntax at line 3, column 5",
        "Error: unsafe at line 4, column 3",
        "Error: unsafe at line 5, column 3",
      ],
    );

    await it.ask("X = 1");
    await eventually(numbers, []);
    await it.ask("X = 1,\nY = 2");
    await eventually(numbers, ["1", "2"]);
  });

  test("a message advises only what the page can do", async (t) => {
    const it = await served(t, browser, HISTORY, "--admin", "--memory", "8MiB");
    const says = (ending: string): Promise<void> =>
      eventually(async () => {
        const messages = await it.page.getByRole("alert").locator("p").allTextContents();
        return messages.at(-1)?.slice(-ending.length);
      }, ending);
    await it.ask("job($who, C)");
    await says("has no value: write the value in its place");
    await it.ask("between(1, 100000, X), between(1, 100000, Y)");
    await says("a recursion that never ends");
    await it.enter("Transaction number", "1");
    await it.ask("idle(P)");
    await says("a later transaction define idle");
    await it.button("Use the latest rules").waitFor();

    await it.write("program org {}");
    await it.button("Commit").click();
    await says("or allow the constraint to change");
    await it.button("Allow the constraint to change").click();
    await it.sees("Committed as transaction 5:");
    await it.write("program strict { constraint no_bob :- job(bob, _). }");
    await it.button("Commit").click();
    await it.button("Allow a new constraint's existing violations").waitFor();
    assert.doesNotMatch((await it.page.getByRole("alert").textContent()) ?? "", /allow.existing/);
    await it.button("Allow a new constraint's existing violations").click();
    await it.sees("Committed as transaction 6:");
  });

  test("a server that allows no waiver offers none", async (t) => {
    const it = await served(t, browser, HISTORY, "--write");
    await it.write("program strict { constraint no_bob :- job(bob, _). }");
    await it.button("Commit").click();
    await it.page.getByRole("alert").filter({ hasText: "no_bob" }).waitFor();
    assert.equal(await it.page.getByRole("alert").getByRole("button").count(), 0);
  });

  test("with too many violations to list, an instant still has its own", async (t) => {
    const script = `relation n(x). assert n(X) from 2001-01-01 to 2002-01-01 :- between(1, 6000, X).
      n(7000) from 2020-01-01. program p { constraint none warn :- n(X). }`;
    const it = await served(t, browser, [script]);
    await it.button("Violations").click();
    await it.sees("There are more than these");
    // The page's `now` must differ from the server's.
    await setTimeout(50);
    await it.button("Now").click();
    await it.hasRows("warn | none | X = 7000 | ");
    await it.row("7000").getByText("none").click();
    await eventually(() => it.page.locator("dd").allTextContents(), ["warn", "none", "X = 7000"]);
    await it.enter("Instant, in UTC", "2001-06-01");
    await it.sees("5,000 violations at 2001-06-01");
    await it.sees("There are more than these");
    await it.enter("Instant, in UTC", "2010");
    await it.sees("Every constraint holds at this instant");
  });

  test("a constraint that cannot be checked hides no other, and is not said to hold", async (t) => {
    const script = `n(0) from 2020-01-01 to 2021-01-01. n(5) from 2020-06-01.
      program p { constraint inverse warn :- n(X), 1 / X > 0. constraint small warn :- n(X), X > 1. }`;
    const it = await served(t, browser, [script]);
    await it.button("Violations").click();
    await it.hasRows("warn | small | X = 5 | from 2020-06-01");
    await it.sees("Constraint inverse could not be checked");
    await it.enter("Instant, in UTC", "2020-02-01");
    await it.sees("No violations of the constraints that could be checked");
    await it.enter("Instant, in UTC", "2022");
    await it.hasRows("warn | inverse | X = 5 | ", "warn | small | X = 5 | ");
  });
});
