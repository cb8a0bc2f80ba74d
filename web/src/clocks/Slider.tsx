import type { JSX } from "preact";
import { useRef } from "preact/hooks";

import { follow } from "../rows/gestures.ts";
import { clamp } from "../time/instants.ts";

/** As in the style sheet. The thumb's centre stops half of this short of each end. */
const THUMB = 16;

interface Props {
  label: string;
  /** The value in words. */
  text: string;
  least: number;
  most: number;
  value: number;
  onMove: (value: number) => void;
}

/** The browser's own slider jumps to a finger that only means to scroll, so a finger is followed here instead. */
export function Slider({ label, text, least, most, value, onMove }: Props): JSX.Element {
  const isTouched = useRef(false);
  const shown = clamp(value, least, most);

  function press(start: PointerEvent): void {
    isTouched.current = start.pointerType === "touch";
    if (!isTouched.current) return;
    const { left, width } = (start.currentTarget as Element).getBoundingClientRect();
    follow(start, ({ clientX }) => {
      const part = clamp((clientX - left - THUMB / 2) / (width - THUMB), 0, 1);
      onMove(Math.round(least + part * (most - least)));
    });
  }
  const lift = (): void => void (isTouched.current = false);

  return (
    <input
      type="range"
      aria-label={label}
      aria-valuetext={text}
      min={least}
      max={most}
      value={shown}
      onPointerDown={press}
      onTouchEnd={lift}
      onTouchCancel={lift}
      onKeyDown={lift}
      onInput={({ currentTarget: input }) => {
        if (isTouched.current) input.valueAsNumber = shown;
        else onMove(input.valueAsNumber);
      }}
    />
  );
}
