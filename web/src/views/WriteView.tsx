import { signal } from "@preact/signals";
import type { JSX } from "preact";

import { Draft } from "../editor/draft.ts";
import { Diagnostics, Editor } from "../editor/Editor.tsx";
import type { Args, Problem, Reply } from "../engine/calls.ts";
import { tokens } from "../language/tokens.ts";
import { counted, named, showBindings, showCount } from "../language/values.ts";
import { go } from "../state/place.ts";
import { isWritable } from "../state/store.ts";
import { type Written, isWriting, write } from "../state/writing.ts";
import { readInstant, showInstant } from "../time/instants.ts";
import { readValidity, showValidity } from "../time/validity.ts";
import { Failure, Message, Notice, Violations } from "./Notice.tsx";

type Report = Reply<"execute">;
type Options = Pick<Args<"execute">, "dry_run" | "allow_existing" | "allow_drop">;

const MOST_ANSWERED = 20;

const draft = new Draft(true);
const reason = signal("");
const outcome = signal<Written & { text: string; options: Options }>();

async function execute(options: Options): Promise<void> {
  const text = draft.text.value;
  if (isWriting.value || text.trim() === "") return;
  const meta = reason.value.trim() === "" ? undefined : { reason: reason.value };
  const written = await write("execute", { ...options, text, meta, ever: true, limit: MOST_ANSWERED });
  outcome.value = { ...written, text, options };
}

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

function Reported({ report }: { report: Report }): JSX.Element {
  const { tx, warnings, answers } = report;
  const {
    asserted = 0,
    retracted = 0,
    ended = [],
    replaced = [],
    programs = [],
    violations,
  } = report.tx === undefined ? {} : report;
  const notes = [
    ...ended.map(({ fact, at }) => `\`${fact}\` ends at ${showInstant(readInstant(at))}`),
    ...replaced.map(({ fact, lost }) => `\`${fact}\` no longer holds ${showValidity(readValidity(lost))}`),
    ...programs.map(({ name, dropped }) => `program \`${name}\` is ${dropped ? "dropped" : "stored"}`),
    ...warnings.map(({ message }) => `warning: ${message}`),
  ];
  return (
    <div class="report" role="status">
      <h2>
        {tx === undefined
          ? "Nothing to write"
          : tx === null
            ? "Dry run, with nothing kept"
            : `Committed as transaction ${tx}`}
        {tx !== undefined && `: ${showCount(asserted)} asserted, ${showCount(retracted)} retracted`}
      </h2>
      <ul>
        {notes.map((note) => (
          <li>
            <Message text={note} />
          </li>
        ))}
      </ul>
      {violations && <Violations list={violations} />}
      {answers?.map((answer) => (
        <Answer {...answer} />
      ))}
      {typeof tx === "number" && (
        <button onClick={() => go({ view: "log", tx, zoom: undefined })}>Show it in the log</button>
      )}
    </div>
  );
}

function waiversFor({ code, message }: Problem, script: string): [keyof Options, string][] {
  if (message.includes("allow_drop")) return [["allow_drop", "Allow the constraint to change"]];
  const addsConstraint = code === "constraint" && tokens(script).some(({ text }) => text === "constraint");
  return addsConstraint ? [["allow_existing", "Allow a new constraint's existing violations"]] : [];
}

function Outcome(): JSX.Element | null {
  if (!outcome.value) return null;
  const { report, problem, text, options } = outcome.value;
  if (report) return <Reported report={report} />;
  // A waiver is for the script that was refused, and for no other.
  const offered = text === draft.text.value ? waiversFor(problem, text).filter(([name]) => !options[name]) : [];
  return (
    <Failure problem={problem}>
      {offered.map(([name, words]) => (
        <button onClick={() => void execute({ ...options, [name]: true })}>{words}</button>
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
  const isIdle = isWriting.value || draft.text.value.trim() === "";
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
          onRun={() => void execute({})}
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
        <button aria-disabled={isIdle} onClick={() => void execute({ dry_run: true })}>
          Dry run
        </button>
        <button class="primary" aria-disabled={isIdle} onClick={() => void execute({})}>
          Commit
        </button>
      </div>
      <Outcome />
    </div>
  );
}
