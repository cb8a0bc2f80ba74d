// The scripts of `examples/`, turned into stores with a history.

import { type Statement, isGoal, statements, withoutPrompt } from "../language/tokens.ts";

export interface Example {
  name: string;
  script: string;
  /** The data files of the folder of that name. */
  files: { name: string; text: string }[];
}

/** The build fills it in. */
declare const EXAMPLES: Example[];

export const examples = EXAMPLES;

/** The first sentence of its opening comment. */
export function titleOf({ script, name }: Example): string {
  return /^% ([^.\n]+)/.exec(script)?.[1] ?? name;
}

export function goalsOf({ script }: Example): string[] {
  const goals = statements(script).filter(isGoal);
  return goals.map(({ text }) => withoutPrompt(text));
}

function isRule({ tokens }: Statement): boolean {
  return tokens.some(({ text }) => text === ":-" || text === "=>") || tokens[0]?.text === "materialize";
}

/** Whether it uses a variable that an earlier fact's `as` has bound. */
function citesEarlier({ tokens }: Statement): boolean {
  return tokens.some(({ kind }, index) => kind === "variable" && tokens[index - 1]?.text !== "as");
}

function relationOf({ tokens }: Statement): string | undefined {
  return tokens.find(({ kind }) => kind === "relation")?.text;
}

export interface Commit {
  text: string;
  reason: string;
}

/** Each fact is a transaction, and the rules become a program as soon as all that they read is known. */
export function commitsOf({ name, script }: Example): Commit[] {
  const all = statements(script).filter((statement) => !isGoal(statement));
  const [rules, facts] = [all.filter(isRule), all.filter((statement) => !isRule(statement))];
  const commits: Commit[] = [];
  const known = new Set<string | undefined>();
  let rulesAfter = 0;
  facts.forEach((fact, index) => {
    const [last, isDeclared] = [commits.at(-1), facts[index - 1]?.tokens[0]?.text === "relation"];
    if (last && citesEarlier(fact)) last.text += `\n${fact.text}.`;
    else if (last && isDeclared) Object.assign(last, { text: `${last.text}\n${fact.text}.`, reason: fact.text });
    else commits.push({ text: `${fact.text}.`, reason: fact.text });
    if (!known.has(relationOf(fact))) rulesAfter = commits.length;
    known.add(relationOf(fact));
  });
  const program = `program ${name.replaceAll("-", "_")} {\n${rules.map(({ text }) => `${text}.\n`).join("")}}`;
  const host = commits[rulesAfter - 1];
  if (host) host.text += `\n${program}`;
  else commits.unshift({ text: program, reason: "the rules" });
  return commits;
}
