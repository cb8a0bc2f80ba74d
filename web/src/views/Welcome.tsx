import type { JSX } from "preact";

import { atom } from "../language/relations.ts";
import { go } from "../state/place.ts";
import { relations, schema } from "../state/schema.ts";
import { isWritable, latest } from "../state/store.ts";
import { Code } from "./Code.tsx";
import { Pending } from "./Notice.tsx";

const MOST_OFFERED = 6;

function TwoClocks(): JSX.Element {
  return (
    <svg
      viewBox="0 0 520 150"
      role="img"
      aria-label="One fact in two transactions: first with no end, then ending in 2022"
    >
      <text class="valid-text" x="176" y="14">
        valid time →
      </text>
      <text class="transaction-text" x="0" y="14">
        transactions ↓
      </text>
      <path class="tick-lines" d="M190.5 44V146M290.5 44V146M390.5 44V146M490.5 44V146" />
      <g class="tick-labels">
        {[2020, 2021, 2022, 2023].map((year, index) => (
          <text x={190 + 100 * index} y="38">
            {year}
          </text>
        ))}
      </g>
      <text x="0" y="74">
        1 “Alice joined in 2020”
      </text>
      <path class="bar" d="M190.5 56.5H508l10 13-10 13H190.5z" />
      <text x="0" y="120">
        2 “She left in 2022”
      </text>
      <path class="lost" d="M390.5 102.5H508l10 13-10 13H390.5z" />
      <path class="bar" d="M190.5 102.5h200v26h-200z" />
      {[74, 120].map((y) => (
        <text class="fact" x="200" y={y}>
          job(alice, acme)
        </text>
      ))}
    </svg>
  );
}

interface Props {
  onAsk: (goal: string) => void;
}

function Nothing({ tx }: { tx: number }): JSX.Element {
  if (tx < latest.value) {
    return (
      <>
        <h3>There are no relations as of transaction {tx}</h3>
        <div class="offers">
          <button onClick={() => go({ tx: undefined })}>Go to the latest</button>
        </div>
      </>
    );
  }
  return (
    <>
      <h3>There is nothing in this store yet</h3>
      <p>{isWritable.value ? "Add a fact under Write." : "Facts appear here as they are committed."}</p>
    </>
  );
}

function Offers({ onAsk }: Props): JSX.Element | null {
  if (!schema.result.value) return null;
  if (relations.value.length === 0) return <Nothing tx={schema.result.value.tx} />;
  const goals = relations.value
    .toSorted((a, b) => b.statements - a.statements)
    .map(({ name, variables }) => atom(name, variables));
  return (
    <>
      <h3>Start with a goal</h3>
      <div class="offers">
        {goals.slice(0, MOST_OFFERED).map((goal) => (
          <button onClick={() => onAsk(goal)}>
            <Code text={goal} />
          </button>
        ))}
      </div>
    </>
  );
}

export function Welcome({ onAsk }: Props): JSX.Element {
  if (schema.problem.value) return <Pending problem={schema.problem.value} />;
  return (
    <div class="welcome">
      <h2>Every fact has two clocks</h2>
      <p>
        <b class="valid-text">Valid time</b> is when it was true. The <b class="transaction-text">transaction</b> is
        when the store was told. Nothing is overwritten, so you can drag either one and watch the answer follow.
      </p>
      <TwoClocks />
      <Offers onAsk={onAsk} />
    </div>
  );
}
