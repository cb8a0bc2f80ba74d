import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

import type { Reply } from "../engine/calls.ts";
import { isWrapper } from "../language/questions.ts";
import { counted, showBindings, showCount, showFact, showLiteral } from "../language/values.ts";
import { clamp, readSpan, showSpan } from "../time/instants.ts";
import { readValidity, showValidity } from "../time/validity.ts";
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
  return (
    <>
      Statement #{statement} of <span class="transaction-text">transaction {tx}</span>,{" "}
      <span class="phrase">
        valid <span class="valid-text">{showValidity(readValidity(valid))}</span>
      </span>
    </>
  );
}

function Claim({ step, proof, goal, isAsParent }: Props & { step: Step; isAsParent: boolean }): JSX.Element {
  const { kind, relation, values = [], value, members, omitted = 0 } = step;
  const bindings = showBindings(Object.entries(step.bindings ?? {}));
  const text = isWrapper(relation) ? goal : relation === undefined ? step.text : showFact(relation, values);
  const rule = step.rule === undefined || isWrapper(relation) ? undefined : proof.rules[step.rule];
  const during = showSpan(readSpan(step.during));
  const isWhole = step.valid?.length === 1 && String(step.valid) === String(step.during);
  const isImplied = isAsParent || isWhole || (step.during[0] === proof.at && during.startsWith("at "));
  return (
    <div class="claim">
      <Code text={text ?? (bindings || "one binding")} />
      {rule && (
        <p title={`${rule.source}: ${bindings}`}>
          by <code>{rule.text}</code>
        </p>
      )}
      {!rule && text !== undefined && bindings !== "" && (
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
      {kind === "member" && value !== undefined && <p>gives {showLiteral(value)}</p>}
      {!isImplied && (
        <p>
          {kind === "statement" ? "needed" : "holds"} <span class="valid-text">{during}</span>
        </p>
      )}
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

function Absence({ proof, goal }: Props): JSX.Element {
  const { failures, other_times: otherTimes, rules } = proof;
  return (
    <ul class="absence">
      {failures.map(({ rule, kind, literal, bindings }) => (
        <li class="claim">
          <Code text={goal ?? rules[rule]?.text ?? ""} />
          <p>
            {OBSTACLES[kind]}
            <code class="obstacle">{literal}</code>
          </p>
          {Object.keys(bindings).length > 0 && (
            <p>
              with <code>{showBindings(Object.entries(bindings))}</code>
            </p>
          )}
        </li>
      ))}
      {otherTimes.slice(0, PREMISES_AT_ONCE).map((statement) => (
        <li class="claim">
          It is stated of another time
          <p>
            <Stated {...statement} />
          </p>
        </li>
      ))}
      {otherTimes.length > PREMISES_AT_ONCE && <li>and {showCount(otherTimes.length - PREMISES_AT_ONCE)} more</li>}
      {failures.length + otherTimes.length === 0 && <li class="claim">No statement says it</li>}
    </ul>
  );
}

export function Proof(props: Props): JSX.Element {
  return props.proof.holds ? <Tree {...props} /> : <Absence {...props} />;
}
