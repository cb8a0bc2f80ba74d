import type { JSX } from "preact";

import { showValidity } from "../time/validity.ts";
import { type Scale, labels, outline, pointers } from "./bars.ts";
import { LANE_HEIGHT, type Layout, type Row } from "./layout.ts";

const BAR = { top: 5.5, height: 19 };

function Lane({ row: { validity, before }, scale }: { row: Row; scale: Scale }): JSX.Element {
  const arrows = pointers(validity, scale, LANE_HEIGHT / 2);
  return (
    <svg width={scale.width} height={LANE_HEIGHT} aria-hidden="true">
      {before && <path class="lost" d={outline(before, scale, BAR.top, BAR.height)} />}
      <path class="bar" d={outline(validity, scale, BAR.top, BAR.height)} />
      {arrows && <path class="pointers" d={arrows} />}
      {labels(validity, scale).map(({ x, text, anchor }) => (
        <text x={x} y={19} text-anchor={anchor}>
          {text}
        </text>
      ))}
    </svg>
  );
}

interface Props {
  row: Row;
  layout: Layout;
  scale: Scale;
  onPress: (event: PointerEvent) => void;
  onWheel: (event: WheelEvent) => void;
}

export function Cells({ row, layout, scale, onPress, onWheel }: Props): JSX.Element {
  const words = showValidity(row.validity) + (row.before ? `; before, ${showValidity(row.before)}` : "");
  const isKnown = row.validity.length > 0 || row.before !== undefined;
  return (
    <>
      {row.cells.map((text, column) => (
        <div
          role="gridcell"
          class={row.isLiteral?.[column] ? "cell literal" : "cell"}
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
        <Lane row={row} scale={scale} />
      </div>
    </>
  );
}
