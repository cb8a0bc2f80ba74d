// A row over both clocks. Each band is a run of transactions in which the row had one validity.

import type { JSX } from "preact";
import { useMemo, useRef } from "preact/hooks";

import { atTransaction } from "../clocks/TransactionClock.tsx";
import type { Reply } from "../engine/calls.ts";
import { showCount } from "../language/values.ts";
import { Cursor, TickLabels, TickLines } from "../rows/Axis.tsx";
import { Bars } from "../rows/Bars.tsx";
import { type Scale, outline } from "../rows/outlines.ts";
import { follow } from "../rows/gestures.ts";
import { labelWidth } from "../rows/ruler.ts";
import { Difference, Intervals, More, useAll } from "../rows/Words.tsx";
import { drift } from "../state/place.ts";
import { reading } from "../state/store.ts";
import { instantNear, view } from "../state/timeline.ts";
import { clamp } from "../time/instants.ts";
import { type Validity, readValidity } from "../time/validity.ts";
import { useSize } from "../views/size.ts";

type Runs = Reply<"history">;

interface Band {
  first: number;
  last: number;
  validity: Validity;
}

const AXIS = 20;
const GAP = 3.5;
const BAND = { tallest: 30, labelled: 15, room: 270 };
const MOST_LISTED = 100;
const NEVER: Validity = new Float64Array();

/** All transactions from the first on, with empty bands where the row did not hold. */
function bandsOf({ tx: latest, rows, truncated }: Runs): Band[] {
  const bands: Band[] = [];
  const fillUpTo = (last: number): void => {
    const first = (bands.at(-1)?.last ?? 0) + 1;
    if (first <= last) bands.push({ first, last, validity: NEVER });
  };
  for (const {
    tx: [first, end],
    valid = [],
  } of rows) {
    fillUpTo(first - 1);
    bands.push({ first, last: (end ?? latest + 1) - 1, validity: readValidity(valid) });
  }
  if (!truncated) fillUpTo(latest);
  return bands;
}

function nameOf({ first, last }: Band): string {
  return first === last ? String(first) : `${first}–${last}`;
}

function strip({ validity }: Band, index: number, bands: Band[], scale: Scale, height: number): JSX.Element {
  const top = index * height;
  if (height < BAND.labelled) return <path class="bar dense" d={outline(validity, scale, top, height)} />;
  const before = bands[index - 1]?.validity;
  return (
    <>
      <Bars validity={validity} before={before} scale={scale} top={top + GAP} height={height - 2 * GAP} />
      {validity.length === 0 && (
        <text class="beside" x={6} y={top + height / 2 + 4}>
          {index === 0 ? "not known yet" : "no longer believed"}
        </text>
      )}
    </>
  );
}

function Picture({ bands, width }: { bands: Band[]; width: number }): JSX.Element {
  const longest = useMemo(() => bands.map(nameOf).reduce((a, b) => (b.length > a.length ? b : a), "000"), [bands]);
  const gutter = labelWidth(longest, "run-name transaction-text") + 14;
  const scale = { view: view.value, width: Math.max(width - gutter, 0) };
  const each = Math.min(BAND.room / bands.length, BAND.tallest);
  const [height, labelEvery] = [each * bands.length, Math.ceil(BAND.labelled / each)];
  const current = bands.findIndex(({ first, last }) => first <= reading.value && reading.value <= last);
  const strips = useMemo(
    () => bands.map((band, index) => strip(band, index, bands, scale, each)),
    [bands, scale.view, scale.width],
  );

  function moveClocks(start: PointerEvent): void {
    const box = (start.currentTarget as Element).getBoundingClientRect();
    follow(start, ({ clientX, clientY }) => {
      const band = bands[clamp(Math.floor((clientY - box.top - AXIS) / each), 0, bands.length - 1)];
      if (band) drift({ at: instantNear((clientX - box.left - gutter) / scale.width), ...atTransaction(band.last) });
    });
  }

  return (
    <svg
      width={width}
      height={AXIS + height + 1}
      role="img"
      aria-label="The row's validity in each run of transactions, which the list below gives in words"
      onPointerDown={moveClocks}
    >
      {current >= 0 && (
        <rect class="current" x={0} y={AXIS + current * each} width={width} height={Math.max(each, 2)} rx={4} />
      )}
      {bands.map(
        (band, index) =>
          index % labelEvery === 0 && (
            <text
              class={index === current ? "run-name transaction-text" : "run-name"}
              x={gutter - 8}
              y={AXIS + (index + 0.5) * each + 4}
            >
              {nameOf(band)}
            </text>
          ),
      )}
      <svg x={gutter} width={scale.width} height={AXIS}>
        <TickLabels scale={scale} y={12} />
      </svg>
      <svg x={gutter} y={AXIS} width={scale.width} height={height}>
        <TickLines scale={scale} height={height} />
        {strips}
        {each < BAND.labelled && <Cursor scale={scale} height={height} />}
      </svg>
    </svg>
  );
}

function InWords({ bands }: { bands: Band[] }): JSX.Element {
  const [most = MOST_LISTED, button] = useAll(bands.length > MOST_LISTED, `all ${showCount(bands.length)} runs`);
  const first = Math.max(bands.length - most, 0);
  return (
    <details>
      <summary>In words{first > 0 && `, the last ${most}`}</summary>
      {button}
      <ul>
        {bands.slice(first).map((band, offset) => (
          <li key={band.first}>
            <span class="transaction-text">{nameOf(band)}</span> <Intervals validity={band.validity} />
            <Difference before={bands[first + offset - 1]?.validity ?? NEVER} after={band.validity} />
          </li>
        ))}
      </ul>
    </details>
  );
}

export function History({ runs, onMore }: { runs: Runs; onMore: () => void }): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const [{ width }, bands] = [useSize(frame), useMemo(() => bandsOf(runs), [runs])];
  return (
    <div class="history" ref={frame}>
      {width > 0 && bands.length > 0 && <Picture bands={bands} width={width} />}
      {runs.truncated && (
        <p>
          <span class="cut">Only the first {showCount(runs.rows.length)} runs are here</span>
          <More onClick={onMore}>Show later runs</More>
        </p>
      )}
      {useMemo(
        () => (
          <InWords bands={bands} />
        ),
        [bands],
      )}
    </div>
  );
}
