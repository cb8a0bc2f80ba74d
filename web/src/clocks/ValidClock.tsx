import { computed } from "@preact/signals";
import type { JSX } from "preact";

import { wholeTable } from "../state/answer.ts";
import { drift, go, here } from "../state/place.ts";
import { instant, now, refresh } from "../state/store.ts";
import { goToInstant, view } from "../state/timeline.ts";
import { clamp, parseInstant, showInstant } from "../time/instants.ts";
import { roundInstants } from "../time/ticks.ts";
import { fraction } from "../time/view.ts";
import { IconButton } from "../views/Icon.tsx";
import { Field } from "./Field.tsx";
import { Slider } from "./Slider.tsx";

const SAMPLES = 240;

/** How many of the answer's rows hold, across the view, as the outline of an area one unit high. */
const population = computed(() => {
  const [ends, shown] = [wholeTable.value?.ends ?? [], view.value];
  const steps = new Int32Array(SAMPLES + 1);
  for (let position = 0; position < ends.length; position++) {
    const sample = clamp(Math.round(fraction(shown, ends[position] ?? NaN) * SAMPLES), 0, SAMPLES);
    steps[sample] = (steps[sample] ?? 0) + (position % 2 === 0 ? 1 : -1);
  }
  let count = 0;
  const counts = Array.from(steps.subarray(0, SAMPLES), (step) => (count += step));
  const most = Math.max(...counts, 1);
  return `M0 1${counts.map((each) => `V${1 - each / most}h1`).join("")}V1Z`;
});

/** The instants at which the answer changes, in order. */
const turns = computed(() => (wholeTable.value?.ends ?? new Float64Array()).filter(Number.isFinite).sort());

function stepBy(direction: 1 | -1): (() => void) | undefined {
  const [extent, at] = [wholeTable.value?.extent, instant.value ?? direction * -Infinity];
  if (!extent || (direction > 0 ? extent.to <= at : extent.from >= at)) return undefined;
  return () =>
    goToInstant(
      (direction > 0 ? turns.value.find((turn) => turn > at) : turns.value.findLast((turn) => turn < at)) ?? at,
    );
}

function goToNow(): void {
  refresh();
  goToInstant("now");
}

function accept(text: string): boolean {
  const typed = parseInstant(text);
  if (typed !== undefined) goToInstant(typed);
  else if (text === "now") goToNow();
  else if (text === "") go({ at: "ever" });
  else return false;
  return true;
}

export function ValidClock(): JSX.Element {
  const [at, { step, least, most }] = [instant.value, roundInstants(view.value)];
  return (
    <section class={`clock valid ${at === undefined ? "idle" : ""}`} aria-labelledby="valid-clock">
      <header>
        <h2 id="valid-clock">Valid time</h2>
        <p>when it was true in the world</p>
      </header>
      <div class="track">
        <svg viewBox={`0 0 ${SAMPLES} 1`} preserveAspectRatio="none" aria-hidden="true">
          <path d={population.value} />
        </svg>
        <Slider
          label="Valid time"
          text={at === undefined ? "all time" : showInstant(at)}
          least={least}
          most={most}
          value={Math.round((at ?? now.value) / step)}
          onMove={(steps) => drift({ at: steps * step })}
        />
      </div>
      <div class="reading">
        <IconButton icon="earlier" label="Previous change in the answer" onClick={stepBy(-1)} />
        <Field
          label="Instant, in UTC"
          value={typeof here.at.value === "number" ? showInstant(here.at.value) : at === undefined ? "" : "now"}
          hint="YYYY-MM-DD"
          advice="Write a time such as 2024, 2024-03-01 or 2024-03-01 09:30. It is in UTC."
          accept={accept}
        />
        <IconButton icon="later" label="Next change in the answer" onClick={stepBy(1)} />
        <span class="gap" />
        <button aria-pressed={here.at.value === "now"} onClick={goToNow}>
          Now
        </button>
        <button aria-pressed={at === undefined} onClick={() => go({ at: "ever" })}>
          All time
        </button>
      </div>
    </section>
  );
}
