import type { ComponentChildren, JSX } from "preact";

import { TransactionClock } from "../clocks/TransactionClock.tsx";
import { ValidClock } from "../clocks/ValidClock.tsx";
import { Inspector } from "../inspector/Inspector.tsx";
import { answer } from "../state/answer.ts";
import { found, foundAtInstant } from "../state/found.ts";
import { changes } from "../state/log.ts";
import { VIEWS, type View, go, here } from "../state/place.ts";
import { recall, remember } from "../state/remembered.ts";
import { isWritable, status } from "../state/store.ts";
import { violations, violationsAtInstant } from "../state/violations.ts";
import { isWriting } from "../state/writing.ts";
import { AnswerView } from "./AnswerView.tsx";
import { FindView } from "./FindView.tsx";
import { IconButton } from "./Icon.tsx";
import { LogView } from "./LogView.tsx";
import { Relations } from "./Relations.tsx";
import { RulesView } from "./RulesView.tsx";
import { ViolationsView } from "./ViolationsView.tsx";
import { WriteView } from "./WriteView.tsx";

/** What differs between the served page and the playground. */
interface Props {
  tools: ComponentChildren;
  banner: ComponentChildren;
  /** What is shown while no store is open. */
  closed: ComponentChildren;
  guide?: ComponentChildren;
}

const CONTENT: Record<View, () => JSX.Element> = {
  answer: AnswerView,
  find: FindView,
  relations: Relations,
  rules: RulesView,
  log: LogView,
  violations: ViolationsView,
  write: WriteView,
};

const root = document.documentElement;
root.dataset.theme = recall("theme");

/** A choice that agrees with the system's is forgotten, so that the page follows the system again. */
function switchTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme || system) === system ? (system === "dark" ? "light" : "dark") : "";
  remember("theme", root.dataset.theme);
}

function Views(): JSX.Element {
  return (
    <nav aria-label="Views">
      {VIEWS.filter((view) => view !== "write" || isWritable.value).map((view) => (
        <button
          class={`to-${view}`}
          aria-current={view === here.view.value ? "page" : undefined}
          onClick={() => go({ view })}
        >
          {view.charAt(0).toUpperCase() + view.slice(1)}
        </button>
      ))}
    </nav>
  );
}

function Progress(): JSX.Element {
  const loads = [answer, found, foundAtInstant, changes, violations, violationsAtInstant];
  const isBusy = loads.some((each) => each.isBusy.value) || isWriting.value;
  return <div class={isBusy ? "progress busy" : "progress"} />;
}

function Workspace({ guide }: Pick<Props, "guide">): JSX.Element {
  const Content = CONTENT[here.view.value];
  return (
    <div class="workspace">
      <aside class="sidebar" aria-label="Relations">
        <Relations />
        {guide}
      </aside>
      <div class="clocks">
        <ValidClock />
        <TransactionClock />
      </div>
      <main>
        <Progress />
        <Content />
      </main>
      <Inspector />
    </div>
  );
}

export function App({ tools, banner, closed, guide }: Props): JSX.Element {
  return (
    <>
      <header class="top">
        <h1>
          <img src="icon.svg" alt="" width={22} height={22} />
          whilom
        </h1>
        {status.value && <Views />}
        <div class="tools">
          {tools}
          <IconButton icon="theme" label="Switch between light and dark" onClick={switchTheme} />
        </div>
      </header>
      {banner}
      {status.value ? <Workspace guide={guide} /> : <main>{closed}</main>}
    </>
  );
}
