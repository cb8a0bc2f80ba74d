// The only way in which the page changes a store. Nothing here runs but for a press of a button or a key.

import { signal } from "@preact/signals";

import { type Args, type Problem, type Reply, problemOf } from "../engine/calls.ts";
import { call } from "../engine/client.ts";
import { connection, learn } from "./store.ts";

export type Written = { report: Reply<"execute">; problem?: undefined } | { report?: undefined; problem: Problem };

export const isWriting = signal(false);

export async function write<Verb extends "execute" | "import">(verb: Verb, args: Args<Verb>): Promise<Written> {
  isWriting.value = true;
  try {
    const report = (await call(verb, args)) as Reply<"execute">;
    // A server announces each commit by itself.
    if (connection.value === "local") learn(await call("status", {}));
    return { report };
  } catch (error) {
    return { problem: problemOf(error) };
  } finally {
    isWriting.value = false;
  }
}
