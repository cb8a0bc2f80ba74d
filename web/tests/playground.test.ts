import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { type TestContext, test } from "node:test";

import type { FileChooser } from "playwright-core";

import { type BrowserName, inEachBrowser } from "./browsers.ts";
import { Explorer, eventually } from "./explorer.ts";
import { during, hostPlayground } from "./hosts.ts";

async function opened(t: TestContext, browser: BrowserName): Promise<Explorer> {
  return Explorer.open(t, browser, (await during(t, hostPlayground())).url);
}

inEachBrowser((browser) => {
  test("it starts with an answer, and each example's goals have rows", async (t) => {
    const it = await opened(t, browser);
    await it.sees("9 rows over all time, as of transaction 5");
    for (const store of readdirSync("../examples").flatMap((file) => /^(.*)\.dl$/.exec(file)?.[1] ?? [])) {
      await it.switchTo(store);
      const goals = it.page.locator(".guide button");
      await goals.first().waitFor();
      for (const goal of await goals.all()) {
        await goal.click();
        await it.page
          .locator(".answer:not(.outdated)")
          .getByText(/^[1-9]\d* rows?$/)
          .waitFor();
      }
    }
  });

  test("a dropped CSV becomes a relation, and one that is unclear asks for its options", async (t) => {
    const it = await opened(t, browser);
    await it.sees("9 rows");
    await it.drop("desk plan (1).csv", "person,Desk No,valid_from\nbob,7,2024-01-01\n");
    await it.button("Import").click();
    await it.hasRows("bob | 7 | from 2024-01-01");
    assert.equal(it.state("goal"), "desk_plan_1(Person, DeskNo)");

    await it.drop("badge.csv", "person,valid_from\nbob,03/04/2024\n");
    await it.sees("can be read in two ways");
    await it.button("Import").click();
    await it.sees("can be read in two ways");
    await it.field("time_format").fill("%d/%m/%Y");
    await it.button("Import").click();
    await it.hasRows("bob | from 2024-04-03");
  });

  test("an import is previewed under its options, and its warnings are shown before and after", async (t) => {
    const it = await opened(t, browser);
    const previews = (...rows: string[]): Promise<void> =>
      eventually(
        () =>
          it.page
            .locator("dialog tr")
            .evaluateAll((all) => all.map((row) => [...row.children].map((cell) => cell.textContent).join(" | "))),
        rows,
      );
    const [file, doubt] = ["item;price\nlamp;1.234\n", /if it groups thousands, pass decimal ,/];
    await it.sees("9 rows");
    await it.drop("price.csv", file);
    await previews("item string | price number | Valid time", "lamp | 1.234 | always");
    await it.sees(doubt);
    await it.field("decimal").fill(",");
    await previews("item string | price number | Valid time", "lamp | 1234 | always");
    assert.equal(await it.page.getByText(doubt).count(), 0);
    await it.button("Cancel").click();

    await it.drop("price.csv", file);
    await it.button("Import").dblclick({ delay: 60 });
    await it.hasRows("lamp | 1.234 | always");
    const reports = it.page.getByRole("region", { name: "Imports" });
    assert.match((await reports.textContent()) ?? "", /^Imported price.csvCommitted as transaction 6: 1 asserted/);
    await reports.getByText(doubt).waitFor();
    await it.button("Dismiss").click();

    await it.commit("relation zip(town, code: string) key(town). zip(ulm, old).");
    await it.drop("zip.csv", "code,town,valid_from\n89073,ulm,2020-01-01\n");
    await previews("town any | code string | Valid time", 'ulm | "89073" | from 2020-01-01');
    await it.sees("1 would be asserted, 1 retracted");
  });

  test("a store outlives a reload, goes out and in as a dump, and can start over", async (t) => {
    const it = await opened(t, browser);
    it.page.on("dialog", (dialog) => void dialog.accept());
    await it.commit("manager(fay, alice) from 2025-01-01.");
    await it.ask("reports(fay, B)");
    const dump = await it.download(() => it.choose("Save a dump"));
    await it.page.reload();
    await it.hasRows("alice | from 2025-01-01");

    await it.choose("Start this store over…");
    await it.sees("9 rows over all time, as of transaction 5");

    const restore = async (file: Parameters<FileChooser["setFiles"]>[0]): Promise<void> => {
      const [chooser] = await Promise.all([it.page.waitForEvent("filechooser"), it.choose("Restore a dump…")]);
      await chooser.setFiles(file);
    };
    await restore({ name: "notes.txt", mimeType: "text/plain", buffer: Buffer.from("no dump") });
    await it.button("Dismiss").click();
    await it.sees("9 rows");
    await restore(dump);
    await eventually(() => it.state("store"), "own");
    await it.ask("manager(dan, bob)");
    await it.sees("1 row over all time, as of transaction 6");
    await it.enter("Transaction number", "3");
    await it.hasRows("from 2021-01-01");
  });
});
