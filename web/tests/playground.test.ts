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

async function drop({ page }: Explorer, name: string, text: string): Promise<void> {
  const dataTransfer = await page.evaluateHandle(
    (file) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([file.text], file.name));
      return transfer;
    },
    { name, text },
  );
  await page.getByRole("main").dispatchEvent("drop", { dataTransfer });
}

inEachBrowser((browser) => {
  test("it starts with an answer, and each example's goals have rows", async (t) => {
    const it = await opened(t, browser);
    await it.sees("9 rows over all time, as of transaction 5");
    for (const store of readdirSync("../examples").flatMap((file) => /^(.*)\.dl$/.exec(file)?.[1] ?? [])) {
      await it.page.getByRole("combobox", { name: "Store" }).selectOption(store);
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
    await drop(it, "desk plan (1).csv", "person,Desk No,valid_from\nbob,7,2024-01-01\n");
    await it.hasRows("bob | 7 | from 2024-01-01");
    assert.equal(it.state("goal"), "desk_plan_1(Person, DeskNo)");

    await drop(it, "badge.csv", "person,valid_from\nbob,03/04/2024\n");
    await it.sees("badge.csv was not imported");
    await it.field("time_format").fill("%d/%m/%Y");
    await it.button("Import").click();
    await it.hasRows("bob | from 2024-04-03");
  });

  test("a store outlives a reload, goes out and in as a dump, and can start over", async (t) => {
    const it = await opened(t, browser);
    it.page.on("dialog", (dialog) => void dialog.accept());
    const choose = (action: string): Promise<void> =>
      it
        .button("Data")
        .click()
        .then(() => it.button(action).click());
    await it.commit("manager(fay, alice) from 2025-01-01.");
    await it.ask("reports(fay, B)");
    const dump = await it.download(() => choose("Save a dump"));
    await it.page.reload();
    await it.hasRows("alice | from 2025-01-01");

    await choose("Start this store over…");
    await it.sees("9 rows over all time, as of transaction 5");

    const restore = async (file: Parameters<FileChooser["setFiles"]>[0]): Promise<void> => {
      const [chooser] = await Promise.all([it.page.waitForEvent("filechooser"), choose("Restore a dump…")]);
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
