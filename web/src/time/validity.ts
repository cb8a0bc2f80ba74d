import type { Valid } from "../engine/calls.ts";
import { type Span, readSpan, showSpan } from "./instants.ts";

/** The ends of sorted, half-open intervals, one after another. */
export type Validity = Float64Array;

export function readValidity(valid: Valid): Validity {
  return Float64Array.from(valid.map(readSpan).flatMap(({ from, to }) => [from, to]));
}

/** The interval that starts at an even position. */
export function spanAt(validity: Validity, position: number): Span {
  return { from: validity[position] ?? NaN, to: validity[position + 1] ?? NaN };
}

/** Whether the intervals between two positions hold the instant. */
export function holdsAt(validity: Validity, instant: number, first = 0, last = validity.length): boolean {
  let position = first;
  while (position < last && (validity[position] ?? NaN) <= instant) position++;
  return (position - first) % 2 === 1;
}

/** The instants of `a` that `b` lacks. */
export function without(a: Validity, b: Validity): Validity {
  const ends: number[] = [];
  for (let [i, j] = [0, 0]; i < a.length;) {
    const end = Math.min(a[i] ?? Infinity, b[j] ?? Infinity);
    if (a[i] === end) i++;
    if (b[j] === end) j++;
    const isLeft = i % 2 === 1 && j % 2 === 0;
    if (isLeft !== (ends.length % 2 === 1)) ends.push(end);
  }
  return Float64Array.from(ends);
}

/** From the least finite end to the greatest. The ends may be in any order. */
export function extentOf(ends: Iterable<number>): Span | undefined {
  let [from, to] = [Infinity, -Infinity];
  for (const end of ends) {
    if (!Number.isFinite(end)) continue;
    from = Math.min(from, end);
    to = Math.max(to, end);
  }
  return from <= to ? { from, to } : undefined;
}

/** Each interval takes a moment to spell, and a row may have a million. */
export const MOST_SHOWN = 100;

/** In the language's words, with a count for the intervals after the first `most`. */
export function showValidity(validity: Validity, most = MOST_SHOWN): string {
  const count = validity.length / 2;
  const shown = Array.from({ length: Math.min(count, most) }, (_, n) => showSpan(spanAt(validity, 2 * n)));
  return count > most ? `${shown.join(", ")} and ${count - most} more` : shown.join(", ") || "never";
}
