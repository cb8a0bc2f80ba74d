// A file that is dropped or chosen is imported at once. Only if that fails are its options asked for.

import { signal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";

import type { Args, Problem } from "../engine/calls.ts";
import { call } from "../engine/client.ts";
import { atom, describeRelations } from "../language/relations.ts";
import { START, go, here } from "../state/place.ts";
import { write } from "../state/writing.ts";
import { Failure } from "../views/Notice.tsx";

type Options = Omit<Args<"import">, "name">;

const FIELDS = {
  relation: "job",
  time_format: "dmy, mdy or %d/%m/%Y",
  valid_from: "a column's name",
  valid_to: "a column's name",
  delimiter: "such as ;",
  decimal: ". or ,",
  encoding: "such as windows-1252",
  skip_lines: "a number",
};
const SWITCHES = ["no_header", "skip_incomplete"];

const failed = signal<{ file: File; options: Options; problem: Problem; rest: File[] }>();
const isDragging = signal(false);

function relationFor({ name }: File): string {
  const words = name.replace(/\.[^.]*$/, "").match(/\p{XID_Continue}+/gu) ?? [];
  return words.join("_").replace(/^(?!\p{L})/u, "data_");
}

export async function importFiles([file, ...rest]: File[], given: Options = {}): Promise<void> {
  if (!file) return;
  const options = { ...given, relation: given.relation ?? relationFor(file) };
  const data = new Uint8Array(await file.arrayBuffer());
  const { problem } = await write("import", { ...options, name: file.name, data, meta: { reason: file.name } });
  failed.value = problem && { file, options, problem, rest };
  if (problem) return;
  const imported = describeRelations(await call("schema", {})).find(({ name }) => name === options.relation);
  if (imported) go({ ...START, store: here.store.value, goal: atom(imported.name, imported.variables) });
  await importFiles(rest);
}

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
  void importFiles(files);
}

function optionsIn(form: HTMLFormElement): Options {
  const filled = [...new FormData(form)].filter(([, value]) => value !== "");
  return Object.fromEntries(
    filled.map(([name, value]) => [name, SWITCHES.includes(name) || (name === "skip_lines" ? Number(value) : value)]),
  );
}

function Retry({ file, options, problem, rest }: NonNullable<typeof failed.value>): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-labelledby="importing" onClose={() => (failed.value = undefined)}>
      <h2 id="importing">{file.name} was not imported</h2>
      <Failure problem={problem} />
      <form
        onSubmit={(event) => {
          event.preventDefault();
          void importFiles([file, ...rest], optionsIn(event.currentTarget));
        }}
      >
        {Object.entries(FIELDS).map(([name, hint]) => (
          <label>
            <code>{name}</code>
            <input
              type="text"
              name={name}
              placeholder={hint}
              defaultValue={name === "relation" ? (options.relation ?? "") : ""}
            />
          </label>
        ))}
        {SWITCHES.map((name) => (
          <label class="switch">
            <input type="checkbox" name={name} />
            <code>{name}</code>
          </label>
        ))}
        <div class="actions">
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button class="primary">Import</button>
        </div>
      </form>
    </dialog>
  );
}

export function Importer(): JSX.Element {
  return (
    <>
      {isDragging.value && <div class="dropping">Drop a CSV file to import it as a relation</div>}
      {failed.value && <Retry key={failed.value.file.name} {...failed.value} />}
    </>
  );
}
