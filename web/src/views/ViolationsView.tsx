import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import type { Reply } from "../engine/calls.ts";
import { counted, named, showBindings } from "../language/values.ts";
import { Grid, Summary } from "../rows/Grid.tsx";
import type { Row, Rows } from "../rows/layout.ts";
import { schema } from "../state/schema.ts";
import { instant } from "../state/store.ts";
import { violations, violationsAtInstant } from "../state/violations.ts";
import { showInstant } from "../time/instants.ts";
import { holdsAt, readValidity } from "../time/validity.ts";
import { Notice, Pending } from "./Notice.tsx";

type Check = Reply<"check">;

function offendingRow({ constraint, severity, columns, values, valid }: Check["violations"][number]): Row {
  return {
    cells: [severity, constraint, showBindings(named(columns, values))],
    tone: severity,
    validity: readValidity(valid),
  };
}

function Offences({ check, constraints }: { check: Check; constraints: string[] }): JSX.Element {
  const at = instant.value;
  const all = useMemo(() => check.violations.map(offendingRow), [check]);
  const rows = useMemo((): Rows => {
    const shown = all.filter(({ validity }) => at === undefined || holdsAt(validity, at));
    return { columns: ["Severity", "Constraint", "Binding"], count: shown.length, at: (index) => shown[index] };
  }, [all, at]);
  const empty = (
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
        {check.truncated && <span class="cut">There are more than these</span>}
      </Summary>
      <Grid label="Violations" rows={rows} empty={empty} isBusy={violations.isBusy.value} />
    </>
  );
}

export function ViolationsView(): JSX.Element {
  const source = violations.result.value?.truncated && instant.value !== undefined ? violationsAtInstant : violations;
  const [check, constraints] = [source.result.value, schema.result.value?.constraints];
  if (!check || !constraints) return <Pending problem={source.problem.value} />;
  if (constraints.length > 0) return <Offences check={check} constraints={constraints.map(({ name }) => name)} />;
  return (
    <Notice title={`No constraints as of transaction ${check.tx}`}>
      <p>
        A <code>constraint</code> in a program says what must never hold. Each commit is checked against it.
      </p>
    </Notice>
  );
}
