import type { Validity } from "../time/validity.ts";
import { textWidth } from "./ruler.ts";

export interface Row {
  cells: string[];
  /** Where the language's values are not strings, which are set in another colour. */
  isLiteral?: boolean[];
  validity: Validity;

  before?: Validity;
  /** A class for the whole row. */
  tone?: string;
  isChosen?: boolean;
}

export interface Rows {
  columns: string[];
  count: number;
  /** Nothing for a row that has not arrived yet. */
  at(index: number): Row | undefined;
}

export interface Layout {
  /** In a narrow window each row's bar goes under its values. */
  isStacked: boolean;
  rowHeight: number;
  headHeight: number;
  widths: number[];
  timeline: { left: number; width: number };
}

export const AXIS_HEIGHT = 36;
export const LANE_HEIGHT = 30;
const STACKED = { below: 560, values: 20, narrowest: 72 };
/** A cell's padding, and two pixels for rounding. */
const PADDING = 20;
/** Where the columns do not fit, none is cut to less than this, and the grid scrolls sideways. */
const NARROWEST_COLUMN = 124;
const NARROWEST_TIMELINE = 260;
const SAMPLED = 200;

/** A row that was asked for at one instant has none, which is not to say that it never holds. */
export function hasValidity({ validity, before }: Row): boolean {
  return validity.length > 0 || before !== undefined;
}

export function cellClass(row: Row, column: number): string {
  return row.isLiteral?.[column] ? "cell literal" : "cell";
}

/** Widens each column to hold its text in these rows. It gives the same array if they all fit. */
export function widened(widths: number[], rows: (Row | undefined)[]): number[] {
  const needed = widths.map((width, column) => {
    const widthIn = (row: Row | undefined): number =>
      row ? textWidth(row.cells[column] ?? "", cellClass(row, column)) : 0;
    return Math.max(width, ...rows.map((row) => Math.ceil(widthIn(row)) + PADDING));
  });
  return needed.some((width, column) => width !== widths[column]) ? needed : widths;
}

export function headingWidths(columns: string[]): number[] {
  return columns.map((name) => Math.ceil(textWidth(name, "cell heading")) + PADDING);
}

/** Rows from all through the list, so that its columns seldom have to widen as it scrolls. */
export function sample(rows: Rows): (Row | undefined)[] {
  const count = Math.min(rows.count, SAMPLED);
  return Array.from({ length: count }, (_, n) => rows.at(Math.round((n * (rows.count - 1)) / Math.max(count - 1, 1))));
}

const sum = (numbers: number[]): number => numbers.reduce((a, b) => a + b, 0);

/** Narrows the widest columns first, until all fit or none can give more. */
function squeezed(widths: number[], room: number, narrowest: number): number[] {
  const capped = (most: number): number[] => widths.map((width) => Math.min(width, most));
  let most = Math.max(Math.min(Math.max(...widths), room), narrowest);
  while (most > narrowest && sum(capped(most)) > room) most--;
  return capped(most);
}

export function heightsAt(width: number): Pick<Layout, "isStacked" | "rowHeight" | "headHeight"> {
  return width < STACKED.below
    ? { isStacked: true, rowHeight: LANE_HEIGHT + STACKED.values, headHeight: AXIS_HEIGHT + STACKED.values + 6 }
    : { isStacked: false, rowHeight: LANE_HEIGHT, headHeight: AXIS_HEIGHT };
}

/** The values come first: none is cut while the timeline has room to give. */
export function layOut(wanted: number[], width: number): Layout {
  const heights = heightsAt(width);
  if (heights.isStacked)
    return { ...heights, widths: squeezed(wanted, width, STACKED.narrowest), timeline: { left: 0, width } };
  const widths = squeezed(wanted, width - NARROWEST_TIMELINE, NARROWEST_COLUMN);
  return {
    ...heights,
    widths,
    timeline: { left: sum(widths), width: Math.max(width - sum(widths), NARROWEST_TIMELINE) },
  };
}

export function totalWidth({ widths, timeline }: Layout): number {
  return Math.max(sum(widths), timeline.left + timeline.width);
}
