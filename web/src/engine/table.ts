// An answer in a few flat arrays, which pass from the worker to the page at no cost for each row.

import { parse, stringify } from "#api/json.ts";

import { type Span, readInstant, readSpan } from "../time/instants.ts";
import { type Validity, extentOf, holdsAt } from "../time/validity.ts";
import type { Reply, Value, Warning } from "./calls.ts";

export interface Table {
  tx: number;
  /** What `now` stood for, if the goal mentions it. */
  now: number | undefined;
  columns: string[];
  /** How many rows are here, and how many the answer has. */
  length: number;
  total: number;
  /** Each row's values as JSON, end to end, and where each row starts. */
  keys: string;
  keyStarts: Uint32Array;
  /** Each row's validity, end to end, and where each row starts. */
  ends: Float64Array;
  endStarts: Uint32Array;
  extent: Span | undefined;
  warnings: Warning[];
}

export function pack({ tx, now, columns, rows, tuples, warnings = [] }: Reply<"query">): Table {
  const [keys, ends]: [string[], number[]] = [[], []];
  const [keyStarts, endStarts] = [new Uint32Array(rows.length + 1), new Uint32Array(rows.length + 1)];
  let written = 0;
  for (const { values, valid = [] } of rows) {
    const key = stringify(values);
    for (const { from, to } of valid.map(readSpan)) ends.push(from, to);
    keys.push(key);
    keyStarts[keys.length] = written += key.length;
    endStarts[keys.length] = ends.length;
  }
  const packed = { keys: keys.join(""), keyStarts, ends: Float64Array.from(ends), endStarts };
  const counts = { length: rows.length, total: tuples ?? rows.length };
  const extent = extentOf(ends);
  return { tx, now: now ? readInstant(now) : undefined, columns, ...counts, ...packed, extent, warnings };
}

export function isComplete(table: Table): boolean {
  return table.length === table.total;
}

/** What names a row, whichever answer it is in. */
export function keyOf(table: Table, row: number): string {
  return table.keys.slice(table.keyStarts[row], table.keyStarts[row + 1]);
}

export function valuesOf(key: string): Value[] {
  return parse(key) as Value[];
}

export function validityOf(table: Table, row: number): Validity {
  return table.ends.subarray(table.endStarts[row], table.endStarts[row + 1]);
}

export function rowsHolding({ length, ends, endStarts }: Table, instant: number): Uint32Array {
  const rows = new Uint32Array(length);
  let count = 0;
  for (let row = 0; row < length; row++) {
    if (holdsAt(ends, instant, endStarts[row], endStarts[row + 1])) rows[count++] = row;
  }
  return rows.subarray(0, count);
}
