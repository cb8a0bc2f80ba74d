// The questions that the page asks about a goal's rows. Values go in as parameters, and never into the text.

import { type Problem, Refusal, type Value, problemOf } from "../engine/calls.ts";
import { writeInstant } from "../time/instants.ts";
import { offsetOf, placeAt } from "./places.ts";
import { type Statement, type Token, isGoal, statements, tokens } from "./tokens.ts";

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

/** Where a goal's `order by` or `limit` starts, or else its end. No body has such a pair of tokens. */
function endOfBody(goal: Token[]): number {
  const starts = ({ text }: Token, index: number): boolean => {
    const next = goal[index + 1];
    return text === "order" ? next?.text === "by" : text === "limit" && /^[\d$]/.test(next?.text ?? "");
  };
  return goal.some(starts) ? goal.findIndex(starts) : goal.length;
}

/** Takes a query that the engine has accepted apart: its rules, its goal's body, and what follows that. */
function split(query: string): { rules: Statement[]; goal: Statement; order: Statement } {
  const all = statements(query);
  const goal = all.find(isGoal) ?? all.at(-1) ?? { tokens: [], text: "" };
  const part = (own: Token[]): Statement => ({
    tokens: own,
    text: query.slice(own[0]?.from ?? 0, own.at(-1)?.to ?? 0),
  });
  const end = endOfBody(goal.tokens);
  const [body, order] = [goal.tokens.slice(isGoal(goal) ? 1 : 0, end), goal.tokens.slice(end)];
  return { rules: all.filter((each) => each !== goal), goal: part(body), order: part(order) };
}

function written(rules: Statement[]): string {
  return rules.map(({ text }) => `${text}.\n`).join("");
}

/** Whether the rows of an instant, in order, may be others than those of all time that hold then. */
export function ranksByTime(query: string): boolean {
  return split(query).order.tokens.some(({ text }) => text === "limit" || text.startsWith("_"));
}

/** These are written as atoms are, but are no facts. */
const BUILT_IN = /^(between$|every$|str_|allen_)/;

/** Whether it is one atom with a column or a constant in each place. */
function isPlainAtom({ tokens }: Statement): boolean {
  const shape = tokens.map(({ kind, text }) => (kind === "symbol" ? text : text.startsWith("_") ? "_" : "x"));
  return tokens[0]?.kind === "relation" && !BUILT_IN.test(tokens[0].text) && /^x\((x(,x)*)?\)$/.test(shape.join(""));
}

export function aboutRow(query: string, columns: readonly string[], values: readonly Value[]): RowQuestion {
  const { rules, goal } = split(query);
  const params = Object.fromEntries(values.map((value, index) => [`v${index}`, value]));
  if (isPlainAtom(goal)) {
    const parts = goal.tokens.map(({ kind, text }) => {
      return kind === "variable" && columns.includes(text) ? `$v${columns.indexOf(text)}` : text;
    });
    return { text: `${written(rules)}?- ${parts.join("")}.`, params };
  }
  const fact = `${ROW}(${columns.map((_, index) => `$v${index}`).join(", ")})`;
  return {
    text: `${written(rules)}${ROW}(${columns.join(", ")}) :- ${goal.text}.\n?- ${fact}.`,
    params,
    wrapped: goal.text,
  };
}

/** The rows that hold at an instant, each with all of its validity. */
export function holdingAt(query: string, columns: readonly string[], instant: number): Question {
  const { rules, goal, order } = split(query);
  const row = `${ROW}(${columns.join(", ")})`;
  const text = `${written(rules)}${row} :- ${goal.text}.\n?- ${row} at $instant, ${row} ${order.text}.`;
  return { text, params: { instant: { time: writeInstant(instant) } } };
}

/** The place in the reader's query that a place in a question was copied from, or else where the goal starts. */
function origin(query: string, question: string, offset: number): number {
  const { rules, goal } = split(query);
  const copies = statements(question);
  const index = copies.findLastIndex((each) => (each.tokens[0]?.from ?? 0) <= offset);
  const [original, copy] = [rules[index] ?? goal, copies[index]];
  const start = original.tokens[0]?.from ?? 0;
  if (!copy?.text.endsWith(original.text)) return start;
  const fromEnd = (copy.tokens.at(-1)?.to ?? 0) - offset;
  return Math.max((original.tokens.at(-1)?.to ?? 0) - fromEnd, start);
}

/** Rewords what a message quotes of a question. */
function reworded(message: string, columns: readonly string[]): string {
  const inQuote = (quote: string): string =>
    tokens(quote).reduceRight((text, { kind, text: name, from, to }) => {
      const column = kind === "parameter" && name.startsWith("$v") ? columns[Number(name.slice(2))] : undefined;
      return text.slice(0, from) + (column ?? name) + text.slice(to);
    }, quote);
  return message
    .replace(new RegExp(`\`${ROW}\\([^\`]*?\\) :- `, "g"), "`")
    .replace(new RegExp(`\`(\\?- )?${ROW}[^\`]*\``, "g"), "the goal")
    .replace(/`[^`]*`/g, inQuote);
}

/** Throws a question's error again as the query's, with the words, lines and columns of what the reader wrote. */
export function asWritten(query: string, columns: readonly string[], question: Question): (error: unknown) => never {
  function restated(problem: Problem): Problem {
    const { message, source, line, column = 1, more } = problem;
    const isInText = source === "query" && line !== undefined;
    const place = isInText && placeAt(query, origin(query, question.text, offsetOf(question.text, line, column)));
    return { ...problem, ...place, message: reworded(message, columns), more: more?.map(restated) };
  }
  return (error) => {
    throw new Refusal(restated(problemOf(error)));
  };
}

export function isWrapper(relation: string | undefined): boolean {
  return relation === ROW;
}
