// The script in the Write view, and what came of running it. One wish to commit makes one transaction at most.

import { batch, computed, signal } from "@preact/signals";

import { Draft } from "../editor/draft.ts";
import type { Args, Problem } from "../engine/calls.ts";
import { uniqueId } from "../engine/unique.ts";
import { here } from "./place.ts";
import { type Written, isWriting, write } from "./writing.ts";

export type Options = Pick<Args<"execute">, "dry_run" | "allow_existing" | "allow_drop">;

export type Outcome = Written & {
  text: string;
  options: Options;
  /** The draft's count of edits when the reply came. */
  edits: number;
};

const MOST_ANSWERED = 20;

export const draft = new Draft(true);
export const reason = signal("");

/** The last one of each store. */
const outcomes = signal<Record<string, Outcome | undefined>>({});

/** Every attempt has this id until one is known to have committed, so an attempt whose reply was lost counts once. */
let requestId = uniqueId();

/** A report goes with the first edit. An error stays, to be read while the script is mended. */
export const outcome = computed(() => {
  const last = outcomes.value[here.store.value];
  return last && (last.edits === draft.edits.value || (last.problem && !hasCommitted(last))) ? last : undefined;
});

/** Whether the script must be edited, or asked for again, before it can be committed. */
export const isSpent = computed(() => {
  const last = outcome.value;
  return last !== undefined && hasCommitted(last) && last.text === draft.text.value;
});

/** Whether an earlier script, whose reply was lost, has committed with the id. */
export function isOvertaken({ code, hint }: Problem): boolean {
  return code === "conflict" && hint?.names.includes("request_id") === true;
}

function hasCommitted({ report, problem }: Written): boolean {
  return report ? typeof report.tx === "number" : isOvertaken(problem);
}

export function forgetOutcome(store: string): void {
  outcomes.value = { ...outcomes.value, [store]: undefined };
}

export const canRun = computed(() => !isWriting.value && !isSpent.value && draft.text.value.trim() !== "");

export async function run(options: Options): Promise<void> {
  if (!canRun.value) return;
  const [store, text, given] = [here.store.value, draft.text.value, reason.value];
  const written = await write("execute", {
    ...options,
    text,
    meta: given.trim() === "" ? undefined : { reason: given },
    request_id: options.dry_run ? undefined : requestId,
    ever: true,
    limit: MOST_ANSWERED,
  });
  batch(() => {
    if (hasCommitted(written)) requestId = uniqueId();
    if (typeof written.report?.tx === "number" && reason.value === given) reason.value = "";
    outcomes.value = { ...outcomes.value, [store]: { ...written, text, options, edits: draft.edits.value } };
  });
}
