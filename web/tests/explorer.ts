// The page as a test's user sees it.

import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import { setTimeout } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";

import type { Browser, BrowserContextOptions, Locator, Page } from "playwright-core";

const PATIENCE = 20_000;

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
  static async open(
    test: TestContext,
    browser: Browser,
    url: string,
    options: BrowserContextOptions = {},
  ): Promise<Explorer> {
    const context = await browser.newContext({
      viewport: { width: 1400, height: 800 },
      timezoneId: "Asia/Kathmandu",
      ...options,
    });
    const [page, faults] = [await context.newPage(), [] as string[]];
    context.setDefaultTimeout(PATIENCE);
    context.on(
      "request",
      (request) => new URL(request.url()).origin === new URL(url).origin || faults.push(request.url()),
    );
    page.on("pageerror", (error) => faults.push(String(error.stack)));
    page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
    test.after(async () => {
      await context.close();
      assert.deepEqual(faults, []);
    });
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

  async ask(goal: string): Promise<void> {
    await this.button("Answer").click();
    await this.field("Goal").fill(goal);
    await this.button("Run").click();
  }

  async commit(script: string): Promise<void> {
    await this.button("Write").click();
    const next = Number(await this.page.getByRole("slider", { name: "Transaction" }).getAttribute("max")) + 1;
    await this.field("Script").fill(script);
    await this.button("Commit").click();
    await this.sees(`Committed as transaction ${next}:`);
    await this.sees(`of ${next}`);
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

  state(name: string): string | null {
    return new URLSearchParams(new URL(this.page.url()).hash.slice(1)).get(name);
  }
}
