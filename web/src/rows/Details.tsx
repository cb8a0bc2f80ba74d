import type { JSX } from "preact";

import { IconButton } from "../views/Icon.tsx";
import { type Row, hasValidity } from "./layout.ts";
import { Difference, Intervals } from "./Words.tsx";

interface Props {
  columns: string[];
  row: Row;
  onClose: () => void;
}

/** One row in words, for a list whose rows have no inspector. */
export function Details({ columns, row, onClose }: Props): JSX.Element {
  const { cells, validity, before } = row;
  return (
    <section
      class="details"
      aria-label="Chosen row"
      tabIndex={0}
      onKeyDown={({ key }) => key === "Escape" && onClose()}
    >
      <dl>
        {cells.map((text, column) => (
          <>
            <dt>{columns[column]}</dt>
            <dd>{text}</dd>
          </>
        ))}
        {hasValidity(row) && (
          <>
            <dt>Valid</dt>
            <dd>
              <Intervals validity={validity} />
              {before && <Difference before={before} after={validity} />}
            </dd>
          </>
        )}
        {before && (
          <>
            <dt>Before</dt>
            <dd>
              <Intervals validity={before} />
            </dd>
          </>
        )}
      </dl>
      <IconButton icon="close" label="Close the row" onClick={onClose} />
    </section>
  );
}
