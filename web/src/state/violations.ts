import { computed } from "@preact/signals";

import { writeInstant } from "../time/instants.ts";
import { here } from "./place.ts";
import { Resource } from "./resource.ts";
import { asOf, instant } from "./store.ts";

export const MOST_VIOLATIONS = 5000;

/** Those of the whole timeline, which the page filters by the chosen instant if it has them all. */
export const violations = new Resource(
  () => (here.view.value === "violations" ? asOf.value : undefined),
  (state, job) => job.call("check", { ...state, limit: MOST_VIOLATIONS }),
);

/** Whether the chosen instant must be asked about, since some of the timeline's violations are missing. */
export const needsInstant = computed(() => {
  const { truncated, warnings } = violations.result.value ?? {};
  return instant.value !== undefined && Boolean(truncated ?? warnings?.length ?? violations.problem.value);
});

export const violationsAtInstant = new Resource(
  () => (needsInstant.value && instant.value !== undefined ? { state: asOf.value, at: instant.value } : undefined),
  async ({ state, at }, job) => ({
    ...(await job.call("check", { ...state, at: writeInstant(at), limit: MOST_VIOLATIONS })),
    narrowedTo: at,
  }),
);
