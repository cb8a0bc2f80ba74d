import { writeInstant } from "../time/instants.ts";
import { here } from "./place.ts";
import { Resource } from "./resource.ts";
import { asOf } from "./store.ts";

const MOST_VIOLATIONS = 5000;

/** Those of the whole timeline. Only if they are too many are those of the chosen instant asked for. */
export const violations = new Resource(
  () => (here.view.value === "violations" ? asOf.value : undefined),
  (state, job) => job.call("check", { ...state, limit: MOST_VIOLATIONS }),
);

export const violationsAtInstant = new Resource(
  () => {
    const at = here.at.value;
    if (!violations.result.value?.truncated || at === "ever") return undefined;
    return { ...asOf.value, at: at === "now" ? at : writeInstant(at) };
  },
  (args, job) => job.call("check", { ...args, limit: MOST_VIOLATIONS }),
);
