import { signal } from "@preact/signals";

import type { Args, Problem, Reply } from "../engine/calls.ts";
import { offsetOf } from "../language/places.ts";
import { tokens } from "../language/tokens.ts";
import { Resource } from "../state/resource.ts";
import { asOf } from "../state/store.ts";

export type Diagnostic = Reply<"lint">["diagnostics"][number];

const TYPING_PAUSE = 400;

/** A text that is being written, which the engine checks without running it. */
export class Draft {
  readonly text = signal("");
  /** Counts the changes made in its editor, even those that leave the same text. */
  readonly edits = signal(0);
  /** Asks its editor to take the focus, as soon as there is one. */
  readonly wantsFocus = signal(false);
  /** What went wrong when a text was run, which no check could foresee. */
  readonly failure = signal<{ text: string; problem: Problem }>();
  readonly #checked: Resource<Args<"lint">, { text: string; diagnostics: Diagnostic[] }>;

  /** A script is checked against the latest state, which is the one that it would change. */
  constructor(readonly isScript: boolean) {
    this.#checked = new Resource(
      (): Args<"lint"> | undefined =>
        this.text.value.trim() ? { text: this.text.value, ...(isScript ? { script: true } : asOf.value) } : undefined,
      async (args, job) => {
        await job.pause(TYPING_PAUSE);
        return { text: args.text, diagnostics: (await job.call("lint", args)).diagnostics };
      },
    );
  }

  /** Nothing until the text as it stands has been checked. */
  get diagnostics(): Diagnostic[] | undefined {
    if (this.text.value.trim() === "") return [];
    const checked = this.#checked.result.value;
    if (checked?.text !== this.text.value) return undefined;
    const { text, problem } = this.failure.value ?? {};
    const isNews =
      problem && text === checked.text && checked.diagnostics.every(({ severity }) => severity !== "error");
    return isNews ? [...checked.diagnostics, ...placed(text, problem)] : checked.diagnostics;
  }
}

/** Marks the token at the problem's line and column. */
function placed(text: string, { message, hint, source, line, column }: Problem): Diagnostic[] {
  if (source !== "query" || line === undefined || column === undefined) return [];
  const offset = offsetOf(text, line, column);
  const token = tokens(text).find(({ to }) => to > offset);
  return token ? [{ severity: "error", message, ...(hint && { hint }), from: token.from, to: token.to }] : [];
}
