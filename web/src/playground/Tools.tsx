import type { JSX } from "preact";

import { here } from "../state/place.ts";
import { ask } from "../views/AnswerView.tsx";
import { Code } from "../views/Code.tsx";
import { Message } from "../views/Notice.tsx";
import { examples, goalsOf, titleOf } from "./examples.ts";
import { importFiles } from "./Importer.tsx";
import { OWN, example, hasOwnStore, reset, restoreFrom, saveDump, switchTo, trouble } from "./stores.ts";

function chooseFiles(accept: string, multiple: boolean, use: (files: File[]) => Promise<void>): void {
  const input = Object.assign(document.createElement("input"), { type: "file", accept, multiple });
  input.onchange = () => void use([...(input.files ?? [])]);
  input.click();
}

async function restoreChosen([file]: File[]): Promise<void> {
  if (file && (!(await hasOwnStore()) || confirm(`Replace your own store with ${file.name}?`))) await restoreFrom(file);
}

const ACTIONS: [label: string, act: () => unknown][] = [
  ["Import a CSV file…", () => chooseFiles(".csv,.tsv,.json,.jsonl", true, importFiles)],
  ["Save a dump", saveDump],
  ["Restore a dump…", () => chooseFiles("", false, restoreChosen)],
  ["Start this store over…", () => confirm("Discard everything that you have committed to this store?") && reset()],
];

export function Tools(): JSX.Element {
  return (
    <>
      <select
        aria-label="Store"
        value={here.store.value}
        onChange={({ currentTarget }) => switchTo(currentTarget.value)}
      >
        {examples.map((each) => (
          <option value={each.name}>Example: {each.name}</option>
        ))}
        <option value={OWN}>Your own store</option>
      </select>
      <button popovertarget="store-actions">Data</button>
      <div id="store-actions" class="menu" popover="auto">
        {ACTIONS.map(([label, act]) => (
          <button popovertarget="store-actions" popovertargetaction="hide" onClick={act}>
            {label}
          </button>
        ))}
        <p>Everything runs in this browser, which keeps what you commit. You can also drop a CSV file on the page.</p>
      </div>
    </>
  );
}

export function Guide(): JSX.Element {
  const shown = example.value;
  return (
    <section class="guide">
      <h2>{shown ? "This example" : "Your own store"}</h2>
      {shown && <p>{titleOf(shown)}. Try:</p>}
      {shown &&
        goalsOf(shown).map((goal) => (
          <button onClick={() => ask(goal)}>
            <Code text={goal} />
          </button>
        ))}
      <p>Drop a CSV file anywhere to import it.</p>
    </section>
  );
}

export function Trouble(): JSX.Element | null {
  if (!trouble.value) return null;
  return (
    <p class="banner" role="alert">
      <Message text={trouble.value.message} /> <button onClick={() => (trouble.value = undefined)}>Dismiss</button>
    </p>
  );
}
