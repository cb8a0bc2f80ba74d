// What a script or an import did, or in a dry run would do.

import type { ComponentChildren, JSX } from "preact";

import { counted, named, showBindings, showCount } from "../language/values.ts";
import { whyUnkept } from "../state/store.ts";
import type { Report } from "../state/writing.ts";
import { readInstant, showInstant } from "../time/instants.ts";
import { readValidity, showValidity } from "../time/validity.ts";
import { Message, Violations, Warnings } from "./Notice.tsx";

type Changed = Extract<Report, { asserted: number }>;

function Answer({ columns, rows, tuples }: NonNullable<Report["answers"]>[number]): JSX.Element {
  return (
    <>
      <h3>Answer: {counted(tuples ?? rows.length, "row")}</h3>
      <ul>
        {rows.map(({ values, valid = [] }) => (
          <li>
            <code>{showBindings(named(columns, values))}</code> {showValidity(readValidity(valid))}
          </li>
        ))}
        {tuples !== undefined && <li>and {showCount(tuples - rows.length)} more</li>}
      </ul>
    </>
  );
}

function heading({ tx, asserted, retracted }: Changed): string {
  const [gained, lost] = [showCount(asserted), showCount(retracted)];
  if (tx === null) return `Dry run, with nothing kept: ${gained} would be asserted, ${lost} retracted`;
  const done = whyUnkept.value === undefined ? `Committed as transaction ${tx}` : `Transaction ${tx}, in this tab only`;
  return `${done}: ${gained} asserted, ${lost} retracted`;
}

function notes({ tx, ended = [], replaced = [], amended = [], rewrites = [], programs = [] }: Changed): string[] {
  const [ends, lapses, is] =
    tx === null ? ["would end", "would no longer hold", "would be"] : ["ends", "no longer holds", "is"];
  const holds = tx === null ? "would hold" : "now holds";
  return [
    ...ended.map(({ fact, at }) => `\`${fact}\` ${ends} at ${showInstant(readInstant(at))}`),
    ...replaced.map(({ fact, lost }) => `\`${fact}\` ${lapses} ${showValidity(readValidity(lost))}`),
    ...amended.map(({ fact, valid }) => `\`${fact}\` ${holds} ${showValidity(readValidity(valid))}`),
    ...rewrites.map(
      ({ write, rewritten, retracted }) =>
        `\`${write}\`: ${showCount(rewritten)} rewritten, ${showCount(retracted)} retracted`,
    ),
    ...programs.map(({ name, dropped }) => `program \`${name}\` ${is} ${dropped ? "dropped" : "stored"}`),
  ];
}

interface Props {
  report: Report;
  /** What the report is about, where that is not plain. */
  subject?: ComponentChildren;
  children?: ComponentChildren;
}

export function Reported({ report, subject, children }: Props): JSX.Element {
  const changed = report.tx === undefined ? undefined : report;
  return (
    <div class="report" role="status">
      {subject && <p class="subject">{subject}</p>}
      <h2>{changed ? heading(changed) : "Nothing to write"}</h2>
      <ul>
        {(changed ? notes(changed) : []).map((note) => (
          <li>
            <Message of={{ message: note }} />
          </li>
        ))}
      </ul>
      <Warnings list={report.warnings} />
      {changed?.violations && <Violations list={changed.violations} />}
      {report.answers?.map((answer) => (
        <Answer {...answer} />
      ))}
      {children}
    </div>
  );
}
