// The playground's stores, as the page sees them: one for each example, and the reader's own.

import { batch, computed, effect, signal, untracked } from "@preact/signals";

import { type Problem, problemOf } from "../engine/calls.ts";
import { call, callOn } from "../engine/client.ts";
import { START, go, here, place, settle } from "../state/place.ts";
import { forgetOutcome } from "../state/script.ts";
import { connection, learn, status, whyUnkept } from "../state/store.ts";
import { isWriting } from "../state/writing.ts";
import { examples, goalsOf } from "./examples.ts";
import { forgetImports } from "./imports.ts";

export const OWN = "own";
const FIRST = { store: "org-chart", goal: "reports(Person, Boss)" };

export const example = computed(() => examples.find(({ name }) => name === here.store.value));
/** Why the store is not open. */
export const unopened = signal<Problem>();
/** What went wrong in saving, restoring or starting over. */
export const trouble = signal<Problem>();

/** What one tab tells the others: that a store may have changed, and perhaps that its history is gone. */
interface News {
  replaced?: string;
}

/** Firefox refuses the channel along with storage, and tabs then share no store. */
function channel(): BroadcastChannel | undefined {
  try {
    return new BroadcastChannel("whilom");
  } catch {
    return undefined;
  }
}

const tabs = channel();
/** The store on show and its version, so that news which changes nothing reloads nothing. */
let seen = "";

/** Opens the chosen store, or catches up with it. */
export async function look(): Promise<void> {
  const store = place.peek().store;
  unopened.value = undefined;
  try {
    const [kept, news] = await Promise.all([call("kept", {}), call("status", {})]);
    const state = JSON.stringify([store, kept.version, news.tx, news.time]);
    if (store !== place.peek().store || (status.peek() && state === seen)) return;
    seen = state;
    whyUnkept.value = kept.whyUnkept;
    learn(news);
  } catch (error) {
    if (store === place.peek().store) [status.value, unopened.value] = [undefined, problemOf(error)];
  }
}

function hear({ replaced }: News): void {
  if (replaced !== undefined) for (const forget of [forgetOutcome, forgetImports]) forget(replaced);
  // Opening a large store takes a while, which a hidden tab need not spend on each commit.
  if (!document.hidden) void look();
}

function announce(news: News): void {
  tabs?.postMessage(news);
  hear(news);
}

export function switchTo(store: string): void {
  const chosen = examples.find(({ name }) => name === store);
  go({ ...START, store, goal: store === FIRST.store ? FIRST.goal : ((chosen && goalsOf(chosen)[0]) ?? "") });
}

async function attempt(work: () => Promise<void>): Promise<void> {
  trouble.value = undefined;
  await work().catch((error: unknown) => (trouble.value = problemOf(error)));
}

export function reset(): Promise<void> {
  const store = here.store.value;
  return attempt(async () => {
    await call("replace", {});
    if (store === here.store.value) switchTo(store);
    announce({ replaced: store });
  });
}

/** Replaces the reader's own store, unless the file is no dump. */
export function restoreFrom(file: File): Promise<void> {
  return attempt(async () => {
    const { version } = await callOn(OWN, "kept", {});
    if (version !== undefined && !confirm(`Replace your own store with ${file.name}?`)) return;
    await callOn(OWN, "replace", { dump: new Uint8Array(await file.arrayBuffer()) });
    switchTo(OWN);
    announce({ replaced: OWN });
  });
}

export function saveDump(): Promise<void> {
  const download = `${here.store.value}.dump.jsonl`;
  return attempt(async () => {
    const href = URL.createObjectURL(new Blob([await call("dump", {})], { type: "application/jsonl" }));
    Object.assign(document.createElement("a"), { href, download }).click();
    URL.revokeObjectURL(href);
  });
}

function enter(): void {
  // Nothing of the old store is shown under the new one's name.
  batch(() => ([status.value, trouble.value] = [undefined, undefined]));
  void look();
}

export function followStores(): void {
  connection.value = "local";
  effect(() => {
    const isKnown = here.store.value === OWN || example.value;
    untracked(() => (isKnown ? enter() : settle({ ...FIRST, goal: here.goal.value || FIRST.goal })));
  });
  // This runs as each spell of writing ends.
  effect(() => (isWriting.value ? () => announce({}) : undefined));
  tabs?.addEventListener("message", ({ data }: MessageEvent<News>) => hear(data));
  document.addEventListener("visibilitychange", () => hear({}));
}
