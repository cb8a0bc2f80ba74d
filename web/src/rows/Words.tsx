// Text that starts short if it is very long, and that a key or a tap makes whole.

import type { ComponentChildren, JSX } from "preact";
import { useMemo, useState } from "preact/hooks";

import { showCount } from "../language/values.ts";
import { MOST_SHOWN, type Validity, showValidity, without } from "../time/validity.ts";

/** With more intervals than this, it is hard to see how two validities differ. */
const FEW = 4;

/** A button in a text. The list or tree around it does not hear of its use. */
export function More({ onClick, children }: { onClick: () => void; children: ComponentChildren }): JSX.Element {
  return (
    <button
      type="button"
      class="more"
      onClick={(event) => (event.stopPropagation(), onClick())}
      onKeyDown={(event) => (event.key === "Enter" || event.key === " ") && event.stopPropagation()}
    >
      {children}
    </button>
  );
}

/** How much of something to show, and the button that lifts the limit, or nothing if `isLong` is false. */
export function useAll(isLong: boolean, what: string): [most: number | undefined, button: JSX.Element | null] {
  const [isAll, setAll] = useState(false);
  const button = <More onClick={() => setAll(!isAll)}>{isAll ? "Show less" : `Show ${what}`}</More>;
  return [isAll ? Infinity : undefined, isLong ? button : null];
}

export function Intervals({ validity }: { validity: Validity }): JSX.Element {
  const count = validity.length / 2;
  const [most, button] = useAll(count > MOST_SHOWN, `all ${showCount(count)} intervals`);
  const phrases = useMemo(() => showValidity(validity, most).split(/(?<=,) /), [validity, most]);
  return (
    <>
      {phrases.map((phrase, index) => [index > 0 && " ", <span class="phrase">{phrase}</span>])}
      {button}
    </>
  );
}

/** What a validity has gained and lost, where that is not plain from reading both. */
export function Difference({ before, after }: { before: Validity; after: Validity }): JSX.Element | null {
  const [gained, lost] = useMemo(() => [without(after, before), without(before, after)], [before, after]);
  if (before.length === 0 || after.length === 0 || Math.max(before.length, after.length) <= 2 * FEW) return null;
  return (
    <>
      {gained.length > 0 && (
        <ins class="difference">
          {" "}
          Gained: <Intervals validity={gained} />
        </ins>
      )}
      {lost.length > 0 && (
        <del class="difference">
          {" "}
          Lost: <Intervals validity={lost} />
        </del>
      )}
    </>
  );
}
