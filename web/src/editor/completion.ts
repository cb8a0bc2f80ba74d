import {
  type Completion,
  type CompletionContext,
  type CompletionResult,
  snippetCompletion,
} from "@codemirror/autocomplete";

import { atom } from "../language/relations.ts";
import { CONSTANTS, OPERATORS, READ_WORDS, WRITE_WORDS, tokens } from "../language/tokens.ts";
import { relations } from "../state/schema.ts";

const ALLEN =
  "before after meets met_by overlaps overlapped_by starts started_by during contains finishes finished_by equals";

const BUILT_IN = [
  "sys_tx Tx Time",
  "sys_tx_meta Tx Key Value",
  "sys_statement S Relation AddedTx",
  "sys_program Name Text",
  "between Lo Hi X",
  "str_contains Text Part",
  "str_starts Text Start",
  "str_ends Text End",
  "str_matches Text Regex",
  ...ALLEN.split(" ").map((name) => `allen_${name} From1 To1 From2 To2`),
].map((words) => words.split(" "));

const FUNCTIONS =
  "abs round floor ceil sqrt pow concat length lower upper trim substr number string time node epoch_ms year month day hour weekday";

function atomCompletion(name: string, variables: string[], boost: number): Completion {
  const fields = variables.map((variable) => `\${${variable}}`);
  return snippetCompletion(`${atom(name, fields)}\${}`, { label: name, detail: atom("", variables), boost });
}

export function completer(isScript: boolean): (context: CompletionContext) => CompletionResult | null {
  const words = [...OPERATORS, ...READ_WORDS, ...CONSTANTS, ...(isScript ? WRITE_WORDS : [])];
  const fixed = [
    ...words.map((label) => ({ label, detail: "keyword" })),
    ...FUNCTIONS.split(" ").map((label) => ({ label, detail: "function", boost: -10 })),
    ...BUILT_IN.map(([name = "", ...variables]) => atomCompletion(name, variables, -20)),
  ];
  return (context) => {
    const all = tokens(context.state.doc.toString());
    const current = all.find(({ from, to }) => from < context.pos && context.pos <= to);
    if (current?.kind === "comment" || current?.kind === "string") return null;
    const name = current && /^[\p{L}_]/u.test(current.text) ? current : undefined;
    if (!name && !context.explicit) return null;

    const variables = new Set(all.filter((each) => each.kind === "variable" && each !== name).map(({ text }) => text));
    const own = Array.from(variables, (label) => ({ label, detail: "variable", boost: 5 }));
    const stored = relations.value.map(({ name, variables }) => atomCompletion(name, variables, 10));
    const options = name?.kind === "variable" ? [...own, ...stored.filter(isCapitalised)] : [...stored, ...fixed];
    return { from: name?.from ?? context.pos, options };
  };
}

function isCapitalised({ label }: Completion): boolean {
  return /^\p{Lu}/u.test(label);
}
