// The one stretch of valid time that every picture on the page shows.

import { computed } from "@preact/signals";

import type { Valid } from "../engine/calls.ts";
import { type Span, clamp, contains } from "../time/instants.ts";
import { roundInstants } from "../time/ticks.ts";
import { extentOf, readValidity } from "../time/validity.ts";
import { fitted, fraction, hull, instantAt, scaled, shifted } from "../time/view.ts";
import { answerExtent } from "./answer.ts";
import { factsOf, found } from "./found.ts";
import { changes } from "./log.ts";
import { drift, go, hasDrifted, here } from "./place.ts";
import { instant, now } from "./store.ts";
import { violations } from "./violations.ts";

function extentOfAll(all: (Valid | null)[]): Span | undefined {
  return extentOf(readValidity(all.flatMap((valid) => valid ?? [])));
}

const listed = computed(() => {
  const offending = violations.result.value?.violations.map(({ valid }) => valid);
  const changed = changes.result.value?.statements.flatMap(({ before, after }) => [before, after]);
  const facts = found.result.value && factsOf(found.result.value).map(({ valid }) => valid);
  return extentOfAll(offending ?? changed ?? facts ?? []);
});
const extent = computed(() => listed.value ?? answerExtent.value);

/** A view of the rows, and of an instant too if it would be off that. */
function fittedAround(at: number | undefined): Span {
  const ofRows = fitted(extent.value, now.value);
  if (at === undefined || contains(ofRows, at)) return ofRows;
  return fitted(hull(extent.value, { from: at, to: at }), now.value);
}

let held: number | undefined;

/** The instant that the view makes room for. A drag leaves it, or the axis would slip from under the pointer. */
const anchor = computed(() => {
  const at = instant.value;
  if (at === undefined || (contains(fittedAround(undefined), at) && !hasDrifted())) held = undefined;
  else if (!contains(fittedAround(held), at) || !hasDrifted()) held = at;
  return held;
});

export const view = computed(() => here.zoom.value ?? fittedAround(anchor.value));

export function zoom(factor: number, around = 0.5): void {
  drift({ zoom: scaled(view.peek(), factor, around) });
}

export function pan(part: number): void {
  drift({ zoom: shifted(view.peek(), part) });
}

/** The round instant nearest to a fraction of the view. */
export function instantNear(part: number): number {
  const { step, least, most } = roundInstants(view.peek());
  return clamp(Math.round(instantAt(view.peek(), part) / step), least, most) * step;
}

/** Chooses an instant, and brings it into view. */
export function goToInstant(chosen: number | "now"): void {
  const [at, zoomed] = [chosen === "now" ? now.peek() : chosen, here.zoom.value];
  if (!zoomed || contains(zoomed, at)) go({ at: chosen });
  else go({ at: chosen, zoom: shifted(zoomed, fraction(zoomed, at) - 0.5) });
}
