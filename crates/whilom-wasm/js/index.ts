/** Whilom, a bitemporal Datalog engine, in memory: for browsers, workers and Node. */

import { bytesOf, Database, succeeded } from "./database.js";
import { compile, Engine } from "./engine.js";
import type { ModuleSource } from "./engine.js";
import { WhilomError } from "./results.js";

export type { Database, Options, Params } from "./database.js";
export type { ModuleSource } from "./engine.js";
export type * as json from "./protocol.js";
export { Answer, ConstraintViolation, HistoryRow, Row, WhilomError } from "./results.js";
export type { Diff, Report } from "./results.js";
export { Decimal, Duration, INF, InfiniteTime, NEG_INF, Node, Statement } from "./values.js";
export type { Decoded, Interval, Value } from "./values.js";

export interface Settings {
  /** What gives `now` and each commit its instant. It is read once a call. By default, `Date.now`. */
  clock?: () => Date | number;
}

let compiled: Promise<WebAssembly.Module> | undefined;

/** Loads the engine from elsewhere than the `whilom.wasm` beside this file, or ahead of its first use. */
export async function init(source?: ModuleSource): Promise<void> {
  await load(source);
}

function load(source?: ModuleSource): Promise<WebAssembly.Module> {
  if (source !== undefined || compiled === undefined) {
    compiled = compile(source ?? new URL("./whilom.wasm", import.meta.url)).catch((error: unknown) => {
      compiled = undefined;
      throw error;
    });
  }
  return compiled;
}

/** An empty store. */
export function memory(settings: Settings = {}): Promise<Database> {
  return open(settings);
}

/** A store with the history that `Database.dump` or `whilom dump` wrote. */
export async function restore(dump: Uint8Array | string, settings: Settings = {}): Promise<Database> {
  return open(settings, bytesOf(dump));
}

async function open({ clock = Date.now }: Settings, dump?: Uint8Array): Promise<Database> {
  // The clock is read outside the engine, which an exception would leave in the middle of a call.
  let now = 0;
  const readClock = (): void => {
    now = Number(clock());
    if (!Number.isFinite(now)) throw new WhilomError({ code: "input", message: "the clock gave no time" });
  };
  const engine = await Engine.start(await load(), () => now);
  if (dump) {
    readClock();
    succeeded(engine.call("restore", "", [dump]));
  }
  return new Database(engine, readClock);
}
