// The part of the timeline that is in view.

import { DAY, type Span, TIMELINE, YEAR, clamp } from "./instants.ts";

const NARROWEST = 10;
const MARGIN = 0.08;

/** Where an instant lies across the view, from 0 to 1. */
export function fraction({ from, to }: Span, instant: number): number {
  return (instant - from) / (to - from);
}

export function instantAt({ from, to }: Span, part: number): number {
  return from + part * (to - from);
}

/** Whole milliseconds on the timeline, of the same length where that can be. */
export function bounded({ from, to }: Span): Span {
  const length = Math.round(clamp(to - from, NARROWEST, TIMELINE.to - TIMELINE.from));
  const start = Math.round(clamp((from + to - length) / 2, TIMELINE.from, TIMELINE.to - length));
  return { from: start, to: start + length };
}

/** Multiplies the length, and keeps the instant at `anchor`, a fraction, in its place. */
export function scaled(view: Span, factor: number, anchor: number): Span {
  const [fixed, length] = [instantAt(view, anchor), view.to - view.from];
  // Rounding must not undo a small step out of the narrowest view.
  const wanted = factor > 1 ? Math.ceil(length * factor) : Math.max(length * factor, NARROWEST);
  return bounded({ from: fixed - anchor * wanted, to: fixed + (1 - anchor) * wanted });
}

export function shifted({ from, to }: Span, part: number): Span {
  return bounded({ from: from + part * (to - from), to: to + part * (to - from) });
}

/** It is `b` itself if that covers `a`, so that nothing is drawn again. */
export function hull(a: Span | undefined, b: Span | undefined): Span | undefined {
  if (!a || !b || (b.from <= a.from && a.to <= b.to)) return b ?? a;
  return { from: Math.min(a.from, b.from), to: Math.max(a.to, b.to) };
}

/** A view of all the finite ends, and of the present if it is near them. */
export function fitted(extent: Span | undefined, now: number): Span {
  const { from, to } = extent ?? { from: now - YEAR, to: now + YEAR };
  const length = to - from;
  if (length <= 1) {
    const margin = Math.max(Math.min(Math.abs(now - from) * 1.2, YEAR), DAY);
    return bounded({ from: from - margin, to: from + margin });
  }
  const last = now > to && now - to < length ? now : to;
  return bounded({ from: from - (last - from) * MARGIN, to: last + (last - from) * MARGIN });
}
