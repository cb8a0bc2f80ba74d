import { computed } from "@preact/signals";

import { problemOf } from "../engine/calls.ts";
import { atom, describeRelations } from "../language/relations.ts";
import { Resource } from "./resource.ts";
import { asOf } from "./store.ts";

export const schema = new Resource(
  () => asOf.value,
  (state, job) => job.call("schema", state),
);

export const relations = computed(() => (schema.result.value ? describeRelations(schema.result.value) : []));

/** Counting a derived relation means deriving it, so only some are tried, each for a moment. */
const MOST_COUNTED = 24;
const COUNTING_SECONDS = 0.5;

export const derivedCounts = new Resource(
  () => {
    const derived = relations.value.filter(({ rules }) => rules > 0).slice(0, MOST_COUNTED);
    return { state: asOf.value, goals: derived.map(({ name, variables }) => [name, atom(name, variables)] as const) };
  },
  async ({ state, goals }, job) => {
    await job.pause(400);
    const counts = new Map<string, number>();
    for (const [name, text] of goals) {
      try {
        const { total } = await job.call("table", { ...state, text, ever: true, limit: 1, timeout: COUNTING_SECONDS });
        counts.set(name, total);
      } catch (error) {
        if (problemOf(error).code === "io") throw error;
      }
    }
    return counts;
  },
);
