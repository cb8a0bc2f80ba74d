import { effect, signal } from "@preact/signals";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { counted, showCell, showCount, showFact } from "../language/values.ts";
import { Grid, Summary } from "../rows/Grid.tsx";
import type { Row, Rows } from "../rows/layout.ts";
import { type Found, factsOf, found, foundAtInstant } from "../state/found.ts";
import { go, here } from "../state/place.ts";
import { instant } from "../state/store.ts";
import { showInstant } from "../time/instants.ts";
import { readValidity } from "../time/validity.ts";
import { Notice, Pending, Warnings } from "./Notice.tsx";

const typed = signal("");
effect(() => void (typed.value = here.sought.value));

function find(byValue: boolean, text = typed.value.trim()): void {
  go({ sought: text, byValue, zoom: undefined });
}

function rowOf(fact: ReturnType<typeof factsOf>[number]): Row {
  const cells = [fact.statement === null ? "belief" : `#${fact.statement}`, showFact(fact.relation, fact.values)];
  if ("score" in fact) {
    cells.push(
      fact.score.toFixed(2),
      fact.cited_by.map(({ relation, values }) => showFact(relation, values)).join(", "),
    );
  }
  return { cells, validity: readValidity(fact.valid) };
}

function Nothing({ reply }: { reply: Found }): JSX.Element {
  const nearest = ("facts" in reply && reply.nearest) || [];
  return (
    <Notice title={instant.value === undefined ? "Nothing found" : "Nothing found at this instant"}>
      {nearest.length > 0 && <p>Did you mean one of these?</p>}
      {nearest.map((text) => (
        <button onClick={() => find(here.byValue.value, text)}>{showCell(text)}</button>
      ))}
      {instant.value !== undefined && <button onClick={() => go({ at: "ever" })}>Show all time</button>}
    </Notice>
  );
}

function Facts({ reply, isBusy }: { reply: Found; isBusy: boolean }): JSX.Element {
  const rows = useMemo((): Rows => {
    const all = factsOf(reply).map(rowOf);
    const columns = ["Statement", "Fact", ...("hits" in reply ? ["Score", "Cited by"] : [])];
    return { columns, count: all.length, at: (index) => all[index] };
  }, [reply]);
  const at = instant.value;
  return (
    <>
      <Summary>
        <b>{counted(rows.count, "fact")}</b> {at === undefined ? "over " : "at "}
        <span class="valid-text">{at === undefined ? "all time" : showInstant(at)}</span>, as of{" "}
        <span class="transaction-text">transaction {reply.tx}</span>
        {reply.truncated && <span class="cut">There are more than these {showCount(rows.count)}</span>}
      </Summary>
      <Warnings list={reply.warnings ?? []} />
      <Grid label="Facts" rows={rows} empty={<Nothing reply={reply} />} isBusy={isBusy} />
    </>
  );
}

function Outcome(): JSX.Element {
  if (here.sought.value === "") {
    return (
      <Notice title="Find facts of any relation">
        <p>By words, the statements that match best come first. By value, every fact that has it is listed.</p>
      </Notice>
    );
  }
  const source = instant.value === undefined ? found : foundAtInstant;
  const reply = source.result.value;
  return reply ? <Facts reply={reply} isBusy={source.isBusy.value} /> : <Pending problem={source.problem.value} />;
}

export function FindView(): JSX.Element {
  const byValue = here.byValue.value;
  return (
    <>
      <div class="find" role="search">
        <input
          type="text"
          aria-label="What to find"
          placeholder={byValue ? "A value, such as alice or 42" : "Some words"}
          value={typed.value}
          onInput={({ currentTarget }) => (typed.value = currentTarget.value)}
          onKeyDown={({ key, isComposing }) => key === "Enter" && !isComposing && find(byValue)}
        />
        <button aria-pressed={!byValue} onClick={() => find(false)}>
          By words
        </button>
        <button aria-pressed={byValue} onClick={() => find(true)}>
          By value
        </button>
      </div>
      <Outcome />
    </>
  );
}
