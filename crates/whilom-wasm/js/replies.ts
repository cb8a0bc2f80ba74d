/** The command line's JSON. */

/** RFC 3339 in UTC. A request may also say `2024-01-31`, `now`, `inf` or `-inf`. */
export type Time = string;

export type Value =
  | number
  | bigint
  | string
  | boolean
  | { time: Time }
  | { duration: number | bigint | "inf" | "-inf" }
  | { statement: number | bigint }
  | { node: string };

/** Half-open, with `null` for an open end. */
export type Interval = [from: Time | null, to: Time | null];
export type Valid = Interval[];

export type ErrorCode =
  | "syntax"
  | "ambiguous"
  | "unsafe"
  | "unstratified"
  | "arity"
  | "type"
  | "unknown_relation"
  | "arithmetic"
  | "unbounded"
  | "limit"
  | "cancelled"
  | "constraint"
  | "conflict"
  | "busy"
  | "input"
  | "corrupt"
  | "io";

export interface Warning {
  message: string;
  source?: string;
  line?: number;
  column?: number;
}

export interface Failure extends Warning {
  code: ErrorCode;
  violations?: Violation[];
  /** The other errors found in the same pass. */
  more?: Failure[];
}

export interface Status {
  name: string;
  version: string;
  access: "read" | "write" | "admin";
  tx: number;
  time: Time | null;
  now: Time;
  /** The last transaction that was an erasure, or 0. When it changes, so may every earlier state. */
  last_erasure: number;
}

export interface Row {
  values: Value[];
  /** Absent if the goal was about one instant. */
  valid?: Valid;
}

export interface HistoryRow extends Row {
  tx: [first: number, end: number | null];
}

/** The valid time that a reply is about. A row may hold beyond `from` and `to`, which its validity is clipped to. */
export interface Times {
  at?: Time;
  from?: Time;
  to?: Time;
  /** What `now` stood for, if the text mentions it. */
  now?: Time;
}

/** The reply to `count`. */
export interface Counts extends Times {
  tx: number;
  tuples: number;
  intervals: number;
  warnings?: Warning[];
}

/** It has `tuples` and `intervals` if `limit` or `offset` left rows out. */
export interface Answer<R extends Row = Row> extends Partial<Counts> {
  tx: number;
  columns: string[];
  rows: R[];
  truncated?: true;
}

export interface Diff extends Times {
  since: number;
  until: number;
  columns: string[];
  added: Row[];
  removed: Row[];
  truncated?: true;
  warnings?: Warning[];
}

export interface Explanation {
  goal: string;
  ms: number;
  rules: {
    rule: string;
    how: string;
    runs: number;
    steps: { action: string; text: string; rows: number; ms: number }[];
  }[];
}

export type Severity = "error" | "warn";

export interface Violation {
  constraint: string;
  severity: Severity;
  columns: string[];
  values: Value[];
  valid: Valid;
}

export interface Check extends Pick<Times, "from" | "to"> {
  tx: number;
  violations: Violation[];
  /** One for each `warn` constraint that could not be evaluated. */
  warnings?: Warning[];
  truncated?: true;
}

export interface Outcome {
  warnings: Warning[];
  answers?: Answer[];
}

export interface Report {
  /** `null` for a dry run. */
  tx: number | null;
  time: Time;
  asserted: number;
  retracted: number;
  warnings: Warning[];
  /** The relations that took their columns' names from an imported file. */
  relations?: { name: string; columns: { name: string | null; type: string | null }[] }[];
  beliefs?: { gained: number; lost: number };
  ended?: { fact: string; at: Time }[];
  replaced?: { statement: number; fact: string; lost: Valid }[];
  statements?: Record<string, { statement: number }>;
  programs?: ProgramChange[];
  violations?: Violation[];
}

export interface ProgramChange {
  name: string;
  dropped: boolean;
  rules_added: string[];
  rules_removed: string[];
  constraints_added: string[];
  constraints_removed: string[];
}

export interface Occurrence {
  value: Value;
  site: string;
  name: string;
  count: number;
  tx: number;
}

export interface Erasure {
  /** `null` if nothing was taken. */
  tx: number | null;
  read_tx: number;
  erased: number;
  statements: { statement: number; relation: string; values: Value[] }[];
  /** The metadata and request ids from which it took a value. */
  redacted: Occurrence[];
  /** Where their values still occur, the most telling first. */
  remaining: Occurrence[];
  warnings: Warning[];
  truncated?: true;
  repeated?: true;
}

export interface Stated {
  statement: number;
  tx: number;
  changed_tx: number;
  valid: Valid;
}

/** Which of the optional fields it has depends on its `kind`. */
export interface Step extends Partial<Stated> {
  step: number;
  kind: string;
  during: Interval;
  /** Numbers of steps. */
  premises: number[];
  relation?: string;
  values?: Value[];
  /** A position in the proof's `rules`. */
  rule?: number;
  text?: string;
  bindings?: Record<string, Value>;
  value?: Value;
  members?: number;
  omitted?: number;
}

export interface RuleFailure {
  rule: number;
  kind: "literal" | "head_values" | "head_time";
  literal: string | null;
  bindings: Record<string, Value>;
  satisfied: string[];
  during: Interval;
  candidates: number;
}

/** It has `at`, or else `during` and `valid`. */
export interface Proof {
  tx: number;
  at?: Time;
  during?: Interval;
  valid?: Valid;
  relation: string;
  values: Value[];
  holds: boolean;
  rules: { text: string; source: string }[];
  failures: RuleFailure[];
  other_times: Stated[];
  roots: number[];
  steps: Step[];
  warnings?: Warning[];
}

export interface Declaration {
  name: string;
  columns: { name: string | null; type: string | null }[];
  key: string[] | null;
}

export interface Relation extends Declaration {
  declared: boolean;
  statements: number;
  rules: number;
  materialized: boolean;
  beliefs: number | null;
}

export interface Schema {
  tx: number;
  relations: Relation[];
  programs: { name: string; text: string }[];
  constraints: { name: string; severity: Severity; program: string; text: string }[];
}

export interface GraphNode {
  id: string;
  name: string;
  kind: "stored" | "derived" | "constraint" | "goal";
  /** A derived relation's. A recursive group shares one, which is above those of all that it reads. */
  stratum: number | null;
  recursive: boolean;
  materialized: boolean;
  rules: string[];
}

export interface Graph {
  tx: number;
  nodes: GraphNode[];
  /** From what is read to its reader, by `id`. */
  edges: { from: string; to: string; kind: "positive" | "negated" | "aggregated" | "episode" }[];
}

export interface LogEntry {
  tx: number;
  time: Time;
  asserted: number;
  retracted: number;
  meta: Record<string, string>;
  request_id?: string;
  /** What it took for `now`, where the clock was over a minute behind its `time`. */
  clock?: string;
  erasure?: true;
}

export interface Changes extends LogEntry {
  declarations: { name: string; before: Declaration | null; after: Declaration | null }[];
  programs: { name: string; before: string | null; after: string | null }[];
  relations: { name: string; statements: number }[];
  /** How many `statements` there are on all pages. */
  total: number;
  statements: { statement: number; relation: string; values: Value[]; before: Valid | null; after: Valid | null }[];
}

export interface Diagnostic {
  severity: "error" | "warning";
  code?: ErrorCode;
  message: string;
  line?: number;
  column?: number;
  /** Offsets in the text, in UTF-16 units. */
  from?: number;
  to?: number;
}
