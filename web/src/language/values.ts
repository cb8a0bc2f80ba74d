// Values as text, in the forms that the language reads.

import type { Value } from "../engine/calls.ts";
import { DAY, HOUR, MINUTE, SECOND, readInstant, showInstant } from "../time/instants.ts";
import { CONSTANTS } from "./tokens.ts";

const LONGEST = 500;
/** Controls, and marks that are invisible or that would reorder the text around them. */
const HIDDEN = /[\p{Cc}\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff]/gu;
const UNITS: [string, number][] = [
  ["d", DAY],
  ["h", HOUR],
  ["min", MINUTE],
  ["s", SECOND],
];

function quoted(text: string): string {
  const escape = (mark: string): string => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(text).replace(HIDDEN, escape);
}

function shortened(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, most)}…` : text;
}

function showDuration(duration: number | bigint | string): string {
  if (typeof duration === "string") return duration;
  const [name, size] = UNITS.find(([, size]) => BigInt(duration) % BigInt(size) === 0n) ?? ["ms", 1];
  return `${BigInt(duration) / BigInt(size)}${name}`;
}

/** As it would be written in a fact. */
export function showLiteral(value: Value, most = LONGEST): string {
  if (typeof value === "string") {
    const text = shortened(value, most);
    return /^[a-z]\w*$/.test(text) && !CONSTANTS.includes(text) ? text : quoted(text);
  }
  if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) return value.toExponential();
  if (typeof value !== "object" || value === null) return String(value);
  if (Array.isArray(value)) return shortened(`[${value.map((item) => showLiteral(item, most)).join(", ")}]`, most);
  if ("number" in value) return value.number;
  if ("time" in value) return value.time.endsWith("inf") ? value.time : showInstant(readInstant(value.time));
  if ("duration" in value) return showDuration(value.duration);
  return "statement" in value ? `#${value.statement}` : `_:${value.node}`;
}

/** As in a table: a string has quotes only where it could pass for something else. */
export function showCell(value: Value): string {
  return showCellUpTo(value, LONGEST);
}

export function showCellUpTo(value: Value, most: number): string {
  if (typeof value !== "string") return showLiteral(value, most);
  const text = shortened(value, most);
  const misleads = /^$|^[\s"#[]|\s$|^-?\d[\w.:+-]*( [\d:.]+)?$|^_:|^(true|false|null|-?inf)$/.test(text);
  return misleads || text.search(HIDDEN) >= 0 ? quoted(text) : text;
}

export function showFact(relation: string, values: readonly Value[], most = LONGEST): string {
  return `${relation}(${values.map((value) => showLiteral(value, most)).join(", ")})`;
}

export function showBindings(bindings: Iterable<readonly [string, Value]>, most = LONGEST): string {
  return Array.from(bindings, ([name, value]) => `${name} = ${showLiteral(value, most)}`).join(", ");
}

/** Whether any of them is shown only in part. */
export function hasLong(values: readonly Value[]): boolean {
  const lengthOf = (value: Value): number =>
    typeof value === "string" ? value.length : Array.isArray(value) ? showLiteral(value, Infinity).length : 0;
  return values.some((value) => lengthOf(value) > LONGEST);
}

export function named(columns: readonly string[], values: readonly Value[]): [string, Value][] {
  return values.map((value, index) => [columns[index] ?? "_", value]);
}

export function showCount(count: number): string {
  return count.toLocaleString("en-US");
}

export function counted(count: number, noun: string): string {
  return `${showCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}
