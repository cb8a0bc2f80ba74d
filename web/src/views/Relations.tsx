import type { JSX } from "preact";

import { type Relation, atom, declaration } from "../language/relations.ts";
import { counted, showCount } from "../language/values.ts";
import { here } from "../state/place.ts";
import { derivedCounts, relations, schema } from "../state/schema.ts";
import { ask } from "./AnswerView.tsx";
import { Message } from "./Notice.tsx";

function tally({ name, rules, statements }: Relation): { short: string; long: string } {
  if (rules === 0) return { short: showCount(statements), long: counted(statements, "statement") };
  const rows = derivedCounts.result.value?.get(name);
  const sources = counted(rules, "rule") + (statements > 0 ? ` and ${counted(statements, "statement")}` : "");
  return rows === undefined
    ? { short: counted(rules, "rule"), long: sources }
    : { short: showCount(rows), long: `${counted(rows, "row")} over all time, from ${sources}` };
}

function Entry({ relation }: { relation: Relation }): JSX.Element {
  const { name, variables, columns, materialized } = relation;
  const [goal, { short, long }] = [atom(name, variables), tally(relation)];
  return (
    <li>
      <button
        aria-current={goal === here.goal.value}
        title={`${declaration(relation)}\n${long}`}
        onClick={() => ask(goal)}
      >
        <span class="name">{name}</span>
        <span class="count">{short}</span>
        <span class="columns">
          {columns.map((column, index) => column.name ?? variables[index]).join(", ")}
          {materialized && " · materialized"}
        </span>
      </button>
    </li>
  );
}

function Group({ title, unit, list }: { title: string; unit: string; list: Relation[] }): JSX.Element | null {
  if (list.length === 0) return null;
  return (
    <section>
      <h2>
        {title} <span>{unit}</span>
      </h2>
      <ul>
        {list.map((relation) => (
          <Entry key={relation.name} relation={relation} />
        ))}
      </ul>
    </section>
  );
}

export function Relations(): JSX.Element {
  const all = relations.value;
  return (
    <div class="relations">
      <Group title="Stored" unit="statements" list={all.filter(({ rules }) => rules === 0)} />
      <Group title="Derived" unit="rows" list={all.filter(({ rules }) => rules > 0)} />
      {schema.problem.value && (
        <p>
          <Message of={schema.problem.value} />.
        </p>
      )}
      {schema.result.value && all.length === 0 && <p>No relations as of transaction {schema.result.value.tx}.</p>}
    </div>
  );
}
