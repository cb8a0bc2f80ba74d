// The one stretch of valid time that every picture on the page shows.

import { computed } from "@preact/signals";

import type { Valid } from "../engine/calls.ts";
import { TIMELINE, type Span, clamp, contains } from "../time/instants.ts";
import { grain } from "../time/ticks.ts";
import { extentOf, readValidity } from "../time/validity.ts";
import { fitted, instantAt, scaled, shifted } from "../time/view.ts";
import { answerExtent } from "./answer.ts";
import { changes } from "./log.ts";
import { drift, go, here } from "./place.ts";
import { now } from "./store.ts";
import { violations } from "./violations.ts";

function extentOfAll(all: (Valid | null)[]): Span | undefined {
  return extentOf(readValidity(all.flatMap((valid) => valid ?? [])));
}

const listed = computed(() => {
  const offending = violations.result.value?.violations.map(({ valid }) => valid);
  const changed = changes.result.value?.statements.flatMap(({ before, after }) => [before, after]);
  return extentOfAll(offending ?? changed ?? []);
});
const extent = computed(() => listed.value ?? answerExtent.value);

export const view = computed(() => here.zoom.value ?? fitted(extent.value, now.value));

export function zoom(factor: number, anchor = 0.5): void {
  drift({ zoom: scaled(view.peek(), factor, anchor) });
}

export function pan(part: number): void {
  drift({ zoom: shifted(view.peek(), part) });
}

/** The round instant nearest to a fraction of the view. */
export function instantNear(part: number): number {
  const step = grain(view.peek());
  return clamp(Math.round(instantAt(view.peek(), clamp(part, 0, 1)) / step) * step, TIMELINE.from, TIMELINE.to - 1);
}

/** Chooses an instant, and brings it into view. */
export function goToInstant(at: number): void {
  const { from, to } = view.peek();
  go(contains(view.peek(), at) ? { at } : { at, zoom: shifted(view.peek(), (at - from) / (to - from) - 0.5) });
}
