/** Whilom's values as JavaScript's, and back. */

import { readTime, spellTime } from "./json.js";
import type * as json from "./protocol.js";

/** A number with more digits than a `number` holds, as its text. */
export class Decimal {
  constructor(readonly text: string) {}

  toString(): string {
    return this.text;
  }
}

/** A length of time. An infinite one has `Infinity` or `-Infinity` milliseconds. */
export class Duration {
  constructor(readonly milliseconds: number | bigint) {}
}

/** The id of a stored statement. */
export class Statement {
  constructor(readonly id: number | bigint) {}
}

/** An invented entity, by its 32 hex digits. */
export class Node {
  constructor(readonly hex: string) {}
}

/** One of the two times that no `Date` holds. */
export class InfiniteTime {
  static readonly INF = new InfiniteTime("inf");
  static readonly NEG_INF = new InfiniteTime("-inf");

  private constructor(readonly text: "inf" | "-inf") {}
}

export const { INF, NEG_INF } = InfiniteTime;

/** A number comes out as a `bigint` or a `Decimal` only if a `number` would round it. */
export type Value =
  number | bigint | Decimal | string | boolean | Date | InfiniteTime | Duration | Statement | Node | Value[] | null;

/** Half-open, with `null` for an open end. */
export type Interval = [from: Date | null, to: Date | null];

export function valueToJson(value: Value | undefined): json.Value {
  // JSON would make `null` of what is most often a slip. As a number that is none, the engine refuses it.
  if (value === undefined) return { number: "undefined" };
  if (value instanceof Date) return { time: Number.isNaN(value.getTime()) ? String(value) : spellTime(value) };
  if (Array.isArray(value)) return Array.from(value, valueToJson);
  if (value instanceof Decimal) return { number: value.text };
  if (value instanceof InfiniteTime) return { time: value.text };
  if (value instanceof Statement) return { statement: value.id };
  if (value instanceof Node) return { node: value.hex };
  if (!(value instanceof Duration)) return value;
  const { milliseconds } = value;
  return { duration: milliseconds === Infinity ? "inf" : milliseconds === -Infinity ? "-inf" : milliseconds };
}

export function valueFromJson(value: json.Value): Value {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(valueFromJson);
  if ("number" in value) return new Decimal(value.number);
  if ("time" in value) return value.time === "inf" ? INF : value.time === "-inf" ? NEG_INF : readTime(value.time);
  if ("statement" in value) return new Statement(value.statement);
  if ("node" in value) return new Node(value.node);
  const { duration } = value;
  return new Duration(duration === "inf" ? Infinity : duration === "-inf" ? -Infinity : duration);
}

export function intervalFromJson([from, to]: json.Interval): Interval {
  return [from === null ? null : readTime(from), to === null ? null : readTime(to)];
}

export function mapFields<A, B>(object: Record<string, A>, map: (field: A, key: string) => B): Record<string, B> {
  return Object.fromEntries(Object.entries(object).map(([key, field]) => [key, map(field, key)]));
}

/** The fields that hold values or instants, in whichever reply they stand. */
interface Fields {
  values: Value[];
  value: Value;
  bindings: Record<string, Value>;
  during: Interval;
  time: Date;
  at: Date;
  now: Date;
  from: Date;
  to: Date;
}

/** A reply with JavaScript's values in it, and a `Date` for each instant. */
export type Decoded<T> = T extends json.Valid
  ? Interval[]
  : T extends (infer Item)[]
    ? Decoded<Item>[]
    : T extends object
      ? { [K in keyof T]: K extends keyof Fields ? Fields[K] | Extract<T[K], null> : Decoded<T[K]> }
      : T;

export function decode<T>(reply: T): Decoded<T> {
  return decodeField(reply, "") as Decoded<T>;
}

function decodeField(field: unknown, key: string): unknown {
  // The keys of `meta`, and of a report's `statements`, are the user's own.
  if (field === null || key === "meta" || (key === "statements" && !Array.isArray(field))) return field;
  switch (key) {
    case "values":
      return (field as json.Value[]).map(valueFromJson);
    case "value":
      return valueFromJson(field as json.Value);
    case "bindings":
      return mapFields(field as Record<string, json.Value>, valueFromJson);
    case "during":
      return intervalFromJson(field as json.Interval);
    case "time":
    case "at":
    case "now":
    case "from":
    case "to":
      return readTime(field as string);
  }
  if (typeof field !== "object") return field;
  if (!Array.isArray(field)) return mapFields(field as Record<string, unknown>, decodeField);
  // Only a validity is a list of lists.
  return field.map((item: unknown) => decodeField(item, Array.isArray(item) ? "during" : ""));
}
