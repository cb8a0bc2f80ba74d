// Instants are milliseconds since 1970 in UTC, and an open end is an infinity.

import { readTime, spellTime } from "#api/json.ts";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
export const YEAR = 365.2425 * DAY;

/** A half-open interval. */
export interface Span {
  from: number;
  to: number;
}

export const TIMELINE: Span = { from: Date.UTC(-9999, 0, 1), to: Date.UTC(10000, 0, 1) };

type Ends = readonly [string | null, string | null];

export function readInstant(text: string): number {
  return readTime(text).getTime();
}

export function readSpan([from, to]: Ends): Span {
  return { from: from === null ? -Infinity : readInstant(from), to: to === null ? Infinity : readInstant(to) };
}

/** RFC 3339, as the engine reads it. */
export function writeInstant(instant: number): string {
  return spellTime(new Date(instant));
}

/** As short as it can be with nothing lost: `2024-03-01`, `2024-03-01 09:30`, `2024-03-01 09:30:00.250`. */
export function showInstant(instant: number): string {
  if (!Number.isFinite(instant)) return instant > 0 ? "inf" : "-inf";
  const text = writeInstant(instant).replace(/(T00:00)?:00\.000Z$|\.000Z$|Z$/, "");
  return text.replace("T", " ");
}

export function showToSecond(instant: number): string {
  return writeInstant(instant).slice(0, -5).replace("T", " ");
}

const TYPED = /^(-?\d{4})(?:-(\d\d)(?:-(\d\d)(?:[T ](\d\d:\d\d)(:\d\d)?(\.\d{1,3})?(Z|[+-]\d\d:\d\d)?)?)?)?$/;

/** Reads ISO 8601, from a year alone down to milliseconds. With no offset it is UTC. */
export function parseInstant(text: string): number | undefined {
  const parts = TYPED.exec(text.trim());
  if (!parts) return undefined;
  const [, year, month = "01", day = "01", clock = "00:00", second = ":00", fraction = ".", zone = "Z"] = parts;
  const date = `${year}-${month}-${day}`;
  const instant = readInstant(`${date}T${clock}${second}${fraction.padEnd(4, "0")}${zone}`);
  // `Date` rolls the 30th of February over into March.
  const isReal = !Number.isNaN(instant) && writeInstant(readInstant(`${date}T00:00Z`)).startsWith(date);
  return isReal && contains(TIMELINE, instant) ? instant : undefined;
}

export function contains({ from, to }: Span, instant: number): boolean {
  return from <= instant && instant < to;
}

export function clamp(value: number, least: number, most: number): number {
  return Math.min(Math.max(value, least), most);
}

export function showSpan({ from, to }: Span): string {
  if (to - from === 1) return `at ${showInstant(from)}`;
  const ends = [from > -Infinity && `from ${showInstant(from)}`, to < Infinity && `to ${showInstant(to)}`];
  return ends.filter(Boolean).join(" ") || "always";
}
