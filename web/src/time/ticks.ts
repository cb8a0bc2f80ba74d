// Where an axis has its marks: on calendar boundaries, from milliseconds to millennia.

import { DAY, HOUR, MINUTE, SECOND, type Span, YEAR, writeInstant } from "./instants.ts";

export interface Tick {
  instant: number;
  label: string;
}

const MONTH = YEAR / 12;
const MONTH_NAMES = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

const times = (unit: number, counts: number[]): number[] => counts.map((count) => count * unit);

const WITHIN_A_DAY = [
  ...times(1, [1, 2, 5, 10, 20, 50, 100, 200, 500]),
  ...times(SECOND, [1, 2, 5, 15, 30]),
  ...times(MINUTE, [1, 2, 5, 15, 30]),
  ...times(HOUR, [1, 2, 3, 6, 12]),
];
const STEPS = [
  ...WITHIN_A_DAY,
  ...times(DAY, [1, 2, 7, 14]),
  ...times(MONTH, [1, 2, 3, 6]),
  ...times(YEAR, [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000]),
];

/** About `most` ticks or fewer. */
export function ticks(view: Span, most: number): Tick[] {
  const step = STEPS.find((each) => (view.to - view.from) / each <= most) ?? 10000 * YEAR;
  const instants = step < MONTH ? evenly(view, step) : byMonths(view, Math.round(step / MONTH));
  return instants.map((instant) => ({ instant, label: label(instant, step) }));
}

/** The instants of a view that a pointer can choose: `least` to `most` times a round step of a day at most. */
export function roundInstants({ from, to }: Span): { step: number; least: number; most: number } {
  const step = [DAY, HOUR, 15 * MINUTE, MINUTE, SECOND, 100, 10].find((each) => (to - from) / each >= 100) ?? 1;
  return { step, least: Math.ceil(from / step), most: Math.floor((to - 1) / step) };
}

function evenly({ from, to }: Span, step: number): number[] {
  if (step > DAY) return evenly({ from, to }, DAY).filter((day) => startsPartOfMonth(day, step / DAY));
  const instants = [];
  for (let instant = Math.ceil(from / step) * step; instant < to; instant += step) instants.push(instant);
  return instants;
}

/** Counts from the 1st of each month, and leaves out a last day that would crowd the next 1st. */
function startsPartOfMonth(day: number, days: number): boolean {
  const date = new Date(day);
  const leavesRoom = new Date(day + (days - 1) * DAY).getUTCMonth() === date.getUTCMonth();
  return (date.getUTCDate() - 1) % days === 0 && leavesRoom;
}

function byMonths({ from, to }: Span, months: number): number[] {
  // `Date.UTC` takes the years 0 to 99 for the 1900s, so months are counted from 1970.
  const start = (month: number): number => Date.UTC(1970, month - 1970 * 12);
  const instants = [];
  const first = Math.floor((new Date(from).getUTCFullYear() * 12) / months) * months;
  for (let month = first; start(month) < to; month += months) instants.push(start(month));
  return instants.filter((instant) => instant >= from);
}

/** Names the largest unit that starts at the instant. */
function label(instant: number, step: number): string {
  const date = new Date(instant);
  const clock = writeInstant(instant).slice(-13, -1);
  if (instant % SECOND !== 0) return clock.slice(5);
  if (instant % DAY !== 0) return clock.slice(0, step < MINUTE ? 8 : 5);
  const month = MONTH_NAMES[date.getUTCMonth()] ?? "";
  if (step >= MONTH) return date.getUTCMonth() === 0 ? String(date.getUTCFullYear()) : month;
  return `${month} ${date.getUTCDate()}`;
}

/** What the ticks' labels leave out, such as the year of a view of some days. */
export function context({ from, to }: Span): string {
  const [length, start] = [to - from, writeInstant(from)];
  if (length > 2 * YEAR) return "";
  if (length > 2 * DAY) return [...new Set([from, to - 1].map((end) => new Date(end).getUTCFullYear()))].join("–");
  return length > 10 * SECOND ? start.slice(0, -14) : start.slice(0, -8).replace("T", " ");
}
