import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { inEachBrowser } from "./browsers.ts";
import { Explorer, HISTORY, eventually } from "./explorer.ts";
import { during, serve } from "./hosts.ts";
import { relay } from "./relay.ts";

inEachBrowser((browser) => {
  test("another process's commit appears, unless a transaction is chosen", async (t) => {
    const server = await during(t, serve(HISTORY));
    const it = await Explorer.open(t, browser, `${server.url}#goal=job(P, initech)`);
    await it.sees("0 rows over all time, as of transaction 4");
    server.whilom("exec", "-e", "job(dan, initech) from 2025-01-01.");
    await it.hasRows("dan | from 2025-01-01");

    await it.enter("Transaction number", "5");
    server.whilom("exec", "-e", "job(erin, initech).");
    await it.sees("of 6");
    await it.hasRows("dan | from 2025-01-01");
    await it.button("Latest").click();
    await it.hasRows("dan | from 2025-01-01", "erin | always");

    await server.stop();
    await it.sees("The server does not answer");
  });

  test("without the token the page is refused, and the token leaves the address", async (t) => {
    const { url } = await during(t, serve(HISTORY));
    const link = `${new URL(url).origin}/#goal=job(P, C)`;
    const it = await Explorer.open(t, browser, link);
    await it.sees("This page needs the server's token");
    assert.equal((await it.page.reload())?.status(), 401);
    await it.page.goto(link.replace("#", "?token=wrong#"));
    await it.sees("This page needs the server's token");
    assert.doesNotMatch(await it.page.content(), /alice|hr\.whilom/);

    await it.page.goto(url);
    await it.sees("Every fact has two clocks");
    assert.doesNotMatch(it.page.url(), /token/);
    await it.page.goto(link);
    await it.row("alice").waitFor();
  });

  test("an old link does not replace a good token", async (t) => {
    const { url } = await during(t, serve(HISTORY));
    const link = `${new URL(url).origin}/#goal=job(P, C)`;
    const it = await Explorer.open(t, browser, url);
    await it.sees("Every fact has two clocks");
    const other = await it.tab(link.replace("#", "?token=0123456789abcdef0123456789abcdef#"));
    await other.row("alice").waitFor();
    assert.doesNotMatch(other.page.url(), /token/);
    await it.page.reload();
    await it.sees("Every fact has two clocks");
  });

  test("with local storage blocked, the printed address still works", async (t) => {
    const { url } = await during(t, serve(HISTORY));
    const it = await Explorer.open(t, browser, new URL(url).origin);
    await it.page.addInitScript(`Object.defineProperty(window, "localStorage", {
      get() { throw new DOMException("Access is denied for this document.", "SecurityError"); } })`);
    await it.page.goto(`${url}#goal=job(P, C)`);
    await it.row("alice").waitFor();
  });

  test("a read-only server offers no writing", async (t) => {
    const it = await Explorer.open(t, browser, `${(await during(t, serve(HISTORY))).url}#view=write`);
    await it.sees("This store is read-only here");
    assert.equal(await it.button("Write").count(), 0);
  });

  test("behind a slow server, requests do not pile up and the last one wins", async (t) => {
    const asked: unknown[] = [];
    const held = new AbortController();
    const server = await during(t, serve(HISTORY));
    const slow = await during(
      t,
      relay(server.url, async ({ path, body }) => {
        if (path !== "/api/query") return;
        const { text, as_of: tx } = JSON.parse(body) as { text: string; as_of: unknown };
        if (text === "job(alice, C)") asked.push(tx);
        if (tx === 3) await setTimeout(120_000, null, held).catch(() => undefined);
      }),
    );
    const it = await Explorer.open(t, browser, `${slow.url}#goal=job(alice, C)`);
    await it.hasRows("acme | from 2020-01-01 to 2022-06-01");
    asked.length = 0;
    const slider = it.page.getByRole("slider", { name: "Transaction" });
    await slider.evaluate((input: HTMLInputElement) => {
      for (const tx of [3, 2, 1, 0, 1, 2, 3, 0, 2]) {
        input.valueAsNumber = tx;
        input.dispatchEvent(new Event("input"));
      }
    });
    await it.hasRows("acme | from 2020-01-01");
    held.abort();
    await eventually(() => asked, [3, 2]);
    await it.sees("as of transaction 2");
  });
});
