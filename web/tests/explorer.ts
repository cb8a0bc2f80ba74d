// The page as a test's user sees it.

import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { type TestContext, describe } from "node:test";
import { setTimeout } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";

import type { Locator, Page } from "playwright-core";

import { type BrowserName, DOWNLOADS, type Setup, inEachBrowser, newContext } from "./browsers.ts";
import { during, hostPlayground, serve } from "./hosts.ts";

/** How long a test waits for anything. Set it lower to see failures sooner. */
const PATIENCE = Number(process.env.PATIENCE ?? 60_000);
/** Firefox reports an event stream that ends as it reports an exception. */
const CONNECTION_NOTICE = /^Firefox can’t establish a connection|^The connection to \S+ was interrupted/;

/** Four transactions: two people, the rules, Alice's leaving, and a third person. */
export const HISTORY = [
  `relation job(person: string, company: string).
   job(alice, acme) from 2020-01-01. job(bob, acme) from 2021-03-01.`,
  `program org {
     colleague(A, B) :- job(A, C), job(B, C), A != B.
     idle(P) :- past job(P, _), not job(P, _).
     constraint busy warn :- idle(P).
     constraint one_job: job(P, A), job(P, B) => A = B.
   }`,
  "retract job(alice, acme) from 2022-06-01.",
  "job(carol, globex) from 2023-01-01 to 2024-01-01.",
];

/** Waits until `read` gives what is expected, and fails with the difference if it never does. */
export async function eventually<T>(read: () => Promise<T> | T, expected: T): Promise<void> {
  const deadline = Date.now() + PATIENCE;
  while (Date.now() < deadline && !isDeepStrictEqual(await read(), expected)) await setTimeout(25);
  assert.deepEqual(await read(), expected);
}

export class Explorer {
  constructor(readonly page: Page) {}

  /** The test fails if the page throws, breaks its policy, or asks anything of another origin. */
  static async open(test: TestContext, browser: BrowserName, url: string, options: Setup = {}): Promise<Explorer> {
    const context = await newContext(browser, {
      viewport: { width: 1400, height: 800 },
      timezoneId: "Asia/Kathmandu",
      ...options,
    });
    const faults: string[] = [];
    context.setDefaultTimeout(PATIENCE);
    context.on(
      "request",
      (request) => new URL(request.url()).origin === new URL(url).origin || faults.push(request.url()),
    );
    context.on("weberror", (error) => {
      const { message, stack } = error.error();
      if (!CONNECTION_NOTICE.test(message)) faults.push(`${message}\n${stack}`);
    });
    context.on("console", (message) => /Content.Security.Policy/.test(message.text()) && faults.push(message.text()));
    test.after(async () => {
      await context.close();
      assert.deepEqual(faults, []);
    });
    const page = await context.newPage();
    await page.goto(url);
    return new Explorer(page);
  }

  /** Another tab of the same browser. */
  async tab(url = this.page.url()): Promise<Explorer> {
    const page = await this.page.context().newPage();
    await page.goto(url);
    return new Explorer(page);
  }

  button(name: string): Locator {
    return this.page.getByRole("button", { name, exact: true });
  }

  field(name: string): Locator {
    return this.page.getByRole("textbox", { name, exact: true });
  }

  row(text: string): Locator {
    return this.page.getByRole("rowgroup").getByRole("row").filter({ hasText: text }).first();
  }

  async enter(field: string, text: string): Promise<void> {
    await this.field(field).fill(text);
    await this.page.keyboard.press("Enter");
  }

  /** Replaces an editor's text. In Firefox `fill` alone may keep the old text, if the editor restores its caret first. */
  async retype(editor: string, text: string): Promise<void> {
    await this.field(editor).press("ControlOrMeta+a");
    await this.page.keyboard.press("Backspace");
    await this.field(editor).fill(text);
  }

  /** A tab behind another draws one frame a second, which each click would wait for. */
  async goTo(view: string): Promise<void> {
    await this.page.bringToFront();
    await this.button(view).click();
  }

  async ask(goal: string): Promise<void> {
    await this.goTo("Answer");
    await this.retype("Goal", goal);
    await this.button("Run").click();
  }

  async write(script: string): Promise<void> {
    await this.goTo("Write");
    await this.retype("Script", script);
  }

  async commit(script: string): Promise<void> {
    await this.write(script);
    const next = Number(await this.page.getByRole("slider", { name: "Transaction" }).getAttribute("max")) + 1;
    await this.button("Commit").click();
    await this.sees(`Committed as transaction ${next}:`);
    await this.sees(`of ${next}`);
  }

  /** Chooses one of the playground's stores. */
  async switchTo(store: string): Promise<void> {
    await this.page.getByRole("combobox", { name: "Store" }).selectOption(store);
  }

  /** Chooses from the playground's Data menu. */
  async choose(action: string): Promise<void> {
    await this.button("Data").click();
    await this.button(action).click();
  }

  async drop(name: string, text: string): Promise<void> {
    const dataTransfer = await this.page.evaluateHandle(
      (file) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([file.text], file.name));
        return transfer;
      },
      { name, text },
    );
    await this.page.locator("main").dispatchEvent("drop", { dataTransfer });
  }

  sees(text: string | RegExp): Promise<void> {
    return this.page.getByText(text).first().waitFor();
  }

  /** Each row that has an element, as its cells and then its validity. */
  rows(): Promise<string[]> {
    return this.page.locator("[role=rowgroup] [role=row]").evaluateAll((rows) => {
      return rows.map((row) => [...row.children].map((cell) => cell.ariaLabel ?? cell.textContent).join(" | "));
    });
  }

  hasRows(...rows: string[]): Promise<void> {
    return eventually(() => this.rows(), rows);
  }

  /** Each step of the proof, indented by its level. */
  hasProof(...steps: string[]): Promise<void> {
    const read = (): Promise<string[]> =>
      this.page.getByRole("treeitem").evaluateAll((items) => {
        return items.map((item) => "  ".repeat(Number(item.ariaLevel) - 1) + item.querySelector("code")?.textContent);
      });
    return eventually(read, steps);
  }

  /** Presses the pointer on an element if it is not down yet, and moves it to a fraction of the element's width. */
  async drag(element: Locator, from: number | undefined, to: number): Promise<void> {
    const box = await element.boundingBox();
    assert.ok(box);
    const moveTo = (part: number, steps: number): Promise<void> =>
      this.page.mouse.move(box.x + part * box.width, box.y + 0.65 * box.height, { steps });
    if (from !== undefined) await moveTo(from, 1).then(() => this.page.mouse.down());
    await moveTo(to, 4);
  }

  /** The path of the file that an action downloads. Firefox announces no download of a blob, so the folder is watched. */
  async download(act: () => Promise<void>): Promise<string> {
    const before = readdirSync(DOWNLOADS);
    const added = (): string[] =>
      readdirSync(DOWNLOADS).flatMap((name) => (before.includes(name) ? [] : join(DOWNLOADS, name)));
    const isWhole = (path: string): boolean =>
      !/\.(part|crdownload)$/.test(path) && Boolean(statSync(path, { throwIfNoEntry: false })?.size);
    await act();
    await eventually(() => added().map(isWhole), [true]);
    return added()[0] as string;
  }

  state(name: string): string | null {
    return new URLSearchParams(new URL(this.page.url()).hash.slice(1)).get(name);
  }
}

/** Opens the page on a store that has had these scripts committed. */
export type Opener = (test: TestContext, scripts: string[], options?: Setup) => Promise<Explorer>;

/** Defines tests once for each browser and each place where the page runs. */
export function everywhere(define: (open: Opener, browser: BrowserName) => void): void {
  inEachBrowser((browser) => {
    describe("served", () => {
      define(async (test, scripts, options) => {
        const { url } = await during(test, serve(scripts, "--write"));
        return Explorer.open(test, browser, url, options);
      }, browser);
    });
    describe("playground", () => {
      define(async (test, scripts, options) => {
        const { url } = await during(test, hostPlayground());
        const explorer = await Explorer.open(test, browser, `${url}#store=own`, options);
        for (const script of scripts) await explorer.commit(script);
        return explorer;
      }, browser);
    });
  });
}
