import { computed, effect, untracked } from "@preact/signals";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { Draft } from "../editor/draft.ts";
import { Diagnostics, Editor } from "../editor/Editor.tsx";
import type { Warning } from "../engine/calls.ts";
import { type Table, keyOf, validityOf, valuesOf } from "../engine/table.ts";
import { counted, showCell, showCount } from "../language/values.ts";
import { Grid, Summary } from "../rows/Grid.tsx";
import type { Row, Rows } from "../rows/layout.ts";
import { ranksByTime } from "../language/questions.ts";
import { type Answer, MOST_ROWS, answer, holding } from "../state/answer.ts";
import { go, goToGoal, here } from "../state/place.ts";
import { instant, refresh } from "../state/store.ts";
import { showInstant } from "../time/instants.ts";
import { holdsAt } from "../time/validity.ts";
import { Notice, Pending, Warnings } from "./Notice.tsx";
import { Welcome } from "./Welcome.tsx";

const draft = new Draft(false);
effect(() => void (draft.text.value = here.goal.value));

effect(() => {
  const problem = answer.problem.value;
  draft.failure.value = problem && { text: untracked(() => here.goal.value), problem };
});

const prompt = computed(() => (/[?:]-/.test(draft.text.value) ? "" : "?-"));

function run(): void {
  ask(draft.text.value);
}

addEventListener("keydown", (event) => {
  const isTyping = (event.composedPath()[0] as HTMLElement).matches("input[type=text], select, [contenteditable]");
  if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  go({ view: "answer" });
  draft.wantsFocus.value = true;
});

/** Answers a goal, in place of whatever was being typed, and afresh if it is on show already. */
export function ask(goal: string): void {
  draft.text.value = goal;
  if (goal === here.goal.value && here.view.value === "answer") refresh();
  else goToGoal(goal);
}

function rowOf(table: Table, row: number): Row {
  const values = valuesOf(keyOf(table, row));
  const isLiteral = values.map((value) => typeof value !== "string");
  return { cells: values.map(showCell), isLiteral, validity: validityOf(table, row) };
}

function Tally({ goal, table, narrowedTo }: Answer): JSX.Element {
  const [held, at] = [holding.value?.length, narrowedTo ?? instant.value];
  const count = held ?? table.total;
  const whyNoBars = ranksByTime(goal) ? "the rows are ranked at this instant alone" : "the goal fails over all time";
  const isAtInstant = at !== undefined && (held ?? narrowedTo) !== undefined;
  return (
    <>
      <b>{held === undefined ? counted(count, "row") : `${showCount(held)} of ${counted(table.total, "row")}`}</b>{" "}
      {isAtInstant ? "at " : "over "}
      <span class="valid-text">{isAtInstant ? showInstant(at) : "all time"}</span>, as of{" "}
      <span class="transaction-text">transaction {table.tx}</span>
      {table.length > 0 && table.ends.length === 0 && <span class="cut">No bars: {whyNoBars}</span>}
      {table.total > MOST_ROWS && <span class="cut">Only the first {showCount(MOST_ROWS)} are listed</span>}
    </>
  );
}

function NoRows({ table, narrowedTo }: Answer): JSX.Element {
  if (table.total === 0 && narrowedTo === undefined) {
    // The editor shows those that a check of the text alone gives.
    const isNew = ({ message }: Warning): boolean => !draft.diagnostics?.some((known) => known.message === message);
    return (
      <Notice title="No rows">
        <p>As of transaction {table.tx}, this goal holds at no time.</p>
        <Warnings list={table.warnings.filter(isNew)} />
      </Notice>
    );
  }
  return (
    <Notice title="Nothing holds at this instant">
      <button onClick={() => go({ at: "ever" })}>Show all time</button>
    </Notice>
  );
}

function AnswerRows(shown: Answer): JSX.Element {
  const { table } = shown;
  const [held, keepsOthers, chosen] = [holding.value, here.keepsOthers.value, here.row.value];
  const positionOf = (index: number): number => (held && !keepsOthers ? (held[index] ?? Infinity) : index);
  const rows = useMemo((): Rows => {
    const at = (index: number): Row | undefined => {
      const position = positionOf(index);
      if (position >= table.length) return undefined;
      const row = rowOf(table, position);
      const isOther = held !== undefined && !holdsAt(row.validity, instant.peek() ?? NaN);
      return { ...row, tone: isOther ? "other" : "", isChosen: keyOf(table, position) === chosen };
    };
    return { columns: table.columns, count: held && !keepsOthers ? held.length : Math.min(table.total, MOST_ROWS), at };
  }, [table, held, keepsOthers, chosen]);

  function choose(index: number): void {
    if (shown.goal === here.goal.value && index >= 0 && positionOf(index) < table.length)
      go({ row: keyOf(table, positionOf(index)), rowNow: table.now });
  }

  const others = held && (
    <label>
      <input type="checkbox" checked={keepsOthers} onChange={() => go({ keepsOthers: !keepsOthers })} />
      Keep the others
    </label>
  );
  return (
    <div class={shown.goal === here.goal.value ? "answer" : "answer outdated"}>
      <Summary options={others}>
        <Tally {...shown} />
      </Summary>
      <Grid
        key={shown.goal}
        label="Answer"
        rows={rows}
        empty={<NoRows {...shown} />}
        isBusy={answer.isBusy.value}
        onChoose={choose}
      />
    </div>
  );
}

function Outcome(): JSX.Element {
  if (here.goal.value.trim() === "") return <Welcome onAsk={ask} />;
  return answer.result.value ? <AnswerRows {...answer.result.value} /> : <Pending problem={answer.problem.value} />;
}

function Remarks(): JSX.Element {
  const hasFailed = answer.problem.value !== undefined && draft.text.value === here.goal.value;
  return <Diagnostics draft={draft} withErrors={!hasFailed} />;
}

export function AnswerView(): JSX.Element {
  return (
    <>
      <div class="goal">
        <span aria-hidden="true">{prompt}</span>
        <Editor draft={draft} label="Goal" hint="Type a goal, and press Enter" onRun={run} />
        <button class="primary" onClick={run}>
          Run
        </button>
      </div>
      <Remarks />
      <Outcome />
    </>
  );
}
