import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import type { Reply } from "../engine/calls.ts";
import { counted, named, showBindings, showCount } from "../language/values.ts";
import { Grid, Summary } from "../rows/Grid.tsx";
import type { Row, Rows } from "../rows/layout.ts";
import { schema } from "../state/schema.ts";
import { instant } from "../state/store.ts";
import { MOST_VIOLATIONS, needsInstant, violations, violationsAtInstant } from "../state/violations.ts";
import { showInstant } from "../time/instants.ts";
import { holdsAt, readValidity } from "../time/validity.ts";
import { Notice, Pending, Warnings } from "./Notice.tsx";

/** With `narrowedTo` it is about that instant alone, and so does not say when else each violation holds. */
type Check = Reply<"check"> & { narrowedTo?: number };

function offendingRow({ constraint, severity, columns, values, valid }: Check["violations"][number]): Row {
  return {
    cells: [severity, constraint, showBindings(named(columns, values))],
    tone: severity,
    validity: readValidity(valid),
  };
}

function Offences({ check, constraints }: { check: Check; constraints: string[] }): JSX.Element {
  const { narrowedTo, truncated, warnings = [] } = check;
  const at = narrowedTo ?? instant.value;
  const all = useMemo(
    () => check.violations.map((each) => offendingRow(narrowedTo === undefined ? each : { ...each, valid: [] })),
    [check],
  );
  const rows = useMemo((): Rows => {
    const shown =
      at === undefined || narrowedTo !== undefined ? all : all.filter(({ validity }) => holdsAt(validity, at));
    return { columns: ["Severity", "Constraint", "Binding"], count: shown.length, at: (index) => shown[index] };
  }, [all, at]);
  const empty =
    warnings.length > 0 ? (
      <Notice title="No violations of the constraints that could be checked" />
    ) : (
      <Notice title={at === undefined ? "Every constraint holds" : "Every constraint holds at this instant"}>
        <p>{constraints.join(", ")}</p>
      </Notice>
    );
  return (
    <>
      <Summary>
        <b>{counted(rows.count, "violation")}</b> {at === undefined ? "over " : "at "}
        <span class="valid-text">{at === undefined ? "all time" : showInstant(at)}</span>, as of{" "}
        <span class="transaction-text">transaction {check.tx}</span>
        {truncated && <span class="cut">There are more than these {showCount(MOST_VIOLATIONS)}</span>}
        {narrowedTo !== undefined && rows.count > 0 && <span class="cut">No bars: only this instant was checked</span>}
      </Summary>
      <Warnings list={warnings} />
      <Grid label="Violations" rows={rows} empty={empty} isBusy={violations.isBusy.value} />
    </>
  );
}

export function ViolationsView(): JSX.Element {
  const source = needsInstant.value ? violationsAtInstant : violations;
  const [check, constraints] = [source.result.value, schema.result.value?.constraints];
  if (!check || !constraints) return <Pending problem={source.problem.value ?? schema.problem.value} />;
  if (constraints.length > 0) return <Offences check={check} constraints={constraints.map(({ name }) => name)} />;
  return (
    <Notice title={`No constraints as of transaction ${check.tx}`}>
      <p>
        A <code>constraint</code> in a program says what must never hold. Each commit is checked against it.
      </p>
    </Notice>
  );
}
