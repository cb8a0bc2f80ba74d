import { clamp } from "../time/instants.ts";
import type { Validity } from "../time/validity.ts";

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
const LETTER = 7.6;
const PADDING = 26;
const COLUMN = { narrowest: 124, widest: 440 };
const NARROWEST_TIMELINE = 260;
const SAMPLED = 200;

/** In Latin letters, of which an ideograph or an emoji takes about two. */
function lengthOf(text: string): number {
  return text.length + (text.match(/[\u2e80-\ud7a3\uff00-\uff60]/g)?.length ?? 0);
}

/** The length of each column's longest text, among rows from all through the list. */
export function measure(rows: Rows): number[] {
  const lengths = rows.columns.map((name) => name.length);
  const sampled = Math.min(rows.count, SAMPLED);
  for (let sample = 0; sample < 2 * sampled; sample++) {
    const index = sample < sampled ? sample : Math.floor(((sample - sampled) * rows.count) / sampled);
    rows.at(index)?.cells.forEach((text, column) => (lengths[column] = Math.max(lengths[column] ?? 0, lengthOf(text))));
  }
  return lengths;
}

const sum = (numbers: number[]): number => numbers.reduce((a, b) => a + b, 0);

/** Narrows the widest columns first, until all fit or none can give more. */
function squeezed(widths: number[], room: number, narrowest: number): number[] {
  const capped = (most: number): number[] => widths.map((width) => Math.min(width, most));
  let most = COLUMN.widest;
  while (most > narrowest && sum(capped(most)) > room) most -= 4;
  return capped(most);
}

export function layOut(lengths: number[], width: number): Layout {
  const wanted = lengths.map((length) => Math.round(clamp(length * LETTER + PADDING, 56, COLUMN.widest)));
  if (width < STACKED.below) {
    const [rowHeight, headHeight] = [LANE_HEIGHT + STACKED.values, AXIS_HEIGHT + STACKED.values + 6];
    return {
      isStacked: true,
      rowHeight,
      headHeight,
      widths: squeezed(wanted, width, STACKED.narrowest),
      timeline: { left: 0, width },
    };
  }
  const widths = squeezed(wanted, Math.min(width * 0.55, width - NARROWEST_TIMELINE), COLUMN.narrowest);
  const timeline = { left: sum(widths), width: Math.max(width - sum(widths), NARROWEST_TIMELINE) };
  return { isStacked: false, rowHeight: LANE_HEIGHT, headHeight: AXIS_HEIGHT, widths, timeline };
}

export function totalWidth({ widths, timeline }: Layout): number {
  return Math.max(sum(widths), timeline.left + timeline.width);
}
