// One row, close up: its history over both clocks, and its proof.

import { computed, signal } from "@preact/signals";
import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

import type { Args } from "../engine/calls.ts";
import { valuesOf } from "../engine/table.ts";
import { aboutRow, asWritten } from "../language/questions.ts";
import { hasLong, named, showCell, showCellUpTo } from "../language/values.ts";
import { More, useAll } from "../rows/Words.tsx";
import { answer } from "../state/answer.ts";
import { go, here } from "../state/place.ts";
import { Resource } from "../state/resource.ts";
import { asOf, now, rulesAsOf } from "../state/store.ts";
import { readInstant, showInstant, writeInstant } from "../time/instants.ts";
import { IconButton } from "../views/Icon.tsx";
import { Pending } from "../views/Notice.tsx";
import { History } from "./History.tsx";
import { Proof } from "./Proof.tsx";

/** How many runs of a history, and bindings of each aggregate, are fetched until the reader asks for more. */
const AT_FIRST = { runs: 2000, bindings: 20 };
const GROWTH = 10;

/** A goal keeps its columns under a transaction at which it fails, so that the row's history stays on show. */
let known: { goal: string; columns: string[]; now: number | undefined } | undefined;

const chosen = computed(() => {
  const shown = answer.result.value;
  if (shown) known = { goal: shown.goal, columns: shown.table.columns, now: shown.table.now };
  const [goal, row, view] = [here.goal.value, here.row.value, here.view.value];
  if (view !== "answer" || row === "" || known?.goal !== goal) return undefined;
  const [columns, values] = [known.columns, valuesOf(row)];
  if (values.length !== columns.length) return undefined;
  const rowNow = known.now === undefined ? undefined : (here.rowNow.value ?? known.now);
  const key = JSON.stringify([goal, row, rowNow]);
  return { key, goal, columns, values, rowNow, question: aboutRow(goal, columns, values) };
});
type Chosen = NonNullable<typeof chosen.value>;

const raised = signal({ key: "", ...AT_FIRST });
const limits = computed(() => (raised.value.key === chosen.value?.key ? raised.value : AT_FIRST));

function showMore(key: string, what: keyof typeof AT_FIRST): void {
  raised.value = { ...limits.value, key, [what]: limits.value[what] * GROWTH };
}

function about({ question: { text, params }, rowNow }: Chosen): Pick<Args<"why">, "text" | "params" | "now"> {
  return { text, params, now: rowNow === undefined ? undefined : writeInstant(rowNow) };
}

const history = new Resource(
  () => chosen.value && { row: chosen.value, rules_as_of: rulesAsOf.value, limit: limits.value.runs },
  async ({ row, ...options }, job) => {
    const runs = job.call("history", { ...about(row), ...options });
    return { key: row.key, runs: await runs.catch(asWritten(row.goal, row.columns, row.question)) };
  },
);

const proof = new Resource(
  () => chosen.value && { row: chosen.value, at: here.at.value, ...asOf.value, limit: limits.value.bindings },
  async ({ row, at, ...options }, job) => {
    const when = at === "ever" ? { ever: true } : { at: writeInstant(at === "now" ? now.peek() : at) };
    const why = job.call("why", { ...about(row), ...options, ...when });
    return { key: row.key, why: await why.catch(asWritten(row.goal, row.columns, row.question)) };
  },
);

function close(): void {
  go({ row: "" });
  requestAnimationFrame(() => document.querySelector<HTMLElement>("[role=grid]")?.focus());
}

addEventListener("keydown", ({ key, target }) => {
  const isNear = target === document.body || (target as Element).closest(".inspector, [role=grid]") !== null;
  if (key === "Escape" && isNear && chosen.value) close();
});

function HistorySection({ row: { key } }: { row: Chosen }): JSX.Element {
  const found = history.result.value;
  return (
    <section aria-labelledby="history">
      <h2 id="history">
        History{" "}
        <span>
          <span class="valid-text">valid time</span> across, <span class="transaction-text">transactions</span> down
        </span>
      </h2>
      {found?.key === key ? (
        <History key={key} runs={found.runs} onMore={() => showMore(key, "runs")} />
      ) : (
        <Pending problem={history.problem.value} />
      )}
    </section>
  );
}

function ProofSection({ row: { key, question } }: { row: Chosen }): JSX.Element {
  const found = proof.result.value?.key === key ? proof.result.value : undefined;
  return (
    <section aria-labelledby="proof">
      <h2 id="proof">
        {found?.why.holds === false ? "Why it does not hold" : "Proof"}{" "}
        {found && (
          <span>
            {found.why.at ? "at " : "over "}
            <span class="valid-text">{found.why.at ? showInstant(readInstant(found.why.at)) : "all time"}</span>, as of{" "}
            <span class="transaction-text">{found.why.tx}</span>
          </span>
        )}
      </h2>
      {found ? (
        <Proof key={key} proof={found.why} goal={question.wrapped} />
      ) : (
        <Pending problem={proof.problem.value} />
      )}
      {found?.why.steps.some(({ omitted }) => omitted) && (
        <More onClick={() => showMore(key, "bindings")}>Show more bindings</More>
      )}
    </section>
  );
}

function Values({ row: { columns, values } }: { row: Chosen }): JSX.Element {
  const [most, button] = useAll(hasLong(values), "whole values");
  return (
    <div>
      {values.length === 0 && <b>The goal</b>}
      <dl>
        {named(columns, values).map(([name, value]) => (
          <div>
            <dt>{name}</dt>
            <dd>{most ? showCellUpTo(value, most) : showCell(value)}</dd>
          </div>
        ))}
      </dl>
      {button}
    </div>
  );
}

function Panel({ row }: { row: Chosen }): JSX.Element {
  const panel = useRef<HTMLElement>(null);
  // In a narrow window the row covers the answer, and must take over its focus for the keys to scroll.
  useLayoutEffect(() => {
    const main = document.querySelector("main");
    if (main && getComputedStyle(main).visibility === "hidden") panel.current?.focus({ preventScroll: true });
  }, []);
  return (
    <aside ref={panel} class="inspector" aria-label="Chosen row" tabIndex={-1}>
      <header>
        <Values key={row.key} row={row} />
        <IconButton icon="close" label="Close the row" onClick={close} />
      </header>
      {row.rowNow !== undefined && (
        <p class="assumed">
          With <code>now</code> as <span class="valid-text">{showInstant(row.rowNow)}</span>
        </p>
      )}
      <HistorySection row={row} />
      <ProofSection row={row} />
    </aside>
  );
}

export function Inspector(): JSX.Element | null {
  return chosen.value ? <Panel row={chosen.value} /> : null;
}
