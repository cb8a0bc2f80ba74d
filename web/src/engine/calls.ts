// What passes between the page and its worker: the engine's verbs, and a few calls more.

import type { Failure, Replies, Request as VerbArgs, Verb } from "#api/protocol.ts";

import type { Table } from "./table.ts";

export type { Valid, Value, Warning } from "#api/protocol.ts";

export interface Problem extends Failure {
  /** No reply came, so the call may have taken effect. */
  isUnanswered?: true;
}

interface Extras {
  /** `query`, with its answer packed. */
  table: { args: VerbArgs<"query">; reply: Table };
  /** The rest are the playground's. This one gives what an import would do, with the first of its new statements. */
  preview: {
    args: VerbArgs<"import">;
    reply: {
      report: Replies["import"];
      relation: Replies["schema"]["relations"][number] | undefined;
      statements: Replies["changes"]["statements"];
    };
  };
  /** Replaces the store with a dump's, or starts it over. */
  replace: { args: { dump?: Uint8Array<ArrayBuffer> }; reply: undefined };
  dump: { args: Record<string, never>; reply: Uint8Array<ArrayBuffer> };
  /** The version of the browser's copy of the store, if it has one, and why it keeps none, if so. */
  kept: { args: Record<string, never>; reply: { version: string | undefined; whyUnkept: string | undefined } };
}

export type Call = Verb | keyof Extras;
type Calls = { [V in Verb]: { args: VerbArgs<V>; reply: Replies[V] } } & Extras;
export type Args<C extends Call> = Calls[C]["args"];
export type Reply<C extends Call> = Calls[C]["reply"];

export interface Addressed<Name extends Call = Call> {
  name: Name;
  args: object;
  /** Which of the playground's stores it is for. */
  store: string;
}

/** One with no call cancels the earlier one of its id. */
export interface Request {
  id: number;
  call?: Addressed;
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
