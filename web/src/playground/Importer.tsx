// The form for a file that is dropped or chosen, and the reports of those that were imported.

import { signal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

import type { Problem, Reply } from "../engine/calls.ts";
import { showCount, showLiteral } from "../language/values.ts";
import { here } from "../state/place.ts";
import { isWriting } from "../state/writing.ts";
import { readValidity, showValidity } from "../time/validity.ts";
import { Failure, Pending } from "../views/Notice.tsx";
import { Reported } from "../views/Report.tsx";
import {
  type Imported,
  type Options,
  type Waiting,
  importFile,
  imported,
  offerFiles,
  preview,
  relationFor,
  setOptions,
  waiting,
  withdraw,
} from "./imports.ts";

/** They have the names by which the engine's messages advise them. */
const FIELDS = {
  relation: "",
  valid_from: "a column's name",
  valid_to: "a column's name",
  time_format: "dmy, mdy or %d/%m/%Y",
  timezone: "such as +02:00",
  null: "such as - or n/a",
  decimal: ". or ,",
  delimiter: "such as ; or tab",
  skip_lines: "lines above the header",
  encoding: "such as windows-1252",
  file_format: "csv, tsv or json",
};
const SWITCHES = ["no_header", "inclusive_end", "skip_incomplete"];

const isDragging = signal(false);

export function acceptDrops(): void {
  addEventListener("dragover", (event) => {
    isDragging.value = event.dataTransfer?.types.includes("Files") ?? false;
    if (isDragging.value) event.preventDefault();
  });
  addEventListener("dragleave", ({ relatedTarget }) => (isDragging.value &&= relatedTarget !== null));
  // Capturing keeps the editor from taking the file for text.
  addEventListener("drop", onDrop, { capture: true });
}

function onDrop(event: DragEvent): void {
  const files = [...(event.dataTransfer?.files ?? [])];
  isDragging.value = false;
  if (files.length === 0) return;
  event.preventDefault();
  event.stopPropagation();
  void offerFiles(files);
}

function optionsIn(form: HTMLFormElement): Options {
  const filled = [...new FormData(form)].filter(([, value]) => value !== "");
  return Object.fromEntries(filled.map(([name, value]) => [name, SWITCHES.includes(name) || value]));
}

function Sample({ report, relation, statements }: Reply<"preview">): JSX.Element {
  const more = report.asserted - statements.length;
  return (
    <Reported report={report}>
      <div class="sample" tabIndex={0}>
        <table aria-label="Preview">
          <thead>
            <tr>
              {relation?.columns.map(({ name, type }, index) => (
                <th>
                  {name ?? index + 1} <span>{type ?? "any"}</span>
                </th>
              ))}
              <th>Valid time</th>
            </tr>
          </thead>
          <tbody>
            {statements.map(({ values, after }) => (
              <tr>
                {values.map((value) => (
                  <td>
                    <code>{showLiteral(value)}</code>
                  </td>
                ))}
                <td>{showValidity(readValidity(after ?? []))}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {more > 0 && <p class="subject">and {showCount(more)} more</p>}
    </Reported>
  );
}

function Form({ file, others }: { file: Waiting; others: number }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  const [refusal, setRefusal] = useState<Problem>();
  const previewed = preview.result.value?.id === file.id ? preview.result.value : undefined;
  const problem = refusal ?? previewed?.problem;
  const isIdle = !previewed || isWriting.value;

  async function submit(): Promise<void> {
    if (!isIdle) setRefusal((await importFile(file)).problem);
  }

  return (
    <dialog ref={dialog} aria-labelledby="importing" onClose={() => withdraw(file)}>
      <h2 id="importing">
        Import {file.name} {others > 0 && <span>{showCount(others)} more to come</span>}
      </h2>
      <form
        onInput={({ currentTarget }) => {
          setRefusal(undefined);
          setOptions(file, optionsIn(currentTarget));
        }}
        onSubmit={(event) => {
          event.preventDefault();
          void submit();
        }}
        // A held key or a double click would go on to import the next file unseen.
        onKeyDown={(event) => event.key === "Enter" && event.repeat && event.preventDefault()}
        onClick={(event) => event.detail > 1 && event.target instanceof HTMLButtonElement && event.preventDefault()}
      >
        <div class="fields">
          {Object.entries(FIELDS).map(([name, hint]) => (
            <label>
              <code>{name}</code>
              <input type="text" name={name} placeholder={hint || relationFor(file.name)} autocomplete="off" />
            </label>
          ))}
          {SWITCHES.map((name) => (
            <label class="switch">
              <input type="checkbox" name={name} />
              <code>{name}</code>
            </label>
          ))}
        </div>
        <div class="preview" aria-busy={preview.isBusy.value}>
          {previewed?.shown && !problem ? <Sample {...previewed.shown} /> : <Pending problem={problem} />}
        </div>
        <div class="actions">
          <button type="button" onClick={() => dialog.current?.close()}>
            {isWriting.value ? "Close" : "Cancel"}
          </button>
          <button class="primary" aria-disabled={isIdle}>
            Import
          </button>
        </div>
      </form>
    </dialog>
  );
}

function ImportReport({ done }: { done: Imported }): JSX.Element {
  const { name, store, report, problem } = done;
  const where = store === here.store.value ? "" : ` into the store “${store}”`;
  const dismiss = (
    <button class="dismiss" onClick={() => (imported.value = imported.value.filter((each) => each !== done))}>
      Dismiss
    </button>
  );
  return report ? (
    <Reported report={report} subject={`Imported ${name}${where}`}>
      {dismiss}
    </Reported>
  ) : (
    <Failure problem={problem} subject={`${name} was not imported${where}`}>
      {dismiss}
    </Failure>
  );
}

export function ImportReports(): JSX.Element | null {
  if (imported.value.length === 0) return null;
  return (
    <section class="imported" aria-label="Imports">
      {imported.value.toReversed().map((done) => (
        <ImportReport done={done} />
      ))}
    </section>
  );
}

export function Importer(): JSX.Element {
  const [file, ...others] = waiting.value;
  return (
    <>
      {isDragging.value && <div class="dropping">Drop a CSV file to import it as a relation</div>}
      {file && <Form key={file.id} file={file} others={others.length} />}
    </>
  );
}
