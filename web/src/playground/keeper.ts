// The store that the worker holds. The shelf has the true one: a write is reported only once it is there.

import { type Database, init, memory, restore } from "whilom-wasm";

import { problemOf } from "../engine/calls.ts";
import { commitsOf, examples } from "./examples.ts";
import { type Dump, type Shelf, type Version, openShelf } from "./shelf.ts";

interface Held {
  store: string;
  database: Database;
  /** That of the dump on the shelf which the database equals. */
  version: Version;
}

let held: Held | undefined;

/** The next call opens the store from the shelf. */
export function letGo(): void {
  held = undefined;
}

/** A store as it is before anything is committed to it. */
async function untouched(store: string): Promise<Database> {
  const [database, example] = [await memory(), examples.find(({ name }) => name === store)];
  for (const file of example?.files ?? []) database.call("import", { ...file, meta: { reason: file.name } });
  for (const { text, reason } of example ? commitsOf(example) : [])
    database.call("execute", { text, meta: { reason } });
  return database;
}

function failing(what: string): (cause: unknown) => never {
  return (cause) => {
    throw new Error(`${what}: ${problemOf(cause).message}`, { cause });
  };
}

/** It comes apart from opening a store, so that a failed download is not taken for a bad dump. */
async function loadEngine(): Promise<void> {
  await init().catch((cause: unknown) => {
    throw new Error("the engine could not be downloaded or started. What this browser keeps is untouched", { cause });
  });
}

async function open(store: string): Promise<Held> {
  letGo();
  await loadEngine();
  const unreadable = failing("the copy that this browser keeps could not be read, and is left as it is");
  const { dump, version } = await (await openShelf()).get(store).catch(unreadable);
  return (held = { store, version, database: await (dump ? restore(dump).catch(unreadable) : untouched(store)) });
}

/** The store as this tab last saw it. */
export async function holding(store: string): Promise<Held> {
  return held?.store === store ? held : open(store);
}

/** The store with what other tabs have done to it. */
export async function current(store: string): Promise<Held> {
  const version = await (await openShelf()).version(store);
  return held?.store === store && held.version === version ? held : open(store);
}

async function put(...change: Parameters<Shelf["put"]>): ReturnType<Shelf["put"]> {
  return (await openShelf()).put(...change).catch((cause: unknown) => {
    const isFull = cause instanceof DOMException && cause.name === "QuotaExceededError";
    if (!isFull) failing("nothing was changed, since this browser would not keep the store")(cause);
    throw new Error("nothing was changed, since this browser's storage is full: make room, and try again", { cause });
  });
}

/** Makes a write, and keeps it or undoes it. If another tab gets in first, it is made again on top of that one's. */
export async function commit<Report extends { tx?: unknown }>(
  store: string,
  write: (database: Database) => Report,
): Promise<Report> {
  for (;;) {
    const { database, version } = await current(store);
    const report = write(database);
    if (typeof report.tx !== "number") return report;
    // The database is now ahead of the shelf, and must not be read unless the shelf catches up.
    letGo();
    const kept = await put(store, database.dump(), version);
    if (!kept) continue;
    held = { store, database, ...kept };
    return report;
  }
}

/** Replaces a store with a dump, unless it is none, or starts it over. */
export async function replace(store: string, dump: Dump | undefined): Promise<void> {
  await loadEngine();
  const database = await (dump ? restore(dump) : untouched(store));
  let kept;
  while (!kept) kept = await put(store, dump, await (await openShelf()).version(store));
  held = { store, database, ...kept };
}

/** What is on the shelf needs no engine, so even a copy that cannot be opened can be saved. */
export async function dumpOf(store: string): Promise<Dump> {
  return (await (await openShelf()).get(store)).dump ?? (await current(store)).database.dump();
}
