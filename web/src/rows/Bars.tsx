import type { JSX } from "preact";

import { type Validity, without } from "../time/validity.ts";
import { type Scale, labels, outline, pointers } from "./outlines.ts";

interface Props {
  validity: Validity;
  /** An earlier validity. What has been lost of it is drawn too. */
  before: Validity | undefined;
  scale: Scale;
  top: number;
  height: number;
}

export function Bars({ validity, before, scale, top, height }: Props): JSX.Element {
  const middle = top + height / 2;
  const lost = before ? without(before, validity) : new Float64Array();
  const shown = labels(validity, scale).filter(({ isOutside }) => !isOutside || lost.length === 0);
  const arrows = pointers(validity, scale, middle);
  return (
    <g>
      {lost.length > 0 && <path class="lost" d={outline(lost, scale, top, height)} />}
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
