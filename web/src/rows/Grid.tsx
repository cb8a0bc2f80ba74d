// Rows beside their validity. Only those in view have elements.

import type { ComponentChildren, JSX } from "preact";
import { useId, useMemo, useRef, useState } from "preact/hooks";

import { go, here } from "../state/place.ts";
import { view, zoom } from "../state/timeline.ts";
import { clamp } from "../time/instants.ts";
import { context } from "../time/ticks.ts";
import { IconButton } from "../views/Icon.tsx";
import { onKeys } from "../views/keys.ts";
import { useSize } from "../views/size.ts";
import { Axis, TickLines } from "./Axis.tsx";
import type { Scale } from "./outlines.ts";
import { TIMELINE_KEYS, ZOOM_STEP, dragInstant, dragView, wheel } from "./gestures.ts";
import { Cells } from "./Cells.tsx";
import { Details } from "./Details.tsx";
import {
  AXIS_HEIGHT,
  type Layout,
  type Row,
  type Rows,
  headingWidths,
  heightsAt,
  layOut,
  sample,
  totalWidth,
  widened,
} from "./layout.ts";

const OVERSCAN = 4;
const px = (length: number): string => `${length}px`;

interface Props {
  label: string;
  rows: Rows;
  /** Shown in place of the rows if there are none. */
  empty: ComponentChildren;
  isBusy: boolean;
  /** With none, a chosen row is spelled out below the list. */
  onChoose?: (index: number) => void;
}

function Head({ rows, layout, scale }: { rows: Rows; layout: Layout; scale: Scale }): JSX.Element {
  return (
    <div role="row" class="head" aria-rowindex={1} style={{ height: px(layout.headHeight) }}>
      {rows.columns.map((name, column) => (
        <div role="columnheader" class="cell heading" style={{ width: px(layout.widths[column] ?? 0) }} title={name}>
          {name}
        </div>
      ))}
      <div
        role="columnheader"
        class="axis"
        title="Drag to move valid time; scroll to zoom"
        onPointerDown={dragInstant}
        onWheel={(event) => wheel(event, false)}
      >
        <span class="unseen">Valid time</span>
        <Axis scale={scale} height={AXIS_HEIGHT} />
      </div>
    </div>
  );
}

/** Columns only ever widen while their names stay, so that they stand still as a clock moves. */
function useWidths(rows: Rows, inView: (Row | undefined)[]): number[] {
  const widest = useMemo(() => ({ widths: headingWidths(rows.columns) }), [rows.columns.join()]);
  useMemo(() => (widest.widths = widened(widest.widths, sample(rows))), [rows]);
  return (widest.widths = widened(widest.widths, inView));
}

export function Grid({ label, rows, empty, isBusy, onChoose }: Props): JSX.Element {
  const [scroller, hasPanned, id] = [useRef<HTMLDivElement>(null), useRef(false), useId()];
  const { width, height } = useSize(scroller);
  const [scrolled, setScrolled] = useState(0);
  const [lastActive, setActive] = useState(0);
  const [spelled, setSpelled] = useState<{ index: number; cells: string }>();
  const { rowHeight, headHeight } = heightsAt(width);
  const room = Math.max(height - headHeight, 0);
  const page = Math.ceil(room / rowHeight);
  const first = clamp(Math.floor(scrolled / rowHeight) - OVERSCAN, 0, Math.max(rows.count - page - OVERSCAN, 0));
  const count = Math.min(page + 2 * OVERSCAN, rows.count - first);
  const inView = useMemo(
    () => Array.from({ length: count }, (_, offset) => rows.at(first + offset)),
    [rows, first, count],
  );
  const widths = useWidths(rows, inView);
  const layout = useMemo(() => layOut(widths, width), [widths, width]);
  const { timeline } = layout;
  const scale = { view: view.value, width: timeline.width };
  const active = Math.min(lastActive, rows.count - 1);
  // A clock may put another row in the place of the one that was chosen.
  const detailed = useMemo(() => {
    const row = spelled && rows.at(spelled.index);
    return row && row.cells.join() === spelled.cells ? row : undefined;
  }, [rows, spelled]);
  const choose = onChoose ?? ((index: number) => setSpelled({ index, cells: rows.at(index)?.cells.join() ?? "" }));

  function closeDetails(): void {
    setSpelled(undefined);
    scroller.current?.focus();
  }

  function moveTo(wanted: number): void {
    const index = clamp(wanted, 0, Math.max(rows.count - 1, 0));
    const top = clamp(scrolled, (index + 1) * rowHeight - room, index * rowHeight);
    scroller.current?.scrollTo({ top });
    setScrolled(top);
    setActive(index);
  }

  const keys = onKeys({
    ...TIMELINE_KEYS,
    ArrowDown: () => moveTo(active + 1),
    ArrowUp: () => moveTo(active - 1),
    PageDown: () => moveTo(active + page - 1),
    PageUp: () => moveTo(active - page + 1),
    Home: () => moveTo(0),
    End: () => moveTo(rows.count),
    Enter: () => choose(active),
    " ": () => choose(active),
    Escape: detailed && closeDetails,
  });
  const onPress = (event: PointerEvent): void => dragView(event, timeline.width, () => (hasPanned.current = true));

  function drawRow(row: Row | undefined, index: number): JSX.Element {
    const click = (): void => {
      setActive(index);
      if (!hasPanned.current) choose(index);
    };
    return (
      <div
        key={index}
        id={`${id}-${index}`}
        role="row"
        class={`row ${row ? (row.tone ?? "") : "awaited"} ${index === active ? "active" : ""}`}
        aria-rowindex={index + 2}
        aria-selected={row?.isChosen ?? (detailed !== undefined && index === spelled?.index)}
        style={{ top: px(index * rowHeight), height: px(rowHeight) }}
        onClick={click}
      >
        {row && (
          <Cells row={row} layout={layout} scale={scale} onPress={onPress} onWheel={(event) => wheel(event, true)} />
        )}
      </div>
    );
  }

  const overlay = { left: px(timeline.left), top: px(first * rowHeight) };
  const drawn = rows.count === 0 ? 0 : Math.max(count * rowHeight, room);
  return (
    <>
      <div class="rows">
        <div
          ref={scroller}
          role="grid"
          class={`grid ${layout.isStacked ? "stacked" : ""}`}
          tabIndex={0}
          aria-label={label}
          aria-busy={isBusy}
          aria-rowcount={rows.count + 1}
          aria-activedescendant={active >= first && active < first + count ? `${id}-${active}` : undefined}
          onKeyDown={keys}
          onPointerDownCapture={() => (hasPanned.current = false)}
          onScroll={({ currentTarget }) => setScrolled(currentTarget.scrollTop)}
          style={{ "--width": px(totalWidth(layout)) }}
        >
          <Head rows={rows} layout={layout} scale={scale} />
          <div role="rowgroup" class="body" style={{ height: px(rows.count * rowHeight) }}>
            <svg class="overlay" style={overlay} width={timeline.width} height={drawn} aria-hidden="true">
              <TickLines scale={scale} height={drawn} />
            </svg>
            {width > 0 && inView.map((row, offset) => drawRow(row, first + offset))}
          </div>
        </div>
        {rows.count === 0 && <div class="no-rows">{empty}</div>}
      </div>
      {detailed && <Details key={spelled?.index} columns={rows.columns} row={detailed} onClose={closeDetails} />}
    </>
  );
}

/** The line above a grid: what it shows, and the zoom. */
export function Summary({
  children,
  options,
}: {
  children: ComponentChildren;
  options?: ComponentChildren;
}): JSX.Element {
  return (
    <div class="summary">
      <p role="status">{children}</p>
      {options}
      <div class="zoom" role="group" aria-label="Timeline">
        <span>{context(view.value)} UTC</span>
        <IconButton icon="out" label="Zoom out" onClick={() => zoom(ZOOM_STEP)} />
        <IconButton icon="in" label="Zoom in" onClick={() => zoom(1 / ZOOM_STEP)} />
        <IconButton icon="fit" label="Fit the timeline" onClick={here.zoom.value && (() => go({ zoom: undefined }))} />
      </div>
    </div>
  );
}
