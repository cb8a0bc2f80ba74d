// Where the reader is. All of it is kept in the URL's fragment, and nothing in it can cause a write.

import { computed, signal } from "@preact/signals";

import { valuesOf } from "../engine/table.ts";
import { showLiteral } from "../language/values.ts";
import { type Span, TIMELINE, parseInstant, showInstant } from "../time/instants.ts";
import { bounded } from "../time/view.ts";

export const VIEWS = ["answer", "find", "relations", "rules", "log", "violations", "write"] as const;
export type View = (typeof VIEWS)[number];

export interface Place {
  /** Which of the playground's stores is open. */
  store: string;
  view: View;
  goal: string;
  /** What the Find view looks for, and whether that is one value and not some words. */
  sought: string;
  byValue: boolean;
  at: "ever" | "now" | number;
  /** Whether rows that do not hold at that instant stay in the list. */
  keepsOthers: boolean;
  /** With none, the page follows the latest. */
  tx: number | undefined;
  hasLatestRules: boolean;
  /** The key of the chosen row. */
  row: string;
  /** What `now` stood for in the answer that the row was chosen from. Its values may depend on that. */
  rowNow: number | undefined;
  zoom: Span | undefined;
}

/** A row with longer values is left out of the URL. */
const LONGEST_ROW = 2000;
/** How long a gesture must pause before the URL is written, since browsers limit how often that may happen. */
const PAUSE = 250;

function readRow(key: string): string {
  try {
    valuesOf(key).forEach((value) => showLiteral(value));
    return key;
  } catch {
    return "";
  }
}

function read(fragment: string): Place {
  const fields = new URLSearchParams(fragment.slice(1));
  const get = (name: string): string => fields.get(name) ?? "";
  const [from, to] = [parseInstant(get("from")), parseInstant(get("to"))];
  return {
    store: get("store"),
    view: VIEWS.find((view) => view === get("view")) ?? "answer",
    goal: get("goal"),
    sought: get("find"),
    byValue: get("by") === "value",
    at: get("at") === "now" ? "now" : (parseInstant(get("at")) ?? "ever"),
    keepsOthers: get("others") === "kept",
    tx: /^\d{1,15}$/.test(get("tx")) ? Number(get("tx")) : undefined,
    hasLatestRules: get("rules") === "latest",
    row: readRow(get("row")),
    rowNow: parseInstant(get("now")),
    zoom: from !== undefined && to !== undefined && from < to ? bounded({ from, to }) : undefined,
  };
}

function fragmentOf(place: Place): string {
  const { store, view, goal, sought, byValue, at, keepsOthers, tx, hasLatestRules, row, rowNow, zoom } = place;
  const time = (instant: number): string => showInstant(instant).replace(" ", "T");
  const hasRow = row !== "" && row.length <= LONGEST_ROW;
  const fields = {
    store,
    view: view === "answer" ? "" : view,
    goal,
    find: sought,
    by: byValue ? "value" : "",
    at: typeof at === "number" ? time(at) : at === "now" ? at : "",
    others: keepsOthers ? "kept" : "",
    tx: String(tx ?? ""),
    rules: hasLatestRules ? "latest" : "",
    row: hasRow ? row : "",
    now: hasRow && rowNow !== undefined ? time(rowNow) : "",
    from: zoom ? time(zoom.from) : "",
    to: zoom ? time(Math.min(zoom.to, TIMELINE.to - 1)) : "",
  };
  return `#${new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== ""))}`;
}

export const START = read("");
export const place = signal(read(location.hash));

/** Each field alone, so that a reader of one is not woken by the others. */
export const here = Object.fromEntries(
  Object.keys(START).map((name) => [name, computed(() => place.value[name as keyof Place])]),
) as unknown as { readonly [Name in keyof Place]: { readonly value: Place[Name] } };

/** The fields that the last step of the browser's history was a gesture over, and a write that is yet to be made. */
let lastGesture = "";
let pending: { timer: number; gesture: string } | undefined;
let wasLastAGesture = false;

/** Whether the reader came here by a gesture, under which the picture should hold still. */
export function hasDrifted(): boolean {
  return wasLastAGesture;
}

function record(gesture: string): void {
  clearTimeout(pending?.timer);
  pending = undefined;
  const fragment = fragmentOf(place.peek());
  if (fragment === fragmentOf(read(location.hash))) return;
  history[gesture !== "" && gesture === lastGesture ? "replaceState" : "pushState"](null, "", fragment);
  lastGesture = gesture;
}

/** Takes a step that Back undoes. */
export function go(changes: Partial<Place>): void {
  if (pending) record(pending.gesture);
  wasLastAGesture = false;
  place.value = { ...place.peek(), ...changes };
  record("");
}

/** Moves as part of a gesture, such as a drag, which Back undoes as a whole. */
export function drift(changes: Partial<Place>): void {
  const gesture = Object.keys(changes).join();
  if (pending && pending.gesture !== gesture) record(pending.gesture);
  clearTimeout(pending?.timer);
  pending = { gesture, timer: window.setTimeout(() => record(gesture), PAUSE) };
  wasLastAGesture = true;
  place.value = { ...place.peek(), ...changes };
}

/** Moves and leaves no step behind. */
export function settle(changes: Partial<Place>): void {
  place.value = { ...place.peek(), ...changes };
  history.replaceState(null, "", fragmentOf(place.value));
}

export function goToGoal(goal: string): void {
  go(goal === here.goal.value ? { view: "answer" } : { view: "answer", goal, row: "", zoom: undefined });
}

addEventListener("popstate", () => {
  clearTimeout(pending?.timer);
  [pending, lastGesture, wasLastAGesture] = [undefined, "", false];
  place.value = read(location.hash);
});
