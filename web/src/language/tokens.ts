// Enough of the language to colour a text and to find where its statements end. The engine does all the checking.

import { constants, operators, readWords, writeWords } from "../../../crates/whilom-cli/src/lsp/vocabulary.json";

export type Kind =
  "comment" | "string" | "literal" | "parameter" | "variable" | "relation" | "keyword" | "word" | "symbol";

export interface Token {
  kind: Kind;
  text: string;
  from: number;
  to: number;
}

const names = (words: { name: string }[]): string[] => words.map(({ name }) => name);

export const OPERATORS = names(operators);
export const READ_WORDS = names(readWords);
export const WRITE_WORDS = names(writeWords);
export const CONSTANTS = names(constants);

const PATTERNS: [Kind, RegExp][] = [
  ["comment", /(?:%|\/\/).*|\/\*[^]*?(?:\*\/|$)/u],
  ["string", /"(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?/u],
  ["literal", /\d+(?:(?:[-:.]|[eE][+-])\d+|[a-zA-Z]\d*)*|#\d+|_:[0-9a-f]+/u],
  ["parameter", /\$\p{XID_Continue}+/u],
  ["variable", /(?:[\p{Lu}\p{Lt}_]|\?\p{XID_Continue})\p{XID_Continue}*/u],
  ["word", /\p{XID_Start}\p{XID_Continue}*/u],
  ["symbol", /:-|\?-|=>|\S/u],
];
const TOKEN = new RegExp(PATTERNS.map(([, pattern]) => `(${pattern.source})`).join("|"), "gu");

export function tokens(source: string): Token[] {
  return Array.from(source.matchAll(TOKEN), (match) => {
    const [text, from] = [match[0], match.index];
    const [kind] = PATTERNS.find((_, group) => match[group + 1] !== undefined) ?? ["symbol"];
    const to = from + text.length;
    return { kind: kind === "word" || kind === "variable" ? roleOf(kind, text, source[to]) : kind, text, from, to };
  });
}

function roleOf(kind: Kind, name: string, next: string | undefined): Kind {
  if (OPERATORS.includes(name)) return "keyword";
  if (next === "(") return "relation";
  if (CONSTANTS.includes(name)) return "literal";
  return READ_WORDS.includes(name) || WRITE_WORDS.includes(name) ? "keyword" : kind;
}

export interface Statement {
  /** With no comments, and without the final `.`. */
  tokens: Token[];
  /** From the first of them to the last. */
  text: string;
}

/** The statements of a text that has no `program` block. */
export function statements(source: string): Statement[] {
  const groups: Token[][] = [[]];
  for (const token of tokens(source)) {
    if (token.text === ".") groups.push([]);
    else if (token.kind !== "comment") groups.at(-1)?.push(token);
  }
  const filled = groups.filter((group) => group.length > 0);
  return filled.map((group) => ({ tokens: group, text: source.slice(group[0]?.from, group.at(-1)?.to) }));
}

/** What may come just before a relation's name. */
const OPENERS = [",", ";", ".", "{", "]", "!", ":-", "?-", "=>", "assert", "retract", "extend", "with", ...OPERATORS];

/** Whether a relation's name may follow these tokens, which have no comments. */
export function expectsRelation(before: Token[]): boolean {
  const open: (Token | undefined)[] = [];
  before.forEach(({ text }, index) => {
    if (text === "(") open.push(before[index - 1]);
    else if (text === ")") open.pop();
    else if (text === ".") open.length = 0;
  });
  const isInArguments = open.some((token) => token?.kind === "relation");
  const last = before.findLast(({ text }) => text !== "(");
  return !isInArguments && (last === undefined || OPENERS.includes(last.text));
}

export function isGoal(statement: Statement): boolean {
  return statement.tokens[0]?.text === "?-";
}

export function withoutPrompt(goal: string): string {
  return goal.replace(/^\?-\s*/, "");
}
