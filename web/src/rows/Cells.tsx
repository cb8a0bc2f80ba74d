import type { JSX } from "preact";

import { showValidity } from "../time/validity.ts";
import { Bars } from "./Bars.tsx";
import { LANE_HEIGHT, type Layout, type Row, cellClass, hasValidity } from "./layout.ts";
import type { Scale } from "./outlines.ts";

const BAR = { top: 5.5, height: 19 };

interface Props {
  row: Row;
  layout: Layout;
  scale: Scale;
  onPress: (event: PointerEvent) => void;
  onWheel: (event: WheelEvent) => void;
}

export function Cells({ row, layout, scale, onPress, onWheel }: Props): JSX.Element {
  const words = showValidity(row.validity) + (row.before ? `; before, ${showValidity(row.before)}` : "");
  const isKnown = hasValidity(row);
  return (
    <>
      {row.cells.map((text, column) => (
        <div
          role="gridcell"
          class={cellClass(row, column)}
          style={{ width: `${layout.widths[column]}px` }}
          title={text}
        >
          {text}
        </div>
      ))}
      <div
        role="gridcell"
        class="lane"
        title={isKnown ? words : undefined}
        aria-label={isKnown ? words : undefined}
        onPointerDown={onPress}
        onWheel={onWheel}
      >
        <svg width={scale.width} height={LANE_HEIGHT} aria-hidden="true">
          <Bars validity={row.validity} before={row.before} scale={scale} {...BAR} />
        </svg>
      </div>
    </>
  );
}
