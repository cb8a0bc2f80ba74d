// A message of the engine's may end in a hint, which names options. Here the page gives those hints its own words.

import type { Warning } from "../engine/calls.ts";

/** What the page says in place of a hint, by the names in it. It has a button for some, and none of the others. */
const INSTEAD: Record<string, string> = {
  timeout: "",
  memory: "",
  max_growth: "",
  "limit offset": ": ask for less",
  params: ": write the value in its place",
  rules_as_of: "",
  allow_drop: ", or allow the constraint to change",
  allow_existing: "",
  restore: "",
};

export type Worded = Pick<Warning, "message" | "hint">;

export function namesOption({ hint }: Worded, name: string): boolean {
  return hint?.names.includes(name) ?? false;
}

export function reword({ message, hint }: Worded): string {
  const instead = hint && INSTEAD[hint.names.join(" ")];
  return hint && instead !== undefined ? message.slice(0, -hint.text.length) + instead : message;
}
