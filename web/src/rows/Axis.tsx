import type { JSX } from "preact";

import { instant, now } from "../state/store.ts";
import { contains } from "../time/instants.ts";
import { ticks } from "../time/ticks.ts";
import { type Scale, xOf } from "./outlines.ts";

const TICK_ROOM = 62;
/** A label nearer than this to an edge would be cut. */
const EDGE = 20;

function ticksOf(scale: Scale): { x: number; label: string }[] {
  const all = ticks(scale.view, Math.max(scale.width / TICK_ROOM, 2));
  return all.map(({ instant, label }) => ({ x: Math.round(xOf(scale, instant)) + 0.5, label }));
}

export function TickLabels({ scale, y }: { scale: Scale; y: number }): JSX.Element {
  const shown = ticksOf(scale).filter(({ x }) => x > EDGE && x < scale.width - EDGE);
  return (
    <g class="tick-labels">
      {shown.map(({ x, label }) => (
        <text x={x} y={y}>
          {label}
        </text>
      ))}
    </g>
  );
}

/** The lines behind the bars: the ticks, the present and the chosen instant. */
export function TickLines({ scale, height }: { scale: Scale; height: number }): JSX.Element {
  const lines = ticksOf(scale).map(({ x }) => `M${x} 0V${height}`);
  return (
    <>
      <path class="tick-lines" d={lines.join("")} />
      {contains(scale.view, now.value) && <path class="now-line" d={`M${xOf(scale, now.value)} 0V${height}`} />}
      <Cursor scale={scale} height={height} />
    </>
  );
}

export function Cursor({ scale, height }: { scale: Scale; height: number }): JSX.Element | null {
  const at = instant.value;
  return at !== undefined && contains(scale.view, at) ? (
    <path class="cursor" d={`M${xOf(scale, at)} 0V${height}`} />
  ) : null;
}

export function Axis({ scale, height }: { scale: Scale; height: number }): JSX.Element {
  const at = instant.value;
  return (
    <svg width={scale.width} height={height} aria-hidden="true">
      <TickLabels scale={scale} y={height - 15} />
      {contains(scale.view, now.value) && at !== now.value && (
        <text class="now-label" x={xOf(scale, now.value)} y={height - 3}>
          now
        </text>
      )}
      {at !== undefined && contains(scale.view, at) && (
        <path class="cursor-head" d={`M${xOf(scale, at)} ${height}l-6-9h12z`} />
      )}
    </svg>
  );
}
