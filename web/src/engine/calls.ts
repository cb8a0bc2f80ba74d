// What passes between the page and its worker: the engine's verbs, and a few calls more.

import type { Failure, Replies, Request as VerbArgs, Verb } from "#api/protocol.ts";

import type { Table } from "./table.ts";

export type { Valid, Value } from "#api/protocol.ts";
export type Problem = Failure;

interface Extras {
  /** `query`, with its answer packed. */
  table: { args: VerbArgs<"query">; reply: Table };
  /** In the playground: replaces the store with a dump's, an example's or an empty one. */
  open: { args: { dump?: Uint8Array; example?: string }; reply: null };
  dump: { args: Record<string, never>; reply: Uint8Array<ArrayBuffer> };
}

export type Call = Verb | keyof Extras;
type Calls = { [V in Verb]: { args: VerbArgs<V>; reply: Replies[V] } } & Extras;
export type Args<C extends Call> = Calls[C]["args"];
export type Reply<C extends Call> = Calls[C]["reply"];

/** One with no call cancels the earlier one of its id. */
export interface Request {
  id: number;
  call?: { name: Call; args: object };
}

export interface Response {
  id: number;
  reply?: unknown;
  error?: Problem;
}

export class Refusal extends Error {
  constructor(readonly problem: Problem) {
    super(problem.message);
  }
}

export function problemOf(error: unknown): Problem {
  if (error instanceof Refusal) return error.problem;
  return { code: "io", message: error instanceof Error ? error.message : String(error) };
}
