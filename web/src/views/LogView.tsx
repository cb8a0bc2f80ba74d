import type { JSX } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";

import { atTransaction } from "../clocks/TransactionClock.tsx";
import type { Reply } from "../engine/calls.ts";
import { declaration } from "../language/relations.ts";
import { statements } from "../language/tokens.ts";
import { counted, showCount, showFact } from "../language/values.ts";
import { Grid, Summary } from "../rows/Grid.tsx";
import type { Row, Rows } from "../rows/layout.ts";
import { changes, log } from "../state/log.ts";
import { drift, go } from "../state/place.ts";
import { latest, reading } from "../state/store.ts";
import { clamp, readInstant, showToSecond } from "../time/instants.ts";
import { readValidity } from "../time/validity.ts";
import { Code } from "./Code.tsx";
import { onKeys } from "./keys.ts";
import { Notice, Pending } from "./Notice.tsx";

type Entry = Reply<"log">["transactions"][number];
type Changes = Reply<"changes">;

const MOST_NAMED = 6;

function Commit({ tx, time, asserted, retracted, meta, erasure }: Entry): JSX.Element {
  const notes = Object.entries(meta).map(([key, value]) => (key === "reason" ? value : `${key}: ${value}`));
  if (erasure) notes.unshift("An erasure");
  return (
    <li id={`commit-${tx}`} role="option" aria-selected={tx === reading.value} onClick={() => go(atTransaction(tx))}>
      <b>{tx}</b>
      <time>{showToSecond(readInstant(time))}</time>
      <span class="counts">
        {asserted > 0 && <ins title="asserted">+{showCount(asserted)}</ins>}{" "}
        {retracted > 0 && <del title="retracted">−{showCount(retracted)}</del>}
      </span>
      {notes.length > 0 && (
        <p class="notes" title={notes.join("\n")}>
          {notes.join(" · ")}
        </p>
      )}
    </li>
  );
}

function Commits({ entries }: { entries: Entry[] }): JSX.Element {
  const [list, tx] = [useRef<HTMLUListElement>(null), reading.value];
  const [newest, oldest] = [entries[0]?.tx ?? 0, entries.at(-1)?.tx ?? 0];
  const move = (to: number) => () => drift(atTransaction(clamp(to, 1, latest.value)));
  const keys = {
    ArrowUp: move(tx + 1),
    ArrowDown: move(tx - 1),
    PageUp: move(tx + 10),
    PageDown: move(tx - 10),
    Home: move(Infinity),
    End: move(1),
  };
  useEffect(
    () => list.current?.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" }),
    [tx, newest],
  );
  return (
    <div class="commits">
      {newest < latest.value && <button onClick={move(newest + 1)}>Newer</button>}
      <ul
        ref={list}
        role="listbox"
        aria-label="Transactions"
        tabIndex={0}
        aria-activedescendant={oldest <= tx && tx <= newest ? `commit-${tx}` : undefined}
        onKeyDown={onKeys(keys)}
      >
        {entries.map((entry) => (
          <Commit key={entry.tx} {...entry} />
        ))}
      </ul>
      {oldest > 1 && <button onClick={move(oldest - 1)}>Older</button>}
    </div>
  );
}

function changedRow({ statement, relation, values, before, after }: Changes["statements"][number]): Row {
  const tone = !before?.length ? "added" : after?.length ? "changed" : "removed";
  const cells = [tone, `#${statement}`, showFact(relation, values)];
  return {
    cells,
    tone,
    validity: readValidity(after ?? []),
    before: before?.length ? readValidity(before) : undefined,
  };
}

/** The statements that a program lost, and then those that it gained. */
function ProgramChange({ name, before, after }: Changes["programs"][number]): JSX.Element {
  const partsOf = (program: string | null): Set<string> =>
    new Set(statements(program ?? "").map(({ text }) => `${text}.`));
  const only = (these: Set<string>, those: Set<string>): string[] => [...these].filter((line) => !those.has(line));
  const [old, current] = [partsOf(before), partsOf(after)];
  return (
    <section>
      <h3>
        Program {name} {before === null ? "defined" : after === null ? "dropped" : "changed"}
      </h3>
      {only(old, current).map((line) => (
        <del>
          <Code text={line} />
        </del>
      ))}
      {only(current, old).map((line) => (
        <ins>
          <Code text={line} />
        </ins>
      ))}
    </section>
  );
}

function Definitions({ declarations, programs }: Changes): JSX.Element | null {
  if (declarations.length + programs.length === 0) return null;
  return (
    <div class="definitions" tabIndex={0} role="group" aria-label="Definitions">
      {declarations.length > 0 && (
        <section>
          <h3>Relations</h3>
          {declarations.map(({ before, after }) => (
            <>
              {before && (
                <del>
                  <Code text={declaration(before)} />
                </del>
              )}
              {after && (
                <ins>
                  <Code text={declaration(after)} />
                </ins>
              )}
            </>
          ))}
        </section>
      )}
      {programs.map((program) => (
        <ProgramChange {...program} />
      ))}
    </div>
  );
}

function CommitChanges({ commit }: { commit: Changes }): JSX.Element {
  const { tx, total, relations, statements: listed } = commit;
  const rows = useMemo((): Rows => {
    const at = (index: number): Row | undefined => listed[index] && changedRow(listed[index]);
    return { columns: ["Change", "Id", "Fact"], count: listed.length, at };
  }, [listed]);
  return (
    <>
      <Summary>
        <b class="transaction-text">Transaction {tx}</b> changed {counted(total, "statement")}
        {relations.length > 1 &&
          relations.length <= MOST_NAMED &&
          `: ${relations.map((each) => `${showCount(each.statements)} of ${each.name}`).join(", ")}`}
        {total > listed.length && <span class="cut">Only the first {showCount(listed.length)} are listed</span>}
      </Summary>
      <Definitions {...commit} />
      {total > 0 && <Grid label="Changes" rows={rows} empty={null} isBusy={changes.isBusy.value} />}
    </>
  );
}

export function LogView(): JSX.Element {
  const [entries, commit] = [log.result.value, changes.result.value];
  if (!entries) return <Pending problem={log.problem.value} />;
  if (latest.value === 0) return <Notice title="Nothing has been committed yet" />;
  return (
    <div class="log">
      <Commits entries={entries} />
      <div class="changes">
        {reading.value === 0 ? (
          <Notice title="Transaction 0 is the empty store" />
        ) : commit ? (
          <CommitChanges commit={commit} />
        ) : (
          <Pending problem={changes.problem.value} />
        )}
      </div>
    </div>
  );
}
