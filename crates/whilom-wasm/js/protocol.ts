/** The requests and replies of `whilom serve` and of `Database.call`. They are the command line's options and JSON. */

import type * as reply from "./replies.js";
import type { Time, Value } from "./replies.js";

export type * from "./replies.js";

/** A transaction's number, a time, or `latest`. */
export type AsOf = number | string;

/** Each field may be left out, or be `null` or `undefined`. */
type Optional<T> = { [K in keyof T]?: T[K] | null | undefined };

/** `timeout` is seconds or a text such as `5s`, and `memory` is bytes or a text such as `512MiB`. */
export type Limits = Optional<{ timeout: number | string; memory: number | string; threads: number }>;
export type When = Optional<{ at: Time; from: Time; to: Time; ever: boolean }>;
export type State = Optional<{ as_of: AsOf; rules_as_of: AsOf }>;
export type Now = Optional<{ now: Time }>;
export type Page = Optional<{ limit: number; offset: number }>;
export type Counting = Optional<{ count: boolean }>;
export type Text = { text: string } & Optional<{ params: Record<string, Value> }>;

export type Writing = Optional<{
  dry_run: boolean;
  if_tx: number;
  request_id: string;
  meta: Record<string, string>;
  wait: number | string;
  allow_existing: boolean;
  allow_drop: boolean;
}>;

export type Importing = Optional<{
  valid_from: string | number;
  valid_to: string | number;
  time_format: string;
  skip_incomplete: boolean;
  no_header: boolean;
  skip_lines: number;
  delimiter: string;
  decimal: "." | ",";
  encoding: string;
  file_format: "csv" | "tsv" | "json";
}>;

/** What each verb takes, beside its `Limits`. */
export interface Requests {
  status: Limits;
  query: Text & When & State & Now & Page & Counting;
  explain: Text & When & State & Now;
  why: Text & When & State & Now & Page;
  diff: Text & { since: AsOf } & Optional<{ until: AsOf }> & When & State & Now & Page & Counting;
  history: Text & When & State & Now & Page & Counting;
  check: When & State & Page;
  schema: State;
  graph: Optional<{ text: string }> & State;
  log: Pick<State, "as_of"> & Page;
  changes: { tx: number } & Page;
  lint: Text & Optional<{ script: boolean }> & State;
  format: { text: string };
  /** `facts` has the text of each data file, by a name such as `edge.csv`. */
  run: Text & Optional<{ facts: Record<string, string> }> & Importing & When & Pick<Page, "limit"> & Counting;
  execute: Text & When & Pick<Page, "limit"> & Counting & Writing;
  define: { name: string; text: string } & Writing;
  /** Only `Database.call` takes `data`. */
  import: { name: string } & ({ text: string } | { data: Uint8Array }) &
    Optional<{ relation: string }> &
    Importing &
    Writing;
  /** It takes patterns, values or both, and only shows what would go unless it has `yes`. */
  erase: Optional<Text & { patterns: string[]; value: Value; values: Value[]; yes: boolean; limit: number }> &
    Pick<Writing, "if_tx" | "request_id" | "meta" | "wait">;
}

/** What each verb returns, unless it is asked to `count`. */
export interface Replies {
  status: reply.Status;
  query: reply.Answer;
  explain: reply.Counts & { explain: reply.Explanation };
  why: reply.Proof;
  diff: reply.Diff;
  history: reply.Answer<reply.HistoryRow>;
  check: reply.Check;
  schema: reply.Schema;
  graph: reply.Graph;
  log: { tx: number; transactions: reply.LogEntry[] };
  changes: reply.Changes;
  lint: { writes: boolean; diagnostics: reply.Diagnostic[] };
  format: { text: string };
  run: reply.Outcome;
  /** A text with no write has no report. */
  execute: reply.Outcome & (reply.Report | { tx?: undefined });
  define: reply.Report;
  import: reply.Report;
  erase: reply.Erasure;
}

export type Verb = keyof Requests;
export type Request<V extends Verb> = Requests[V] & Limits;
