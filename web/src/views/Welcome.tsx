import type { JSX } from "preact";

import { atom } from "../language/relations.ts";
import { relations } from "../state/schema.ts";
import { isWritable } from "../state/store.ts";
import { Code } from "./Code.tsx";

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

export function Welcome({ onAsk }: { onAsk: (goal: string) => void }): JSX.Element {
  const goals = relations.value
    .toSorted((a, b) => b.statements - a.statements)
    .map(({ name, variables }) => atom(name, variables));
  return (
    <div class="welcome">
      <h2>Every fact has two clocks</h2>
      <p>
        <b class="valid-text">Valid time</b> is when it was true. The <b class="transaction-text">transaction</b> is
        when the store was told. Nothing is overwritten, so you can drag either one and watch the answer follow.
      </p>
      <TwoClocks />
      {goals.length > 0 ? <h3>Start with a goal</h3> : <h3>There is nothing in this store yet</h3>}
      {goals.length === 0 && (
        <p>{isWritable.value ? "Add a fact under Write." : "Facts appear here as they are committed."}</p>
      )}
      <div class="offers">
        {goals.slice(0, MOST_OFFERED).map((goal) => (
          <button onClick={() => onAsk(goal)}>
            <Code text={goal} />
          </button>
        ))}
      </div>
    </div>
  );
}
