// The playground's stores: one for each example, and the reader's own. Each is kept in the browser as a dump.

import { computed, effect, signal, untracked } from "@preact/signals";
import { del, get, set } from "idb-keyval";

import { type Args, type Problem, problemOf } from "../engine/calls.ts";
import { call } from "../engine/client.ts";
import { START, go, here, settle } from "../state/place.ts";
import { connection, learn, status } from "../state/store.ts";
import { examples, goalsOf } from "./examples.ts";

export const OWN = "own";
const FIRST = { store: "org-chart", goal: "reports(Person, Boss)" };

export const example = computed(() => examples.find(({ name }) => name === here.store.value));
/** What went wrong in opening or keeping a store. */
export const trouble = signal<Problem>();

/** The store in the worker, and the transaction up to which it can be had again. */
let opened: { name: string; safeTx: number } | undefined;
/** Changes of store happen one after another. */
let queue = Promise.resolve();

function inTurn(work: () => Promise<void>): Promise<void> {
  queue = queue.then(work).catch((error: unknown) => void (trouble.value = problemOf(error)));
  return queue;
}

async function open(name: string, args: Args<"open">): Promise<void> {
  await call("open", args);
  const news = await call("status", {});
  opened = { name, safeTx: news.tx };
  learn(news);
}

async function openKept(name: string): Promise<void> {
  if (opened?.name === name) return learn(await call("status", {}));
  try {
    await open(name, { dump: await get<Uint8Array>(name), example: name });
  } catch (error) {
    await open(name, { example: name });
    throw new Error(`the copy that this browser kept could not be read: ${problemOf(error).message}`, { cause: error });
  }
}

async function keep(): Promise<void> {
  const { tx } = await call("status", {});
  if (!opened || tx === opened.safeTx) return;
  await set(opened.name, await call("dump", {})).catch((error: unknown) => {
    throw new Error(`this browser will not keep the store, so save a dump: ${problemOf(error).message}`);
  });
  opened.safeTx = tx;
}

export function switchTo(store: string): void {
  const chosen = examples.find(({ name }) => name === store);
  go({ ...START, store, goal: store === FIRST.store ? FIRST.goal : ((chosen && goalsOf(chosen)[0]) ?? "") });
}

export function reset(): Promise<void> {
  const name = here.store.value;
  return inTurn(async () => {
    await open(name, { example: name });
    switchTo(name);
    await del(name);
  });
}

export async function hasOwnStore(): Promise<boolean> {
  return (await get(OWN).catch(() => undefined)) !== undefined;
}

/** Replaces the reader's own store, unless the file is no dump. */
export function restoreFrom(file: File): Promise<void> {
  return inTurn(async () => {
    const dump = new Uint8Array(await file.arrayBuffer());
    await open(OWN, { dump });
    switchTo(OWN);
    await set(OWN, dump);
  });
}

export function saveDump(): Promise<void> {
  return inTurn(async () => {
    const href = URL.createObjectURL(new Blob([await call("dump", {})], { type: "application/jsonl" }));
    Object.assign(document.createElement("a"), { href, download: `${here.store.value}.dump.jsonl` }).click();
    URL.revokeObjectURL(href);
  });
}

function enter(name: string): void {
  // Nothing is asked of the old store under the new one's goal.
  if (opened?.name !== name) [status.value, trouble.value] = [undefined, undefined];
  void inTurn(() => openKept(name));
}

export function followStores(): void {
  connection.value = "local";
  effect(() => {
    const name = here.store.value;
    untracked(() =>
      name === OWN || example.value ? enter(name) : settle({ ...FIRST, goal: here.goal.value || FIRST.goal }),
    );
  });
  effect(() => void (status.value && inTurn(keep)));
}
