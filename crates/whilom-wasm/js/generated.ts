// `.ci/generate` makes this from the requests and replies in whilom-protocol.

export type Duration = string | number;
export type Threads = number;
export type Size = string | number;
export type Rounds = number;
export type Value =
  | number
  | bigint
  | string
  | boolean
  | { time: Time }
  | { duration: number | bigint | "inf" | "-inf" }
  | { statement: number | bigint }
  | { node: string }
  | { number: string }
  | Value[]
  | null;
export type Instant = string;
export type Count = number;
export type AsOf = number | string;
export type Timestamp = string;
export type Texts = string | string[];
export type Tx = number;
export type Character = string;
export type FileKind = string;
export type Heading = string | number;
export type Access = "read" | "write" | "admin";
export type Time = string;
export type Interval = [from: Time | null, to: Time | null];
export type Valid = Interval[];
export type Severity = "error" | "warn";
export type Type = ("number" | "string" | "bool" | "time" | "duration" | "statement" | "node" | "list") | "null";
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
export type Outcome = Outcome1 & {
  now?: Time;
  answers?: Answer[];
};
export type Outcome1 =
  | Report
  | {
      warnings: Warning[];
      tx?: undefined;
    };
export type Site = "statements" | "program" | "metadata" | "request_id" | "declaration" | "shell_history";

export interface Protocol {
  requests: Requests;
  replies: Replies;
  error: Failure;
}
export interface Requests {
  status: {
    timeout?: Duration;
    threads?: Threads;
    memory?: Size;
    max_growth?: Rounds;
  };
  query: {
    text: string;
    params?: {
      [k: string]: Value;
    };
    at?: Instant;
    from?: Instant;
    to?: Instant;
    ever?: boolean;
    offset?: Count;
    limit?: Count;
    count?: boolean;
    as_of?: AsOf;
    rules_as_of?: AsOf;
    now?: Timestamp;
    timeout?: Duration;
    threads?: Threads;
    memory?: Size;
    max_growth?: Rounds;
  };
  explain: {
    text: string;
    params?: {
      [k: string]: Value;
    };
    at?: Instant;
    from?: Instant;
    to?: Instant;
    ever?: boolean;
    offset?: Count;
    limit?: Count;
    count?: boolean;
    as_of?: AsOf;
    rules_as_of?: AsOf;
    now?: Timestamp;
    timeout?: Duration;
    threads?: Threads;
    memory?: Size;
    max_growth?: Rounds;
  };
  why: {
    offset?: Count;
    text: string;
    params?: {
      [k: string]: Value;
    };
    at?: Instant;
    from?: Instant;
    to?: Instant;
    ever?: boolean;
    as_of?: AsOf;
    rules_as_of?: AsOf;
    now?: Timestamp;
    limit?: Count;
    timeout?: Duration;
    threads?: Threads;
    memory?: Size;
    max_growth?: Rounds;
  };
  diff: {
    since: AsOf;
    until?: AsOf;
    text: string;
    params?: {
      [k: string]: Value;
    };
    at?: Instant;
    from?: Instant;
    to?: Instant;
    ever?: boolean;
    offset?: Count;
    limit?: Count;
    count?: boolean;
    as_of?: AsOf;
    rules_as_of?: AsOf;
    now?: Timestamp;
    timeout?: Duration;
    threads?: Threads;
    memory?: Size;
    max_growth?: Rounds;
  };
  history: {
    text: string;
    params?: {
      [k: string]: Value;
    };
    at?: Instant;
    from?: Instant;
    to?: Instant;
    ever?: boolean;
    offset?: Count;
    limit?: Count;
    count?: boolean;
    as_of?: AsOf;
    rules_as_of?: AsOf;
    now?: Timestamp;
    timeout?: Duration;
    threads?: Threads;
    memory?: Size;
    max_growth?: Rounds;
  };
  about: {
    value: Value;
    loose?: boolean;
    relation?: Texts;
    at?: Instant;
    from?: Instant;
    to?: Instant;
    ever?: boolean;
    as_of?: AsOf;
    rules_as_of?: AsOf;
    now?: Timestamp;
    offset?: Count;
    limit?: Count;
    timeout?: Duration;
    threads?: Threads;
    memory?: Size;
    max_growth?: Rounds;
  };
  recall: {
    text: string;
    about?: Value;
    loose?: boolean;
    as_of?: AsOf;
    relation?: Texts;
    at?: Instant;
    from?: Instant;
    to?: Instant;
    ever?: boolean;
    now?: Timestamp;
    offset?: Count;
    limit?: Count;
    timeout?: Duration;
    threads?: Threads;
    memory?: Size;
    max_growth?: Rounds;
  };
  check: {
    at?: Instant;
    from?: Instant;
    to?: Instant;
    ever?: boolean;
    as_of?: AsOf;
    rules_as_of?: AsOf;
    offset?: Count;
    limit?: Count;
    timeout?: Duration;
    threads?: Threads;
    memory?: Size;
    max_growth?: Rounds;
  };
  schema: {
    as_of?: AsOf;
    rules_as_of?: AsOf;
    timeout?: Duration;
    threads?: Threads;
    memory?: Size;
    max_growth?: Rounds;
  };
  graph: {
    text?: string;
    as_of?: AsOf;
    rules_as_of?: AsOf;
    timeout?: Duration;
    threads?: Threads;
    memory?: Size;
    max_growth?: Rounds;
  };
  log: {
    as_of?: AsOf;
    rules_as_of?: AsOf;
    offset?: Count;
    limit?: Count;
    timeout?: Duration;
    threads?: Threads;
    memory?: Size;
    max_growth?: Rounds;
  };
  changes: {
    tx: Tx;
    offset?: Count;
    limit?: Count;
    timeout?: Duration;
    threads?: Threads;
    memory?: Size;
    max_growth?: Rounds;
  };
  lint: {
    script?: boolean;
    text: string;
    params?: {
      [k: string]: Value;
    };
    as_of?: AsOf;
    rules_as_of?: AsOf;
    timeout?: Duration;
    threads?: Threads;
    memory?: Size;
    max_growth?: Rounds;
  };
  format: {
    text: string;
    timeout?: Duration;
    threads?: Threads;
    memory?: Size;
    max_growth?: Rounds;
  };
  run: {
    facts?: {
      [k: string]: string;
    };
    text: string;
    params?: {
      [k: string]: Value;
    };
    at?: Instant;
    from?: Instant;
    to?: Instant;
    ever?: boolean;
    offset?: Count;
    limit?: Count;
    count?: boolean;
    time_format?: string;
    timezone?: string;
    null?: string[];
    no_header?: boolean;
    skip_lines?: Count;
    delimiter?: Character;
    decimal?: Character;
    encoding?: string;
    file_format?: FileKind;
    sheet?: string;
    valid_from?: Heading;
    valid_to?: Heading;
    inclusive_end?: boolean;
    skip_incomplete?: boolean;
    distinct?: boolean;
    timeout?: Duration;
    threads?: Threads;
    memory?: Size;
    max_growth?: Rounds;
  };
  execute: {
    text: string;
    params?: {
      [k: string]: Value;
    };
    allow_existing?: boolean;
    allow_drop?: boolean;
    dry_run?: boolean;
    if_tx?: Tx;
    request_id?: string;
    meta?: {
      [k: string]: string;
    };
    tx_time?: Instant;
    wait?: Duration;
    at?: Instant;
    from?: Instant;
    to?: Instant;
    ever?: boolean;
    offset?: Count;
    limit?: Count;
    count?: boolean;
    as_of?: AsOf;
    rules_as_of?: AsOf;
    now?: Timestamp;
    timeout?: Duration;
    threads?: Threads;
    memory?: Size;
    max_growth?: Rounds;
  };
  define: {
    name: string;
    text: string;
    allow_existing?: boolean;
    allow_drop?: boolean;
    dry_run?: boolean;
    if_tx?: Tx;
    request_id?: string;
    meta?: {
      [k: string]: string;
    };
    tx_time?: Instant;
    wait?: Duration;
    timeout?: Duration;
    threads?: Threads;
    memory?: Size;
    max_growth?: Rounds;
  };
  import: {
    name: string;
    text?: string;
    relation?: string;
    allow_existing?: boolean;
    allow_drop?: boolean;
    dry_run?: boolean;
    if_tx?: Tx;
    request_id?: string;
    meta?: {
      [k: string]: string;
    };
    tx_time?: Instant;
    wait?: Duration;
    time_format?: string;
    timezone?: string;
    null?: string[];
    no_header?: boolean;
    skip_lines?: Count;
    delimiter?: Character;
    decimal?: Character;
    encoding?: string;
    file_format?: FileKind;
    sheet?: string;
    valid_from?: Heading;
    valid_to?: Heading;
    inclusive_end?: boolean;
    skip_incomplete?: boolean;
    distinct?: boolean;
    snapshot_at?: Instant;
    replace?: boolean;
    merge?: boolean;
    tx_from?: Heading;
    tx_to?: Heading;
    timeout?: Duration;
    threads?: Threads;
    memory?: Size;
    max_growth?: Rounds;
  };
  erase: {
    patterns?: string[];
    value?: Value;
    values?: Value[];
    text?: string;
    params?: {
      [k: string]: Value;
    };
    yes?: boolean;
    limit?: Count;
    dry_run?: boolean;
    if_tx?: Tx;
    request_id?: string;
    meta?: {
      [k: string]: string;
    };
    tx_time?: Instant;
    wait?: Duration;
    timeout?: Duration;
    threads?: Threads;
    memory?: Size;
    max_growth?: Rounds;
  };
}
export interface Replies {
  status: Status;
  query: Answer;
  explain: Counts & {
    explain: Explanation;
  };
  why: Proof;
  diff: Diff;
  history: History;
  about: About;
  recall: Recall;
  check: Check;
  schema: Schema;
  graph: Graph;
  log: Log;
  changes: Changes;
  lint: Diagnostics;
  format: Formatted;
  run: Outcome;
  execute: Outcome;
  define: Report;
  import: Report;
  erase: Erasure;
}
export interface Status {
  name: string;
  version: string;
  access: Access;
  tx: number;
  time: Time | null;
  now: Time;
  last_erasure: number;
}
export interface Answer {
  tx: number;
  at?: Time;
  from?: Time;
  to?: Time;
  other_times?: number;
  truncated?: boolean;
  tuples?: number;
  intervals?: number;
  explain?: Explanation;
  columns: string[];
  rows: Row[];
  now?: Time;
  warnings?: Warning[];
}
export interface Explanation {
  goal: string;
  ms: number;
  rules: {
    rule: string;
    how: string;
    runs: number;
    steps: {
      action: string;
      text: string;
      rows: number;
      ms: number;
    }[];
  }[];
}
export interface Row {
  values: Value[];
  valid?: Interval[];
}
export interface Warning {
  message: string;
  source?: string;
  line?: number;
  column?: number;
  hint?: Hint;
}
export interface Hint {
  text: string;
  names: string[];
}
export interface Counts {
  tx: number;
  at?: Time;
  from?: Time;
  to?: Time;
  other_times?: number;
  tuples: number;
  intervals: number;
  explain?: Explanation;
  now?: Time;
  warnings?: Warning[];
}
export interface Proof {
  tx: number;
  at?: Time;
  during?: Interval;
  valid?: Valid;
  relation: string;
  values: Value[];
  as_of?: number;
  holds: boolean;
  rules: {
    text: string;
    source: string;
  }[];
  failures: RuleFailure[];
  other_times: Stated[];
  roots: number[];
  warnings?: Warning[];
  steps: Step[];
  now?: Time;
}
export interface RuleFailure {
  rule: number;
  kind: "literal" | "head_values" | "head_time";
  literal: string | null;
  bindings: {
    [k: string]: Value;
  };
  satisfied: string[];
  during: Interval;
  candidates: number;
}
export interface Stated {
  statement: number;
  tx: number;
  changed_tx: number;
  valid: Valid;
}
export interface Step {
  step: number;
  kind: string;
  relation?: string;
  values?: Value[];
  as_of?: number;
  statement?: number;
  tx?: number;
  changed_tx?: number;
  valid?: Valid;
  rule?: number;
  text?: string;
  bindings?: {
    [k: string]: Value;
  };
  value?: Value;
  members?: number;
  omitted?: number;
  during: Interval;
  premises: number[];
}
export interface Diff {
  since: number;
  until: number;
  erasure?: boolean;
  at?: Time;
  from?: Time;
  to?: Time;
  truncated?: boolean;
  columns: string[];
  added: Row[];
  removed: Row[];
  now?: Time;
  warnings?: Warning[];
}
export interface History {
  tx: number;
  at?: Time;
  from?: Time;
  to?: Time;
  other_times?: number;
  truncated?: boolean;
  tuples?: number;
  intervals?: number;
  explain?: Explanation;
  columns: string[];
  rows: HistoryRow[];
  now?: Time;
  warnings?: Warning[];
}
export interface HistoryRow {
  values: Value[];
  valid?: Interval[];
  tx: [first: number, end: number | null];
}
export interface About {
  tx: number;
  facts: Known[];
  total: number;
  truncated?: boolean;
  more_in?: string[];
  nearest?: string[];
  warnings?: Warning[];
}
export interface Known {
  statement: number | null;
  relation: string;
  values: Value[];
  valid: Valid;
  holds_now: boolean;
}
export interface Recall {
  tx: number;
  hits: Hit[];
  truncated?: boolean;
  warnings?: Warning[];
}
export interface Hit {
  statement: number;
  relation: string;
  values: Value[];
  valid: Valid;
  score: number;
  holds_now: boolean;
  cited_by: Known[];
  more_citing?: number;
}
export interface Check {
  tx: number;
  at?: Time;
  from?: Time;
  to?: Time;
  violations: Violation[];
  warnings?: Warning[];
  truncated?: boolean;
}
export interface Violation {
  constraint: string;
  severity: Severity;
  columns: string[];
  values: Value[];
  valid: Valid;
}
export interface Schema {
  tx: number;
  relations: Relation[];
  programs: ProgramSchema[];
  constraints: ConstraintSchema[];
}
export interface Relation {
  name: string;
  columns: Column[];
  key: string[] | null;
  declared: boolean;
  statements: number;
  rules: number;
  materialized: boolean;
  beliefs: number | null;
}
export interface Column {
  name: string | null;
  type: Type | null;
  nullable?: boolean;
}
export interface ProgramSchema {
  name: string;
  text: string;
}
export interface ConstraintSchema {
  name: string;
  severity: Severity;
  program: string;
  text: string;
}
export interface Graph {
  tx: number;
  nodes: GraphNode[];
  edges: {
    from: string;
    to: string;
    kind: "positive" | "negated" | "aggregated" | "episode";
  }[];
}
export interface GraphNode {
  id: string;
  name: string;
  kind: "stored" | "derived" | "constraint" | "goal";
  stratum: number | null;
  recursive: boolean;
  materialized: boolean;
  rules: string[];
}
export interface Log {
  tx: number;
  transactions: LogEntry[];
}
export interface LogEntry {
  tx: number;
  time: Time;
  erasure?: boolean;
  asserted: number;
  retracted: number;
  rewritten?: number;
  meta: {
    [k: string]: string;
  };
  request_id?: string;
  clock?: Time;
}
export interface Changes {
  tx: number;
  time: Time;
  erasure?: boolean;
  asserted: number;
  retracted: number;
  rewritten?: number;
  meta: {
    [k: string]: string;
  };
  request_id?: string;
  clock?: Time;
  declarations: {
    name: string;
    before: Declaration | null;
    after: Declaration | null;
  }[];
  programs: {
    name: string;
    before: string | null;
    after: string | null;
  }[];
  relations: {
    name: string;
    statements: number;
  }[];
  total: number;
  statements: {
    statement: number;
    relation: string;
    values: Value[];
    was?: Value[];
    before: Valid | null;
    after: Valid | null;
  }[];
}
export interface Declaration {
  name: string;
  columns: Column[];
  key: string[] | null;
}
export interface Diagnostics {
  writes: boolean;
  diagnostics: Diagnostic[];
}
export interface Diagnostic {
  severity: "error" | "warning";
  code?: ErrorCode;
  message: string;
  source?: string;
  line?: number;
  column?: number;
  hint?: Hint;
  from?: number;
  to?: number;
}
export interface Formatted {
  text: string;
}
export interface Report {
  tx: number | null;
  time: Time;
  transactions?: number;
  asserted: number;
  retracted: number;
  closed?: number;
  extended?: number;
  repeats?: number;
  no_length?: number;
  rewritten?: number;
  warnings: Warning[];
  relations?: NewRelation[];
  ended?: Ended[];
  replaced?: Replaced[];
  amended?: Amended[];
  rewrites?: Rewrite[];
  statements?: Record<string, { statement: number }>;
  programs?: ProgramChange[];
  violations?: Violation[];
  beliefs?: BeliefChange;
}
export interface NewRelation {
  name: string;
  columns: Column[];
}
export interface Ended {
  fact: string;
  at: Time;
}
export interface Replaced {
  statement: number;
  fact: string;
  lost: Valid;
}
export interface Amended {
  statement: number;
  fact: string;
  valid: Valid;
}
export interface Rewrite {
  write: string;
  rewritten: number;
  retracted: number;
  united: United[];
}
export interface United {
  statement: number;
  into: number;
}
export interface ProgramChange {
  name: string;
  dropped: boolean;
  rules_added: string[];
  rules_removed: string[];
  constraints_added: string[];
  constraints_removed: string[];
}
export interface BeliefChange {
  gained: number;
  lost: number;
}
export interface Erasure {
  tx: number | null;
  read_tx: number;
  erased: number;
  statements: Erased[];
  redacted: Occurrence[];
  remaining: Occurrence[];
  truncated?: boolean;
  repeated?: boolean;
  warnings: Warning[];
}
export interface Erased {
  statement: number;
  relation: string;
  values: Value[];
}
export interface Occurrence {
  value: Value;
  site: Site;
  name: string;
  count: number;
  tx: number;
}
export interface Failure {
  code: ErrorCode;
  message: string;
  source?: string;
  line?: number;
  column?: number;
  hint?: Hint;
  violations?: Violation[];
  more?: Failure[];
}
