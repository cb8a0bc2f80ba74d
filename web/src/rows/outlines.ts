// The outlines of intervals. An open end comes to a point, and one that is merely out of view is cut off square.

import { type Span, clamp, showInstant, showSpan } from "../time/instants.ts";
import { type Validity, spanAt } from "../time/validity.ts";
import { fraction } from "../time/view.ts";
import { labelWidth } from "./ruler.ts";

export interface Scale {
  view: Span;
  width: number;
}

const THINNEST = 2;
const SLIVER = 5;
const POINT = 7;
const INSET = 4;

export function xOf({ view, width }: Scale, instant: number): number {
  return clamp(fraction(view, instant) * width, -INSET, width + INSET);
}

interface Bar extends Span {
  left: number;
  right: number;
}

/** Slivers that touch make one bar, so there are never more bars than pixels. Between wider ones a seam shows. */
function barsOf(validity: Validity, scale: Scale): Bar[] {
  const bars: Bar[] = [];
  for (let position = 0; position < validity.length; position += 2) {
    const { from, to } = spanAt(validity, position);
    if (from >= scale.view.to) break;
    if (to <= scale.view.from) continue;
    const [left, last] = [xOf(scale, from), bars.at(-1)];
    const right = Math.max(xOf(scale, to), left + THINNEST);
    if (last && left - last.right < 1 && right - last.left < SLIVER) [last.to, last.right] = [to, right];
    else bars.push({ from, to, left, right });
  }
  return bars;
}

export function outline(validity: Validity, scale: Scale, top: number, height: number): string {
  const [middle, bottom] = [top + height / 2, top + height];
  const shapes = barsOf(validity, scale).map(({ from, to, left, right }) => {
    const tip = { left: Math.min(INSET, right - POINT), right: Math.max(scale.width - INSET, left + POINT) };
    const start =
      from > -Infinity
        ? `M${left} ${bottom}V${top}`
        : `M${tip.left + POINT} ${bottom}L${tip.left} ${middle}l${POINT} ${-height / 2}`;
    const end =
      to < Infinity ? `H${right}V${bottom}` : `H${tip.right - POINT}L${tip.right} ${middle}l${-POINT} ${height / 2}`;
    return `${start}${end}Z`;
  });
  return shapes.join("");
}

export interface Label {
  x: number;
  text: string;
  anchor: "start" | "end";
  isOutside?: boolean;
}

const PADDING = 6;
/** No date fits in a narrower bar, so none is spelled for it. */
const NARROWEST_LABELLED = 50;

function inside({ from, to, left, right }: Bar, { view, width }: Scale): Label[] {
  const [first, last] = [Math.max(left, 0) + PADDING, Math.min(right, width) - PADDING];
  if (from === -Infinity && to === Infinity) return [{ x: first + POINT + INSET, text: "always", anchor: "start" }];
  if (last - first < NARROWEST_LABELLED) return [];
  const ends: Label[] = [];
  if (from >= view.from) ends.push({ x: first, text: showInstant(from), anchor: "start" });
  if (to <= view.to) ends.push({ x: last, text: showInstant(to), anchor: "end" });
  const needed = ends.reduce((sum, { text }) => sum + labelWidth(text, "within") + PADDING, 0);
  return needed <= last - first ? ends : [];
}

function beside(bar: Bar, { width }: Scale): Label[] {
  const text = showSpan(bar).replace(/^from (.* to)/, "$1");
  const needed = labelWidth(text, "beside") + PADDING;
  if (width - bar.right > needed) return [{ x: bar.right + PADDING, text, anchor: "start", isOutside: true }];
  return bar.left > needed ? [{ x: bar.left - PADDING, text, anchor: "end", isOutside: true }] : [];
}

/** The finite ends of each bar where they fit inside it, or else beside it if it is the only one. */
export function labels(validity: Validity, scale: Scale): Label[] {
  const bars = barsOf(validity, scale);
  const within = bars.flatMap((bar) => inside(bar, scale));
  return within.length === 0 && validity.length === 2 ? bars.flatMap((bar) => beside(bar, scale)) : within;
}

/** Small arrows at the edges, towards intervals of a row that has none in view. */
export function pointers(validity: Validity, scale: Scale, middle: number): string {
  if (validity.length === 0 || barsOf(validity, scale).length > 0) return "";
  const earlier = (validity[0] ?? NaN) < scale.view.from ? `M10 ${middle - 4}l-4 4 4 4` : "";
  const later = (validity.at(-1) ?? NaN) > scale.view.to ? `M${scale.width - 10} ${middle - 4}l4 4-4 4` : "";
  return earlier + later;
}
