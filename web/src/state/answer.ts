// The answer to the goal, under both clocks.

import { computed, effect } from "@preact/signals";

import { type Args, problemOf } from "../engine/calls.ts";
import { type Table, isComplete, rowsHolding } from "../engine/table.ts";
import { asWritten, holdingAt, ranksByTime } from "../language/questions.ts";
import { tokens } from "../language/tokens.ts";
import { DAY, SECOND, type Span, clamp, writeInstant } from "../time/instants.ts";
import { hull } from "../time/view.ts";
import { type Place, hasDrifted, here } from "./place.ts";
import { type Job, Resource } from "./resource.ts";
import { asOf, now, readClock, refresh } from "./store.ts";

/** What is fetched while a clock moves, and once both have rested. */
const FIRST_ROWS = 500;
export const MOST_ROWS = 100_000;
const REST = 250;

export interface Answer {
  goal: string;
  table: Table;
  /** Set if the table has only the rows that hold at this instant. Otherwise it covers the whole timeline. */
  narrowedTo?: number;
  /** Whether the whole timeline has too many rows to list, so that another instant may have quite other rows. */
  isExcerpt?: boolean;
}

interface Request {
  store: string;
  goal: string;
  state: Pick<Args<"table">, "as_of" | "rules_as_of" | "now">;
  at: Place["at"];
}

/** The last answer over the whole timeline, or why there is none. Moving through valid time reuses it. */
let whole: { key: string; limit: number; outcome: PromiseSettledResult<Table> } | undefined;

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
  return whole.outcome.value;
}

function mayPassAtAnInstant(error: unknown): boolean {
  return ["limit", "unbounded", "arithmetic"].includes(problemOf(error).code);
}

/** Gives all the calls for one answer the same `now`. As of a transaction it is that one's instant in any case. */
function withNow(request: Request): Request {
  const isOpen = request.state.as_of === undefined && tokens(request.goal).some(({ text }) => text === "now");
  return isOpen ? { ...request, state: { ...request.state, now: writeInstant(now.peek()) } } : request;
}

async function fetchRows(request: Request, limit: number, job: Job): Promise<Answer> {
  const { goal, state, at } = request;

  if (at === "ever") return { goal, table: await wholeTimeline(request, limit, job) };

  const instant = at === "now" ? now.peek() : at;
  const first =
    !ranksByTime(goal) &&
    (await wholeTimeline(request, FIRST_ROWS, job).catch((error: unknown) => {
      if (!mayPassAtAnInstant(error)) throw error;
    }));
  if (!first) {
    const table = await job.call("table", { ...state, text: goal, at: writeInstant(instant), limit });
    return { goal, table, narrowedTo: instant };
  }
  if (isComplete(first) || first.total <= limit) return { goal, table: await wholeTimeline(request, limit, job) };
  const question = holdingAt(goal, first.columns, instant);
  const table = await job
    .call("table", { ...state, ...question, ever: true, limit })
    .catch(asWritten(goal, first.columns, question));
  return { goal, table, narrowedTo: instant, isExcerpt: first.total > MOST_ROWS };
}

export const answer = new Resource<Request, Answer>(
  () => {
    const goal = here.goal.value;
    if (here.view.value !== "answer" || goal.trim() === "") return undefined;
    return { store: here.store.value, goal, state: asOf.value, at: here.at.value };
  },
  async (request, job, show) => {
    if (!job.isRepeat) {
      const first = await fetchRows(withNow(request), FIRST_ROWS, job);
      if (first.narrowedTo === undefined && isComplete(first.table)) return first;
      show(first);
      await job.pause(REST);
    }
    return fetchRows(withNow(request), MOST_ROWS, job);
  },
);

let fit: { key: string; shown?: Answer; extent?: Span } = { key: "" };

/**
 * The finite ends that the goal has had under any transaction, so that the axis stands still during a drag. Excerpts
 * may be centuries apart, so those add up only within a gesture.
 */
export const answerExtent = computed(() => {
  const [shown, goal] = [answer.result.value, here.goal.value];
  // The last goal's rows stay on show until the new one's are there.
  const key = JSON.stringify([here.store.value, shown?.goal ?? goal]);
  if (key !== fit.key) fit = { key };
  if (shown && shown !== fit.shown) {
    const startsAfresh = (shown.isExcerpt || fit.shown?.isExcerpt) && !hasDrifted();
    fit = { key, shown, extent: hull(shown.table.extent, startsAfresh ? undefined : fit.extent) };
  }
  return fit.extent;
});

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

// With Now pressed, the present is read again when a row starts or ends. A timer overflows after 24 days.
effect(() => {
  if (here.at.value !== "now") return;
  const [shownFor, ends] = [now.value, wholeTable.value?.ends ?? new Float64Array()];
  const next = ends.reduce((least, end) => (end > shownFor && end < least ? end : least), Infinity);
  const timer = setTimeout(refresh, clamp(next - readClock(), SECOND, DAY));
  return () => clearTimeout(timer);
});
