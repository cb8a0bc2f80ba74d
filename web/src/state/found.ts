// The facts that have some words or a value, under both clocks.

import type { Args, Reply } from "../engine/calls.ts";
import { writeInstant } from "../time/instants.ts";
import { here } from "./place.ts";
import { type Job, Resource } from "./resource.ts";
import { asOf, instant } from "./store.ts";

const MOST_HITS = 100;
const MOST_FACTS = 5000;

export type Found = Reply<"recall"> | Reply<"about">;

interface Request {
  text: string;
  byValue: boolean;
  state: Pick<Args<"about">, "as_of" | "rules_as_of" | "at">;
}

function wanted(at?: string): Request | undefined {
  const text = here.sought.value;
  if (here.view.value !== "find" || text === "") return undefined;
  return { text, byValue: here.byValue.value, state: { ...asOf.value, at } };
}

function load({ text, byValue, state }: Request, job: Job): Promise<Found> {
  return byValue
    ? job.call("about", { ...state, value: text, loose: true, limit: MOST_FACTS })
    : job.call("recall", { as_of: state.as_of, at: state.at, text, limit: MOST_HITS });
}

/** Those of the whole timeline. The axis is fitted to them, so that it holds still while valid time is dragged. */
export const found = new Resource(() => wanted(), load);

/** The best of one instant need not be among the best of all time, so the instant is asked about by itself. */
export const foundAtInstant = new Resource(
  () => (instant.value === undefined ? undefined : wanted(writeInstant(instant.value))),
  load,
);

export function factsOf(reply: Found): (Reply<"recall">["hits"][number] | Reply<"about">["facts"][number])[] {
  return "hits" in reply ? reply.hits : reply.facts;
}
