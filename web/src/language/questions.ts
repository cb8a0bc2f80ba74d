// The questions that the page asks about a goal's rows. Values go in as parameters, and never into the text.

import type { Value } from "../engine/calls.ts";
import { writeInstant } from "../time/instants.ts";
import { type Statement, isGoal, statements, withoutPrompt } from "./tokens.ts";

export interface Question {
  text: string;
  params: Record<string, Value>;
}

/** A question about one row. */
export interface RowQuestion extends Question {
  /** The goal's body, if the question had to put a rule of its own around it. */
  wrapped?: string;
}

/** The local relation whose tuples are the goal's rows. */
const ROW = "explorer__row";

/** Takes a query that the engine has accepted apart. */
function split(query: string): { rules: string; goal: Statement } {
  const all = statements(query);
  const goal = all.find(isGoal) ?? all.at(-1) ?? { tokens: [], text: "" };
  const rules = all.filter((each) => each !== goal).map(({ text }) => `${text}.\n`);
  const tokens = goal.tokens.slice(isGoal(goal) ? 1 : 0);
  return { rules: rules.join(""), goal: { tokens, text: withoutPrompt(goal.text) } };
}

/** Whether it is one atom with a column or a constant in each place. */
function isPlainAtom({ tokens }: Statement): boolean {
  const shape = tokens.map(({ kind, text }) => (kind === "symbol" ? text : text.startsWith("_") ? "_" : "x"));
  return tokens[0]?.kind === "relation" && /^x\((x(,x)*)?\)$/.test(shape.join(""));
}

export function aboutRow(query: string, columns: readonly string[], values: readonly Value[]): RowQuestion {
  const { rules, goal } = split(query);
  const params = Object.fromEntries(values.map((value, index) => [`v${index}`, value]));
  if (isPlainAtom(goal)) {
    const parts = goal.tokens.map(({ kind, text }) => {
      return kind === "variable" && columns.includes(text) ? `$v${columns.indexOf(text)}` : text;
    });
    return { text: `${rules}?- ${parts.join("")}.`, params };
  }
  const fact = `${ROW}(${columns.map((_, index) => `$v${index}`).join(", ")})`;
  return { text: `${rules}${ROW}(${columns.join(", ")}) :- ${goal.text}.\n?- ${fact}.`, params, wrapped: goal.text };
}

/** The rows that hold at an instant, each with all of its validity. */
export function holdingAt(query: string, columns: readonly string[], instant: number): Question {
  const { rules, goal } = split(query);
  const row = `${ROW}(${columns.join(", ")})`;
  const text = `${rules}${row} :- ${goal.text}.\n?- ${row} at $instant, ${row}.`;
  return { text, params: { instant: { time: writeInstant(instant) } } };
}

export function isWrapper(relation: string | undefined): boolean {
  return relation === ROW;
}
