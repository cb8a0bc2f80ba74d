import type { JSX } from "preact";

import { tokens } from "../language/tokens.ts";

/** Longer texts are shown without colour, which would take an element for each token. */
const MOST_COLOURED = 20_000;

export function Code({ text }: { text: string }): JSX.Element {
  const all = text.length > MOST_COLOURED ? [] : tokens(text).filter(({ kind }) => kind !== "symbol");
  const parts = all.flatMap((token, index) => [
    text.slice(all[index - 1]?.to ?? 0, token.from),
    <span class={`code-${token.kind}`}>{token.text}</span>,
  ]);
  return (
    <code>
      {parts}
      {text.slice(all.at(-1)?.to ?? 0)}
    </code>
  );
}
