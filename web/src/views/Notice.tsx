// What a view says in place of its content.

import type { ComponentChildren, JSX } from "preact";

import type { Problem, Warning } from "../engine/calls.ts";
import { named, showBindings } from "../language/values.ts";
import { go } from "../state/place.ts";
import { readValidity, showValidity } from "../time/validity.ts";
import { type Worded, namesOption, reword } from "./wording.ts";

/** One of the engine's messages, in which backticks set code apart. */
export function Message({ of }: { of: Worded }): JSX.Element {
  const parts = reword(of)
    .replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase())
    .split(/`([^`]*)`/);
  return <>{parts.map((part, index) => (index % 2 === 1 ? <code>{part}</code> : part))}</>;
}

export function Notice({ title, children }: { title: string; children?: ComponentChildren }): JSX.Element {
  return (
    <div class="notice">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Violations({ list }: { list: NonNullable<Problem["violations"]> }): JSX.Element {
  return (
    <ul class="offences">
      {list.map(({ constraint, columns, values, valid }) => (
        <li>
          <b>{constraint}</b> <code>{showBindings(named(columns, values))}</code> {showValidity(readValidity(valid))}
        </li>
      ))}
    </ul>
  );
}

/** Such as "line 3, column 7 of program org", or nothing if it has no line. */
function placeOf({ line, column, source }: Warning): string {
  if (line === undefined) return "";
  const program = source?.startsWith("program ") ? ` of ${source}` : "";
  return `line ${line}${column === undefined ? "" : `, column ${column}`}${program}`;
}

function titleOf(kind: string, about: Warning): string {
  return placeOf(about) === "" ? kind : `${kind} at ${placeOf(about)}`;
}

export function Warnings({ list }: { list: Warning[] }): JSX.Element {
  return (
    <ul class="warnings">
      {list.map((warning) => (
        <li>
          <b>{titleOf("Warning", warning)}:</b> <Message of={warning} />
        </li>
      ))}
    </ul>
  );
}

interface FailureProps {
  problem: Problem;
  /** What the error is about, where that is not plain. */
  subject?: ComponentChildren;
  children?: ComponentChildren;
}

export function Failure({ problem, subject, children }: FailureProps): JSX.Element {
  const { violations, more = [] } = problem;
  const all = [problem, ...more];
  return (
    <div class="failure" role="alert">
      {subject && <p class="subject">{subject}</p>}
      {all.map((each) => (
        <>
          <h2>{titleOf(`Error: ${each.code.replace("_", " ")}`, each)}</h2>
          <p>
            <Message of={each} />
          </p>
        </>
      ))}
      {violations && <Violations list={violations} />}
      {all.some((each) => namesOption(each, "rules_as_of")) && (
        <button onClick={() => go({ hasLatestRules: true })}>Use the latest rules</button>
      )}
      {children}
    </div>
  );
}

/** Stands in for a result that is not there, because it is on its way or has failed. */
export function Pending({ problem }: { problem: Problem | undefined }): JSX.Element {
  if (problem) return <Failure problem={problem} />;
  return (
    <p class="loading" role="status">
      Loading…
    </p>
  );
}
