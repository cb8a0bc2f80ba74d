// The only way in which the page changes a store. Nothing here runs but for a press of a button or a key.

import { computed, signal } from "@preact/signals";

import { type Args, type Problem, type Reply, problemOf } from "../engine/calls.ts";
import { call } from "../engine/client.ts";

export type Report = Reply<"execute">;
export type Written = { report: Report; problem?: undefined } | { report?: undefined; problem: Problem };

const running = signal(0);
export const isWriting = computed(() => running.value > 0);

/** It goes to the store that is on show when it is called, whichever is on show when it ends. */
export async function write<Verb extends "execute" | "import">(verb: Verb, args: Args<Verb>): Promise<Written> {
  running.value++;
  try {
    return { report: (await call(verb, args)) as Report };
  } catch (error) {
    return { problem: problemOf(error) };
  } finally {
    running.value--;
  }
}
