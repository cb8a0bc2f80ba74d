import type { JSX } from "preact";

import type { Validity } from "../time/validity.ts";
import { type Scale, labels, outline, pointers } from "./outlines.ts";

interface Props {
  validity: Validity;
  /** Drawn behind the validity, so that what has been lost shows. */
  before: Validity | undefined;
  scale: Scale;
  top: number;
  height: number;
}

export function Bars({ validity, before, scale, top, height }: Props): JSX.Element {
  const middle = top + height / 2;
  const shown = labels(validity, scale).filter(({ isOutside }) => !isOutside || !before?.length);
  const arrows = pointers(validity, scale, middle);
  return (
    <g>
      {before && <path class="lost" d={outline(before, scale, top, height)} />}
      <path class="bar" d={outline(validity, scale, top, height)} />
      {arrows && <path class="pointers" d={arrows} />}
      {shown.map(({ x, text, anchor, isOutside }) => (
        <text class={isOutside ? "beside" : "within"} x={x} y={middle + 4} text-anchor={anchor}>
          {text}
        </text>
      ))}
    </g>
  );
}
