// The answer to the goal, under both clocks.

import { computed, signal } from "@preact/signals";

import { type Args, problemOf } from "../engine/calls.ts";
import { type Table, isComplete, rowsHolding } from "../engine/table.ts";
import { holdingAt } from "../language/questions.ts";
import { type Span, writeInstant } from "../time/instants.ts";
import { hull } from "../time/view.ts";
import { type Place, here } from "./place.ts";
import { type Job, Resource } from "./resource.ts";
import { asOf, now } from "./store.ts";

/** What is fetched while a clock moves, and once both have rested. */
const FIRST_ROWS = 500;
export const MOST_ROWS = 100_000;
const REST = 250;

export interface Answer {
  goal: string;
  table: Table;
  /** Set if the table has only the rows that hold at this instant. Otherwise it covers the whole timeline. */
  narrowedTo?: number;
}

interface Request {
  store: string;
  goal: string;
  state: Pick<Args<"table">, "as_of" | "rules_as_of">;
  at: Place["at"];
}

/** The last answer over the whole timeline, or why there is none. Moving through valid time reuses it. */
let whole: { key: string; limit: number; outcome: PromiseSettledResult<Table> } | undefined;

/** The finite ends that the goal has had under any transaction, so that the axis stands still during a drag. */
export const answerExtent = signal<Span>();
let extentKey = "";

async function wholeTimeline({ store, goal, state }: Request, limit: number, job: Job): Promise<Table> {
  const key = JSON.stringify([store, goal, state, job.edition]);
  const isEnough = (): boolean =>
    whole?.key === key &&
    (whole.limit >= limit || whole.outcome.status === "rejected" || isComplete(whole.outcome.value));
  if (!whole || !isEnough()) {
    const [outcome] = await Promise.allSettled([job.call("table", { ...state, text: goal, ever: true, limit })]);
    if (outcome.status === "rejected" && !mayPassAtAnInstant(outcome.reason)) throw outcome.reason;
    whole = { key, limit, outcome };
  }
  if (whole.outcome.status === "rejected") throw whole.outcome.reason;
  const table = whole.outcome.value;
  answerExtent.value = hull(table.extent, extentKey === store + goal ? answerExtent.peek() : undefined);
  extentKey = store + goal;
  return table;
}

function mayPassAtAnInstant(error: unknown): boolean {
  return ["limit", "unbounded", "arithmetic"].includes(problemOf(error).code);
}

async function fetchRows(request: Request, limit: number, job: Job): Promise<Answer> {
  const { goal, state, at } = request;

  if (at === "ever") return { goal, table: await wholeTimeline(request, limit, job) };

  const instant = at === "now" ? now.peek() : at;
  const first = await wholeTimeline(request, FIRST_ROWS, job).catch((error: unknown) => {
    if (!mayPassAtAnInstant(error)) throw error;
  });
  if (!first) {
    const table = await job.call("table", { ...state, text: goal, at: writeInstant(instant), limit });
    return { goal, table, narrowedTo: instant };
  }
  if (isComplete(first) || first.total <= limit) return { goal, table: await wholeTimeline(request, limit, job) };
  const table = await job.call("table", { ...state, ...holdingAt(goal, first.columns, instant), ever: true, limit });
  return { goal, table, narrowedTo: instant };
}

export const answer = new Resource<Request, Answer>(
  () => {
    const goal = here.goal.value;
    if (here.view.value !== "answer" || goal.trim() === "") return undefined;
    return { store: here.store.value, goal, state: asOf.value, at: here.at.value };
  },
  async (request, job, show) => {
    if (!job.isRepeat) {
      const first = await fetchRows(request, FIRST_ROWS, job);
      if (first.narrowedTo === undefined && isComplete(first.table)) return first;
      show(first);
      await job.pause(REST);
    }
    return fetchRows(request, MOST_ROWS, job);
  },
);

/** The table, if it has every row that there is at any time. */
export const wholeTable = computed(() => {
  const { table, narrowedTo } = answer.result.value ?? {};
  return table && narrowedTo === undefined && isComplete(table) ? table : undefined;
});

/** The positions of its rows that hold at the chosen instant. */
export const holding = computed(() => {
  const [table, at] = [wholeTable.value, here.at.value];
  return table && at !== "ever" ? rowsHolding(table, at === "now" ? now.value : at) : undefined;
});
