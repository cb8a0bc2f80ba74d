import { signal } from "@preact/signals";

import type { Args, Reply } from "../engine/calls.ts";
import { Resource } from "../state/resource.ts";
import { asOf } from "../state/store.ts";

export type Diagnostic = Reply<"lint">["diagnostics"][number];

const TYPING_PAUSE = 400;

/** A text that is being written, which the engine checks without running it. */
export class Draft {
  readonly text = signal("");
  /** Asks its editor to take the focus, as soon as there is one. */
  readonly wantsFocus = signal(false);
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
    return checked?.text === this.text.value ? checked.diagnostics : undefined;
  }
}
