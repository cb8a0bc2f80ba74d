import type { JSX } from "preact";

import { showCount } from "../language/values.ts";
import { commit } from "../state/log.ts";
import { type Place, drift, go, here } from "../state/place.ts";
import { latest, reading } from "../state/store.ts";
import { readInstant, showToSecond } from "../time/instants.ts";
import { IconButton } from "../views/Icon.tsx";
import { Field } from "./Field.tsx";
import { Slider } from "./Slider.tsx";

const MOST_NOTCHES = 60;

/** At the far end the clock follows new commits. */
export function atTransaction(tx: number): Partial<Place> {
  return { tx: tx >= latest.value ? undefined : tx };
}

function accept(text: string): boolean {
  const isKnown = /^\d+$/.test(text) && Number(text) <= latest.value;
  if (isKnown) go({ tx: Number(text) });
  return isKnown;
}

export function TransactionClock(): JSX.Element {
  const [tx, last, entry] = [reading.value, latest.value, commit.result.value];
  const notches = last > MOST_NOTCHES ? [] : Array.from({ length: last + 1 }, (_, each) => `M${each} .6V1`);
  const committed =
    tx === 0 ? "the empty store" : tx > last ? "not made yet" : entry && showToSecond(readInstant(entry.time));
  return (
    <section class="clock transaction" aria-labelledby="transaction-clock">
      <header>
        <h2 id="transaction-clock">Transaction</h2>
        <p>what the store had been told</p>
      </header>
      <div class="track">
        <svg viewBox={`0 0 ${Math.max(last, 1)} 1`} preserveAspectRatio="none" aria-hidden="true">
          <path d={notches.join("")} />
        </svg>
        <Slider
          label="Transaction"
          text={`${tx} of ${last}`}
          least={0}
          most={last}
          value={tx}
          onMove={(to) => drift(atTransaction(to))}
        />
      </div>
      <div class="reading" style={{ "--digits": String(last).length }}>
        <IconButton
          icon="earlier"
          label="Previous transaction"
          onClick={tx > 0 ? () => go({ tx: Math.min(tx - 1, last) }) : undefined}
        />
        <Field
          label="Transaction number"
          value={String(tx)}
          hint=""
          advice={`Write a number from 0 to ${last}.`}
          accept={accept}
        />
        <IconButton
          icon="later"
          label="Next transaction"
          onClick={tx < last ? () => go(atTransaction(tx + 1)) : undefined}
        />
        <span class="gap" title={committed}>
          of {showCount(last)}
          <time>{committed}</time>
        </span>
        {here.hasLatestRules.value && (
          <button
            aria-pressed
            title="Go back to each transaction's own rules"
            onClick={() => go({ hasLatestRules: false })}
          >
            Latest rules
          </button>
        )}
        <button aria-pressed={here.tx.value === undefined} onClick={() => go({ tx: undefined })}>
          Latest
        </button>
      </div>
    </section>
  );
}
