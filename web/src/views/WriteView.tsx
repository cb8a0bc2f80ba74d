import type { JSX } from "preact";

import { atTransaction } from "../clocks/TransactionClock.tsx";
import { Diagnostics, Editor } from "../editor/Editor.tsx";
import type { Problem } from "../engine/calls.ts";
import { go, here } from "../state/place.ts";
import {
  type Options,
  canRun,
  draft,
  forgetOutcome,
  isOvertaken,
  isSpent,
  outcome,
  reason,
  run,
} from "../state/script.ts";
import { isWritable, latest } from "../state/store.ts";
import { Failure, Notice } from "./Notice.tsx";
import { Reported } from "./Report.tsx";
import { namesOption } from "./wording.ts";

const WAIVERS = [
  ["allow_drop", "Allow the constraint to change"],
  ["allow_existing", "Allow a new constraint's existing violations"],
] as const;

/** It only makes the script ready, so that a double click on it commits nothing. */
function Again(): JSX.Element | null {
  return isSpent.value ? <button onClick={() => forgetOutcome(here.store.value)}>Use this script again</button> : null;
}

function ToLog({ tx }: { tx: number }): JSX.Element {
  const leavesLatest = tx < latest.value && here.tx.value === undefined;
  return (
    <button onClick={() => go({ view: "log", zoom: undefined, ...atTransaction(tx) })}>
      {leavesLatest ? "Leave Latest, and show it in the log" : "Show it in the log"}
    </button>
  );
}

function Unanswered({ problem }: { problem: Problem }): JSX.Element {
  return (
    <Failure problem={problem} subject="No reply came, so the script may have been committed">
      <p>Press Commit again to find out. It will not be applied twice.</p>
    </Failure>
  );
}

function Overtaken(): JSX.Element {
  return (
    <div class="failure" role="alert">
      <h2>This script was not run</h2>
      <p>The earlier one, which got no reply, was committed after all. Look at the log before you add this one.</p>
      <Again />
    </div>
  );
}

function Outcome(): JSX.Element | null {
  if (!outcome.value) return null;
  const { report, problem, text, options } = outcome.value;
  const isEdited = text !== draft.text.value;
  const subject = isEdited && "Of the script as it was before you edited it";
  if (report) {
    return (
      <Reported report={report} subject={subject}>
        {typeof report.tx === "number" && (
          <div class="offers">
            <ToLog tx={report.tx} />
            <Again />
          </div>
        )}
      </Reported>
    );
  }
  if (isOvertaken(problem)) return <Overtaken />;
  if (problem.isUnanswered && !options.dry_run) return <Unanswered problem={problem} />;
  // A waiver is for the script that was refused, and for no other.
  const isOffered = (name: keyof Options): boolean => !isEdited && !options[name] && namesOption(problem, name);
  return (
    <Failure problem={problem} subject={subject}>
      {WAIVERS.filter(([name]) => isOffered(name)).map(([name, words]) => (
        <button onClick={() => void run({ ...options, [name]: true })}>{words}</button>
      ))}
    </Failure>
  );
}

export function WriteView(): JSX.Element {
  if (!isWritable.value) {
    return (
      <Notice title="This store is read-only here">
        <p>
          Start the server with <code>whilom serve --write</code> to commit from this page.
        </p>
      </Notice>
    );
  }
  const isIdle = !canRun.value;
  return (
    <div class="document write">
      <h2>
        Script <span>One transaction, on top of the latest</span>
      </h2>
      <div class="script">
        <Editor
          draft={draft}
          label="Script"
          hint={"job(alice, acme) from 2020-01-01.\nretract job(alice, acme) from 2022-06-01."}
          onRun={() => void run({})}
        />
      </div>
      <Diagnostics draft={draft} withErrors={!outcome.value?.problem || outcome.value.text !== draft.text.value} />
      <div class="actions">
        <input
          type="text"
          aria-label="Reason"
          placeholder="Reason, for the log"
          value={reason.value}
          onInput={({ currentTarget }) => (reason.value = currentTarget.value)}
        />
        <button aria-disabled={isIdle} onClick={() => void run({ dry_run: true })}>
          Dry run
        </button>
        <button class="primary" aria-disabled={isIdle} onClick={() => void run({})}>
          Commit
        </button>
      </div>
      <Outcome />
    </div>
  );
}
