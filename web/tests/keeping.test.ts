// What the playground calls committed, the browser has kept.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { type TestContext, test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { type BrowserName, type Setup, inEachBrowser } from "./browsers.ts";
import { Explorer, eventually } from "./explorer.ts";
import { during, hostPlayground } from "./hosts.ts";
import { relay } from "./relay.ts";

/** As the first release kept a store with one fact. */
const FIRST_RELEASE = readFileSync("tests/first-release.dump.jsonl", "utf8");
const QUOTA_KIB = 4096;

async function opened(t: TestContext, browser: BrowserName, setup?: Setup): Promise<Explorer> {
  return Explorer.open(t, browser, `${(await during(t, hostPlayground())).url}#store=own`, setup);
}

async function holds(it: Explorer, ...values: number[]): Promise<void> {
  await it.ask("n(X)");
  await it.hasRows(...values.map((value) => `${value} | always`));
}

/** Runs a script in the page, with `database` open. Scripts are texts, since tsx adds its own helpers to functions. */
function inDatabase(it: Explorer, name: string, script: string): Promise<unknown> {
  return it.page.evaluate(`(async () => {
    const opening = indexedDB.open("${name}");
    opening.onupgradeneeded = () => opening.result.createObjectStore("keyval");
    const database = await new Promise((resolve) => (opening.onsuccess = () => resolve(opening.result)));
    const change = (make) => new Promise((resolve) => {
      const transaction = database.transaction("keyval", "readwrite");
      make(transaction.objectStore("keyval"));
      transaction.oncomplete = transaction.onabort = () => resolve(transaction.error?.name);
    });
    ${script}
  })()`);
}

/** Keeps the browser's storage busy with a transaction while `act` runs and half a second more, as a slow disk does. */
async function whileStorageIsBusy(it: Explorer, act: () => Promise<unknown>): Promise<void> {
  await inDatabase(
    it,
    "keyval-store",
    `self.isBusy = true;
     change(function spin(table) { table.count("").onsuccess = () => self.isBusy && spin(table); });`,
  );
  await act();
  await setTimeout(500);
  await it.page.evaluate("self.isBusy = false");
}

function plant(it: Explorer, dump: string): Promise<unknown> {
  const bytes = `new TextEncoder().encode(${JSON.stringify(dump)})`;
  return inDatabase(it, "keyval-store", `await change((table) => table.put(${bytes}, "own"));`);
}

inEachBrowser((browser) => {
  test("two tabs that write one store lose nothing", async (t) => {
    const one = await opened(t, browser);
    await one.commit("n(1).");
    const other = await one.tab();
    await other.commit("n(2).");
    await holds(one, 1, 2);

    await one.write("n(3).");
    await other.write("n(4).");
    await whileStorageIsBusy(one, async () => {
      for (const it of [one, other]) await it.button("Commit").click();
    });
    const reported = async (it: Explorer): Promise<string | undefined> =>
      /Committed as transaction (\d)/.exec((await it.page.locator(".report h2").textContent()) ?? "")?.[1];
    assert.deepEqual([await reported(one), await reported(other)].sort(), ["3", "4"]);
    await holds(other, 1, 2, 3, 4);
    await one.page.reload();
    await holds(one, 1, 2, 3, 4);

    other.page.on("dialog", (dialog) => void dialog.accept());
    await other.choose("Start this store over…");
    await one.sees("of 0");
    await one.commit("n(5).");
    await holds(other, 5);
  });

  test("a write or an import stays with its store when another is chosen meanwhile", async (t) => {
    const it = await opened(t, browser);
    await it.write("n(1). ?- N = count : { between(1, 1500000, X), X mod 2 = 0 }.");
    await whileStorageIsBusy(it, async () => {
      await it.button("Commit").click();
      await it.switchTo("org-chart");
    });
    await it.sees("9 rows over all time, as of transaction 5");
    await it.button("Write").click();
    await it.field("Script").waitFor();
    assert.equal(await it.page.getByText("Committed").count(), 0);
    await it.switchTo("own");
    await holds(it, 1);
    await it.button("Write").click();
    await it.sees("Committed as transaction 1:");

    await it.drop("n.csv", "x\n2\n3\n");
    await it.page.getByRole("table", { name: "Preview" }).waitFor();
    await whileStorageIsBusy(it, async () => {
      await it.button("Import").click();
      await it.button("Close").click();
      await it.switchTo("org-chart");
    });
    await it.sees("Imported n.csv into the store “own”");
    await it.sees("9 rows over all time, as of transaction 5");
    await it.page.reload();
    await it.switchTo("own");
    await holds(it, 1, 2, 3);
  });

  test("200,000 rows outlive a reload at the moment that they are called committed", async (t) => {
    const it = await opened(t, browser);
    await it.write("assert n(X) :- between(1, 200000, X).");
    await it.page.evaluate(`new MutationObserver((_, observer) => {
      if (!document.body.textContent.includes("Committed as")) return;
      observer.disconnect();
      location.reload();
    }).observe(document.body, { childList: true, subtree: true })`);
    await Promise.all([it.page.waitForEvent("load"), it.button("Commit").click()]);
    await it.ask("N = count : { n(_) }");
    await it.hasRows("200000 | always");
  });

  test("a failed download of the engine leaves the kept store alone", async (t) => {
    let failures = 0;
    const host = await during(t, hostPlayground());
    const flaky = await during(
      t,
      relay(host.url, async ({ path }) => {
        if (!path.endsWith(".wasm") || failures === 0) return;
        failures--;
        await setTimeout(200);
        return Buffer.from("half of a module");
      }),
    );
    const it = await Explorer.open(t, browser, `${flaky.url}#store=own`);
    await it.commit("n(1).");
    await holds(it, 1);
    failures = 1;
    await it.page.reload();
    await it.sees("The engine could not be downloaded");
    assert.equal(await it.button("Write").count(), 0);
    await it.button("Try again").click();
    await it.commit("n(2).");
    await it.page.reload();
    await holds(it, 1, 2);
  });

  test("the first release's copy opens, and one that cannot be read is not overwritten", async (t) => {
    const it = await opened(t, browser);
    await it.sees("of 0");
    const damaged = FIRST_RELEASE.replace("[1]", "[9]");
    await plant(it, damaged);
    await it.page.reload();
    await it.sees("could not be read, and is left as it is");
    assert.equal(await it.button("Write").count(), 0);
    assert.equal(readFileSync(await it.download(() => it.choose("Save a dump")), "utf8"), damaged);

    await plant(it, FIRST_RELEASE);
    await it.button("Try again").click();
    await it.commit("n(2).");
    await it.page.reload();
    await holds(it, 1, 2);
  });

  test("with the browser's storage full, a write is refused and undone", async (t) => {
    const it = await opened(t, browser, { preferences: { "dom.quotaManager.temporaryStorage.fixedLimit": QUOTA_KIB } });
    if (browser === "chromium") {
      const session = await it.page.context().newCDPSession(it.page);
      const origin = new URL(it.page.url()).origin;
      await session.send("Storage.overrideQuotaForOrigin", { origin, quotaSize: QUOTA_KIB * 1024 });
    }
    await it.commit("n(1).");
    const refusal = await inDatabase(
      it,
      "ballast",
      `for (let key = 0; key < 1000; key++) {
         const error = await change((table) => table.put(crypto.getRandomValues(new Uint8Array(65536)), key));
         if (error) return database.close(), error;
       }`,
    );
    assert.equal(refusal, "QuotaExceededError");

    await it.write("n(2). assert m(X, X * 7919 mod 10007) :- between(1, 12000, X).");
    await it.button("Commit").click();
    await it.sees("Nothing was changed, since this browser's storage is full");
    assert.equal(await it.page.getByText("Committed").count(), 0);
    await holds(it, 1);

    await it.page.evaluate(
      `new Promise((resolve) => (indexedDB.deleteDatabase("ballast").onsuccess = () => resolve()))`,
    );
    await it.button("Write").click();
    await it.button("Commit").click();
    await it.sees("Committed as transaction 2:");
    await it.page.reload();
    await holds(it, 1, 2);
  });

  test("with local storage blocked the playground works, and calls committed only what it keeps", async (t) => {
    // Firefox then refuses all storage. Chromium has no such switch for a test, so only local storage is taken from it.
    const it = await opened(t, browser, { preferences: { "network.cookie.cookieBehavior": 2 } });
    if (browser === "chromium") {
      await it.page.addInitScript(`Object.defineProperty(window, "localStorage", {
        get() { throw new DOMException("Access is denied for this document.", "SecurityError"); } })`);
      await it.page.reload();
    }
    await assert.rejects(it.page.evaluate("localStorage.length"));
    await it.button("Switch between light and dark").click();
    await it.write("n(1).");
    await it.button("Commit").click();
    const heading = browser === "chromium" ? "Committed as transaction 1" : "Transaction 1, in this tab only";
    await eventually(() => it.page.locator(".report h2").allTextContents(), [`${heading}: 1 asserted, 0 retracted`]);
    assert.equal(await it.page.getByText("gives the page no storage").count(), browser === "chromium" ? 0 : 1);
    await it.switchTo("org-chart");
    await it.sees("9 rows");
    await it.switchTo("own");
    await holds(it, 1);
  });
});
