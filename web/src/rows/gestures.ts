// Moving about the timeline with a pointer, a wheel or keys.

import { drift, go } from "../state/place.ts";
import { instantNear, pan, zoom } from "../state/timeline.ts";

export const ZOOM_STEP = 1.6;
const PAN_STEP = 0.15;
/** A pointer that moves less than this has clicked. */
const SLACK = 4;
const FINGER_SLACK = 10;

export const TIMELINE_KEYS = {
  "+": () => zoom(1 / ZOOM_STEP),
  "=": () => zoom(1 / ZOOM_STEP),
  "-": () => zoom(ZOOM_STEP),
  "0": () => go({ zoom: undefined }),
  ArrowLeft: () => pan(-PAN_STEP),
  ArrowRight: () => pan(PAN_STEP),
};

function partOf(box: DOMRect, { clientX }: MouseEvent): number {
  return (clientX - box.left) / box.width;
}

/**
 * Follows a pressed pointer until it is let go, wherever it goes. A finger may be about to scroll, so it counts only
 * once it has tapped or gone sideways.
 */
export function follow(start: PointerEvent, move: (event: PointerEvent) => void): void {
  if (start.button !== 0 || !start.isPrimary) return;
  const ended = new AbortController();
  const on = (name: "pointermove" | "pointerup" | "pointercancel", act: (event: PointerEvent) => void): void =>
    addEventListener(name, (event) => event.pointerId === start.pointerId && act(event), { signal: ended.signal });
  let isMeant = start.pointerType === "mouse";
  on("pointermove", (event) => {
    const [across, down] = [Math.abs(event.clientX - start.clientX), Math.abs(event.clientY - start.clientY)];
    isMeant ||= across > FINGER_SLACK && across > down;
    if (isMeant) move(event);
    else if (down > FINGER_SLACK) ended.abort();
  });
  on("pointerup", () => {
    if (!isMeant) move(start);
    ended.abort();
  });
  on("pointercancel", () => ended.abort());
  if (isMeant) move(start);
}

export function dragInstant(start: PointerEvent): void {
  const box = (start.currentTarget as Element).getBoundingClientRect();
  follow(start, (event) => drift({ at: instantNear(partOf(box, event)) }));
}

/** Calls `onMoved` once the press has turned out to be no click. */
export function dragView(start: PointerEvent, width: number, onMoved: () => void): void {
  let [last, hasMoved] = [start.clientX, false];
  follow(start, ({ clientX }) => {
    hasMoved ||= Math.abs(clientX - start.clientX) > SLACK;
    if (!hasMoved) return;
    onMoved();
    pan((last - clientX) / width);
    last = clientX;
  });
}

/** A pinch, or the wheel with Ctrl, zooms, and sideways it pans. The plain wheel zooms only if it has nothing to scroll. */
export function wheel(event: WheelEvent, scrolls: boolean): void {
  const box = (event.currentTarget as Element).getBoundingClientRect();
  const sideways = event.shiftKey
    ? event.deltaX + event.deltaY
    : Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;
  if (sideways) pan(sideways / box.width);
  else if (event.ctrlKey || event.metaKey || !scrolls)
    zoom(Math.exp(Math.max(-60, Math.min(event.deltaY, 60)) / 200), partOf(box, event));
  else return;
  event.preventDefault();
}
