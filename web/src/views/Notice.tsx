// What a view says in place of its content.

import type { ComponentChildren, JSX } from "preact";

import type { Problem } from "../engine/calls.ts";
import { named, showBindings } from "../language/values.ts";
import { go } from "../state/place.ts";
import { readValidity, showValidity } from "../time/validity.ts";

/** One of the engine's messages, in which backticks set code apart. */
export function Message({ text }: { text: string }): JSX.Element {
  const parts = text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()).split(/`([^`]*)`/);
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

export function Failure({ problem, children }: { problem: Problem; children?: ComponentChildren }): JSX.Element {
  const { message, line, column, code, source, violations, more = [] } = problem;
  return (
    <div class="failure" role="alert">
      <h2>
        Error: {code.replace("_", " ")}
        {line !== undefined && ` at line ${line}`}
        {column !== undefined && `, column ${column}`}
        {source?.startsWith("program ") && ` of ${source}`}
      </h2>
      {[message, ...more.map((each) => each.message)].map((text) => (
        <p>
          <Message text={text} />
        </p>
      ))}
      {violations && <Violations list={violations} />}
      {message.includes("rules_as_of") && (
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
