import type { Reply } from "../engine/calls.ts";
import { statements } from "./tokens.ts";

type Schema = Reply<"schema">;

export type Relation = Schema["relations"][number] & {
  /** A distinct variable for each column. */
  variables: string[];
};

/** A column with no name takes the variable that a rule's head has there. */
export function describeRelations({ relations, programs }: Schema): Relation[] {
  const heads = new Map(programs.flatMap(({ text }) => headsOf(text)).reverse());
  return relations.map((relation) => {
    const names = relation.columns.map(({ name }, index) => name ?? heads.get(relation.name)?.[index] ?? "");
    return { ...relation, variables: distinct(names.map(variableFor)) };
  });
}

export function atom(name: string, variables: readonly string[]): string {
  return `${name}(${variables.join(", ")})`;
}

export function declaration({ name, columns, key }: Pick<Relation, "name" | "columns" | "key">): string {
  const described = columns.map(
    (column) => (column.name ?? "_") + (column.type ? `: ${column.type}${column.nullable ? "?" : ""}` : ""),
  );
  return atom(name, described) + (key ? ` ${atom("key", key)}` : "");
}

function headsOf(program: string): [string, string[]][] {
  return statements(program).flatMap(({ tokens, text }) => {
    const inside = /^[^(]*\(([^()"']*)\)/.exec(text)?.[1];
    const [first] = tokens;
    if (first?.kind !== "relation" || inside === undefined) return [];
    return [[first.text, inside.split(",").map((term) => /^\s*(\p{Lu}\w*)\s*$/u.exec(term)?.[1] ?? "")]];
  });
}

function variableFor(name: string, index: number): string {
  const words = name.match(/[\p{L}\p{Nd}]+/gu) ?? [];
  const variable = words.map((word) => word.replace(/^./u, (first) => first.toUpperCase())).join("");
  if (variable === "") return "XYZ"[index] ?? `X${index + 1}`;
  return /^\p{Lu}/u.test(variable) ? variable : `?${variable}`;
}

function distinct(names: string[]): string[] {
  const taken = new Set<string>();
  return names.map((name) => {
    let free = name;
    for (let number = 2; taken.has(free); number++) free = `${name}${number}`;
    taken.add(free);
    return free;
  });
}
