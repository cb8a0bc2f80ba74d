import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";

import type { Reply } from "../engine/calls.ts";
import { isWrapper } from "../language/questions.ts";
import { counted, hasLong, showBindings, showCount, showFact, showLiteral } from "../language/values.ts";
import { Intervals, useAll } from "../rows/Words.tsx";
import { clamp, readSpan, showSpan } from "../time/instants.ts";
import { readValidity } from "../time/validity.ts";
import { Code } from "../views/Code.tsx";
import { Icon } from "../views/Icon.tsx";
import { onKeys } from "../views/keys.ts";
import { type Folds, type Line, PREMISES_AT_ONCE, type Step, parentOf, unfold } from "./tree.ts";

type Why = Reply<"why">;

interface Props {
  proof: Why;
  /** The goal's body, which is shown in place of the rule that the page put around it. */
  goal: string | undefined;
}

const DEEPEST_INDENT = 12;

function Stated({ statement, tx, valid = [] }: Pick<Step, "statement" | "tx" | "valid">): JSX.Element {
  const validity = useMemo(() => readValidity(valid), [valid]);
  return (
    <>
      Statement #{statement} of <span class="transaction-text">transaction {tx}</span>,{" "}
      <span class="phrase">
        valid{" "}
        <span class="valid-text">
          <Intervals validity={validity} />
        </span>
      </span>
    </>
  );
}

function Source({ rule }: { rule: Why["rules"][number] | undefined }): JSX.Element | null {
  return rule?.source.startsWith("program ") ? <span class="phrase source">({rule.source})</span> : null;
}

function Claim({ step, proof, goal, isAsParent }: Props & { step: Step; isAsParent: boolean }): JSX.Element {
  const { kind, relation, values = [], value, members, omitted = 0 } = step;
  const all = [...values, ...Object.values(step.bindings ?? {}), ...(value === undefined ? [] : [value])];
  const [most, button] = useAll(hasLong(all), "whole values");
  const bindings = showBindings(Object.entries(step.bindings ?? {}), most);
  const text = isWrapper(relation) ? goal : relation === undefined ? step.text : showFact(relation, values, most);
  const rule = step.rule === undefined || isWrapper(relation) ? undefined : proof.rules[step.rule];
  const during = showSpan(readSpan(step.during));
  const isWhole = step.valid?.length === 1 && String(step.valid) === String(step.during);
  const isImplied = isAsParent || isWhole || (step.during[0] === proof.at && during.startsWith("at "));
  return (
    <div class="claim">
      <Code text={text ?? (bindings || "one binding")} />
      {rule && (
        <p>
          by <code>{rule.text}</code> <Source rule={rule} />
        </p>
      )}
      {text !== undefined && bindings !== "" && (
        <p>
          with <code>{bindings}</code>
        </p>
      )}
      {kind === "statement" && (
        <p>
          <Stated {...step} />
        </p>
      )}
      {kind === "system" && <p>Recorded by the store</p>}
      {members !== undefined && (
        <p>
          over {counted(members, "binding") + (omitted > 0 ? `, of which ${showCount(omitted)} are not shown` : "")}
        </p>
      )}
      {kind === "member" && value !== undefined && <p>gives {showLiteral(value, most)}</p>}
      {!isImplied && (
        <p>
          {kind === "statement" ? "needed" : "holds"} <span class="valid-text">{during}</span>
        </p>
      )}
      {button}
    </div>
  );
}

function Tree({ proof, goal }: Props): JSX.Element {
  const tree = useRef<HTMLUListElement>(null);
  const [folds, setFolds] = useState<Folds>({ open: new Map(), shown: new Map() });
  const [activePath, setActive] = useState("");
  const lines = unfold(proof.steps, proof.roots, folds);
  const index = Math.max(
    lines.findIndex(({ path }) => path === activePath),
    0,
  );
  const active = lines[index];
  useEffect(() => {
    if (activePath !== "") tree.current?.querySelector(".active")?.scrollIntoView({ block: "nearest" });
  }, [activePath]);

  function toggle({ path, step, isOpen, position }: Line): void {
    setActive(path);
    if (step) setFolds({ ...folds, open: new Map(folds.open).set(path, !isOpen) });
    else setFolds({ ...folds, shown: new Map(folds.shown).set(parentOf(path), position + PREMISES_AT_ONCE) });
  }
  const moveTo = (to: number) => () => setActive(lines[clamp(to, 0, lines.length - 1)]?.path ?? "");
  const keys = active && {
    ArrowDown: moveTo(index + 1),
    ArrowUp: moveTo(index - 1),
    Home: moveTo(0),
    End: moveTo(Infinity),
    ArrowRight: active.isOpen ? moveTo(index + 1) : () => toggle(active),
    ArrowLeft: active.isOpen ? () => toggle(active) : () => setActive(parentOf(active.path) || active.path),
    Enter: () => toggle(active),
  };

  return (
    <ul
      ref={tree}
      class="tree"
      role="tree"
      aria-label="Proof"
      tabIndex={0}
      aria-activedescendant={`step-${index}`}
      onKeyDown={onKeys(keys ?? {})}
    >
      {lines.map((line, number) => (
        <li
          key={line.path}
          id={`step-${number}`}
          role="treeitem"
          class={number === index ? "active" : undefined}
          style={{ "--depth": Math.min(line.depth, DEEPEST_INDENT) }}
          aria-level={line.depth + 1}
          aria-posinset={line.position + 1}
          aria-setsize={line.siblings}
          aria-expanded={line.step?.premises.length ? line.isOpen : undefined}
          onClick={() => getSelection()?.isCollapsed !== false && toggle(line)}
        >
          {line.step?.premises.length === 0 ? <span class="leaf" /> : <Icon name={line.step ? "later" : "in"} />}
          {line.step ? (
            <Claim isAsParent={line.isAsParent} step={line.step} proof={proof} goal={goal} />
          ) : (
            <p>{showCount(line.siblings - line.position)} more</p>
          )}
          {line.depth > DEEPEST_INDENT && <p class="level">level {line.depth + 1}</p>}
        </li>
      ))}
    </ul>
  );
}

const OBSTACLES = {
  literal: "fails at ",
  head_values: "concludes other values",
  head_time: "concludes it of other times",
};

function Obstacle({ proof, goal, failure }: Props & { failure: Why["failures"][number] }): JSX.Element {
  const { rule, kind, literal, bindings, candidates } = failure;
  const [most, button] = useAll(hasLong(Object.values(bindings)), "whole values");
  return (
    <li class="claim">
      <Code text={goal ?? proof.rules[rule]?.text ?? ""} /> <Source rule={proof.rules[rule]} />
      <p>
        {OBSTACLES[kind]}
        <code class="obstacle">{literal}</code>
      </p>
      {Object.keys(bindings).length > 0 && (
        <p>
          with <code>{showBindings(Object.entries(bindings), most)}</code>
          {candidates > 1 && `, and ${counted(candidates - 1, "other binding")}`}
        </p>
      )}
      {button}
    </li>
  );
}

function Absence({ proof, goal }: Props): JSX.Element {
  const { failures, other_times: otherTimes } = proof;
  const count = otherTimes.length;
  const [most = PREMISES_AT_ONCE, button] = useAll(count > PREMISES_AT_ONCE, `all ${showCount(count)} statements`);
  return (
    <ul class="absence">
      {failures.map((failure) => (
        <Obstacle proof={proof} goal={goal} failure={failure} />
      ))}
      {otherTimes.slice(0, most).map((statement) => (
        <li class="claim">
          It is stated of another time
          <p>
            <Stated {...statement} />
          </p>
        </li>
      ))}
      {button && <li>{button}</li>}
      {failures.length + otherTimes.length === 0 && <li class="claim">No statement says it</li>}
    </ul>
  );
}

export function Proof(props: Props): JSX.Element {
  return props.proof.holds ? <Tree {...props} /> : <Absence {...props} />;
}
