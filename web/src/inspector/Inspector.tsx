// One row, close up: its history over both clocks, and its proof.

import { computed } from "@preact/signals";
import type { JSX } from "preact";

import { valuesOf } from "../engine/table.ts";
import { aboutRow } from "../language/questions.ts";
import { named, showCell } from "../language/values.ts";
import { answer } from "../state/answer.ts";
import { go, here } from "../state/place.ts";
import { Resource } from "../state/resource.ts";
import { asOf, now, rulesAsOf } from "../state/store.ts";
import { readInstant, showInstant, writeInstant } from "../time/instants.ts";
import { IconButton } from "../views/Icon.tsx";

import { Pending } from "../views/Notice.tsx";
import { History } from "./History.tsx";
import { Proof } from "./Proof.tsx";

const MOST_RUNS = 2000;

/** A goal keeps its columns under a transaction at which it fails, so that the row's history stays on show. */
let known: { goal: string; columns: string[] } | undefined;

const chosen = computed(() => {
  const shown = answer.result.value;
  if (shown) known = { goal: shown.goal, columns: shown.table.columns };
  const [goal, row, view] = [here.goal.value, here.row.value, here.view.value];
  if (view !== "answer" || row === "" || known?.goal !== goal) return undefined;
  const [columns, values] = [known.columns, valuesOf(row)];
  return values.length === columns.length
    ? { row, columns, values, question: aboutRow(goal, columns, values) }
    : undefined;
});

const history = new Resource(
  () => chosen.value && { question: chosen.value.question, row: chosen.value.row, rules: rulesAsOf.value },
  async ({ question: { text, params }, row, rules }, job) => {
    return { row, runs: await job.call("history", { text, params, rules_as_of: rules, limit: MOST_RUNS }) };
  },
);

const proof = new Resource(
  () =>
    chosen.value && { question: chosen.value.question, row: chosen.value.row, state: asOf.value, at: here.at.value },
  async ({ question: { text, params, wrapped }, row, state, at }, job) => {
    const when = at === "ever" ? { ever: true } : { at: writeInstant(at === "now" ? now.peek() : at) };
    return { row, wrapped, why: await job.call("why", { text, params, ...state, ...when }) };
  },
);

function close(): void {
  go({ row: "" });
  requestAnimationFrame(() => document.querySelector<HTMLElement>("[role=grid]")?.focus());
}

// In a narrow window the row covers the grid, and the focus falls to the body.
addEventListener("keydown", ({ key, target }) => {
  const isNear = target === document.body || (target as Element).closest(".inspector, [role=grid]") !== null;
  if (key === "Escape" && isNear && chosen.value) close();
});

function HistorySection({ row }: { row: string }): JSX.Element {
  const found = history.result.value;
  return (
    <section aria-labelledby="history">
      <h2 id="history">
        History{" "}
        <span>
          <span class="valid-text">valid time</span> across, <span class="transaction-text">transactions</span> down
        </span>
      </h2>
      {found?.row === row ? <History runs={found.runs} /> : <Pending problem={history.problem.value} />}
    </section>
  );
}

function ProofSection({ row }: { row: string }): JSX.Element {
  const found = proof.result.value?.row === row ? proof.result.value : undefined;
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
      {found ? <Proof proof={found.why} goal={found.wrapped} /> : <Pending problem={proof.problem.value} />}
    </section>
  );
}

export function Inspector(): JSX.Element | null {
  if (!chosen.value) return null;
  const { row, columns, values } = chosen.value;
  return (
    <aside class="inspector" aria-label="Chosen row">
      <header>
        {values.length === 0 && <b>The goal</b>}
        <dl>
          {named(columns, values).map(([name, value]) => (
            <div>
              <dt>{name}</dt>
              <dd>{showCell(value)}</dd>
            </div>
          ))}
        </dl>
        <IconButton icon="close" label="Close the row" onClick={close} />
      </header>
      <HistorySection row={row} />
      <ProofSection row={row} />
    </aside>
  );
}
