/** What calls return and throw. */

import { readTime } from "./json.js";
import type * as json from "./protocol.js";
import { decode, intervalFromJson, mapFields, Statement, valueFromJson } from "./values.js";
import type { Decoded, Interval, Value } from "./values.js";

/** One row of an answer. It unpacks into its values. */
export class Row implements Iterable<Value> {
  readonly values: Value[];
  /** When it holds, or `null` if the goal was about one instant. */
  readonly valid: Interval[] | null;
  readonly #columns: readonly string[];

  constructor(row: json.Row, columns: readonly string[]) {
    this.values = row.values.map(valueFromJson);
    this.valid = row.valid?.map(intervalFromJson) ?? null;
    this.#columns = columns;
  }

  /** The value of the column with this name. */
  get(column: string): Value {
    const value = this.values[this.#columns.indexOf(column)];
    if (value !== undefined) return value;
    const message = `the answer has no column \`${column}\`: it has ${this.#columns.join(", ") || "none"}`;
    throw new WhilomError({ code: "input", message });
  }

  toObject(): Record<string, Value> {
    return Object.fromEntries(this.#columns.map((column) => [column, this.get(column)]));
  }

  [Symbol.iterator](): Iterator<Value> {
    return this.values.values();
  }
}

/** A row as the store believed it during a run of transactions. */
export class HistoryRow extends Row {
  /** The run's first transaction, and the first one after it, if there is one. */
  readonly tx: [first: number, end: number | null];

  constructor(row: json.HistoryRow, columns: readonly string[]) {
    super(row, columns);
    this.tx = row.tx;
  }
}

/** The sorted rows of a goal. After `count` it has only `tuples` and `intervals`. */
export class Answer<R extends Row = Row> implements Iterable<R> {
  /** The transaction that was read. */
  readonly tx: number;
  /** The instant that the rows hold at, if the goal was about one. */
  readonly at: Date | null;
  /** The ends of the interval that validity is clipped to, where they were asked for. */
  readonly from: Date | null;
  readonly to: Date | null;
  readonly columns: string[];
  readonly rows: R[];
  /** How many rows and maximal intervals the goal has, whatever `limit` and `offset` left out. */
  readonly tuples: number;
  readonly intervals: number;
  /** Whether `limit` left rows out. */
  readonly truncated: boolean;
  readonly warnings: json.Warning[];

  constructor(answer: Partial<Omit<json.Answer, "rows">> & { tx: number }, rows: R[]) {
    this.tx = answer.tx;
    this.at = answer.at === undefined ? null : readTime(answer.at);
    this.from = answer.from === undefined ? null : readTime(answer.from);
    this.to = answer.to === undefined ? null : readTime(answer.to);
    this.columns = answer.columns ?? [];
    this.rows = rows;
    this.tuples = answer.tuples ?? rows.length;
    this.intervals = answer.intervals ?? rows.reduce((sum, row) => sum + (row.valid?.length ?? 1), 0);
    this.truncated = answer.truncated ?? false;
    this.warnings = answer.warnings ?? [];
  }

  get length(): number {
    return this.rows.length;
  }

  [Symbol.iterator](): Iterator<R> {
    return this.rows.values();
  }
}

export function answerFromJson(answer: json.Answer | json.Counts): Answer {
  return new Answer(answer, "rows" in answer ? answer.rows.map((row) => new Row(row, answer.columns)) : []);
}

export function historyFromJson(answer: json.History | json.Counts): Answer<HistoryRow> {
  return new Answer(answer, "rows" in answer ? answer.rows.map((row) => new HistoryRow(row, answer.columns)) : []);
}

/** The validity that a goal's rows gained and lost. */
export interface Diff extends Decoded<Omit<json.Diff, "added" | "removed">> {
  added: Row[];
  removed: Row[];
}

export function diffFromJson({ added, removed, ...diff }: json.Diff): Diff {
  const rows = (side: json.Row[]): Row[] => side.map((row) => new Row(row, diff.columns));
  return { ...decode(diff), added: rows(added), removed: rows(removed) };
}

/** What a script or a write did. `tx` is `null` if nothing was committed, and `time` if the text had no write. */
export interface Report extends Decoded<Omit<json.Report, "time" | "statements">> {
  time: Date | null;
  /** The statements that the script named with `as`. */
  statements: Record<string, Statement>;
  /** One for each goal. */
  answers: Answer[];
}

export function reportFromJson({ answers = [], ...written }: json.Replies["execute"]): Report {
  const { statements = {}, ...report } = written as Partial<json.Report> & json.Outcome;
  return {
    tx: null,
    time: null,
    asserted: 0,
    retracted: 0,
    ...decode(report),
    statements: mapFields(statements, ({ statement }) => new Statement(statement)),
    answers: answers.map(answerFromJson),
  };
}

/** Any failure. */
export class WhilomError extends Error {
  override readonly name: string = "WhilomError";
  readonly code: json.ErrorCode;
  readonly line: number | undefined;
  readonly column: number | undefined;
  /** The other errors found in the same pass. */
  readonly more: json.Failure[];
  readonly #failure: json.Failure;

  constructor(failure: json.Failure) {
    super(failure.message);
    this.code = failure.code;
    this.line = failure.line;
    this.column = failure.column;
    this.more = failure.more ?? [];
    this.#failure = failure;
  }

  toJSON(): { error: json.Failure } {
    return { error: this.#failure };
  }
}

/** A commit that a constraint refused. */
export class ConstraintViolation extends WhilomError {
  override readonly name: string = "ConstraintViolation";
  readonly violations: Decoded<json.Violation>[];

  constructor(failure: json.Failure) {
    super(failure);
    this.violations = decode(failure.violations ?? []);
  }
}

export function errorFromJson(failure: json.Failure): WhilomError {
  return failure.code === "constraint" ? new ConstraintViolation(failure) : new WhilomError(failure);
}
