import type { JSX } from "preact";

import { here } from "../state/place.ts";
import { whyUnkept } from "../state/store.ts";
import { ask } from "../views/AnswerView.tsx";
import { Code } from "../views/Code.tsx";
import { Failure, Message, Pending } from "../views/Notice.tsx";
import { examples, goalsOf, titleOf } from "./examples.ts";
import { ImportReports } from "./Importer.tsx";
import { offerFiles } from "./imports.ts";
import { OWN, example, look, reset, restoreFrom, saveDump, switchTo, trouble, unopened } from "./stores.ts";

function chooseFiles(accept: string, multiple: boolean, use: (files: File[]) => Promise<void>): void {
  const input = Object.assign(document.createElement("input"), { type: "file", accept, multiple });
  input.onchange = () => void use([...(input.files ?? [])]);
  input.click();
}

const ACTIONS: [label: string, act: () => unknown][] = [
  ["Import a CSV file…", () => chooseFiles(".csv,.tsv,.json,.jsonl", true, offerFiles)],
  ["Save a dump", saveDump],
  ["Restore a dump…", () => chooseFiles("", false, async ([file]) => file && restoreFrom(file))],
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
        <p>
          Everything runs in this browser{whyUnkept.value === undefined && ", which keeps what you commit"}. You can
          also drop a CSV file on the page.
        </p>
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

export function Banners(): JSX.Element {
  return (
    <>
      {whyUnkept.value !== undefined && (
        <p class="banner" title={whyUnkept.value}>
          This browser gives the page no storage, so what you write lasts only until you leave or reload it. To keep a
          store, save a dump from the Data menu.
        </p>
      )}
      {trouble.value && (
        <p class="banner" role="alert">
          <Message of={trouble.value} /> <button onClick={() => (trouble.value = undefined)}>Dismiss</button>
        </p>
      )}
      <ImportReports />
    </>
  );
}

export function Closed(): JSX.Element {
  if (!unopened.value) return <Pending problem={undefined} />;
  return (
    <Failure problem={unopened.value} subject="The store did not open">
      <button onClick={() => void look()}>Try again</button>
    </Failure>
  );
}
