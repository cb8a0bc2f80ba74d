// What the page knows of the store as a whole.

import { batch, computed, signal } from "@preact/signals";

import type { Reply } from "../engine/calls.ts";
import { readInstant } from "../time/instants.ts";
import { here } from "./place.ts";

export const status = signal<Reply<"status">>();
export const connection = signal<"opening" | "live" | "lost" | "unreadable" | "refused" | "local">("opening");
/** Why the playground's stores last only as long as this tab, if so. */
export const whyUnkept = signal<string>();

/** Changes whenever what has been read may be out of date. */
export const edition = signal(0);

/** How far the engine's clock is ahead of the browser's, which may be on another machine. */
let clockOffset = 0;
/** A clock that seems behind by less than this is taken to be the same one, heard of late. */
const SLOWEST_NEWS = 5000;
export const readClock = (): number => Date.now() + clockOffset;

const isAtNow = computed(() => here.at.value === "now");
/** The present, which is read again for each new question and then stands, so that all of the page agrees on it. */
export const now = computed(() => {
  void [edition.value, here.view.value, here.goal.value, here.tx.value, isAtNow.value];
  return readClock();
});

export const latest = computed(() => status.value?.tx ?? 0);
export const isWritable = computed(() => status.value !== undefined && status.value.access !== "read");
/** The transaction that is being read. */
export const reading = computed(() => here.tx.value ?? latest.value);

/** The instant that is asked about, unless all are. */
export const instant = computed(() => {
  const at = here.at.value;
  return at === "ever" ? undefined : at === "now" ? now.value : at;
});

export const rulesAsOf = computed(() => (here.hasLatestRules.value ? ("latest" as const) : undefined));
/** The options that name the state to read. */
export const asOf = computed(() => ({ as_of: here.tx.value, rules_as_of: rulesAsOf.value }));

export function refresh(): void {
  edition.value = edition.peek() + 1;
}

export function learn(news: Reply<"status">): void {
  const ahead = readInstant(news.now) - Date.now();
  clockOffset = ahead < 0 && ahead > -SLOWEST_NEWS ? 0 : ahead;
  batch(() => {
    status.value = news;
    refresh();
  });
}
