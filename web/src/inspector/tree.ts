// A proof's steps as the lines of a tree. Steps are shared and may run deep, so only open branches are unfolded.

import type { Reply } from "../engine/calls.ts";

export type Step = Reply<"why">["steps"][number];

export interface Line {
  /** The position of each step on the way down, among its siblings. */
  path: string;
  depth: number;
  /** With none, the line stands for the siblings that are not shown yet. */
  step: Step | undefined;
  /** Whether it holds over the same instants as its parent. */
  isAsParent: boolean;
  position: number;
  siblings: number;
  isOpen: boolean;
}

/** Branches that the reader has opened or closed, and how many premises each shows. */
export interface Folds {
  open: ReadonlyMap<string, boolean>;
  shown: ReadonlyMap<string, number>;
}

export const PREMISES_AT_ONCE = 25;
/** Until the reader says otherwise, branches are open while the tree is no longer or deeper than this. */
const AT_FIRST = { lines: 40, depth: 8 };

export function parentOf(path: string): string {
  return path.slice(0, path.lastIndexOf("."));
}

export function unfold(steps: Step[], roots: number[], { open, shown }: Folds): Line[] {
  const linesUnder = (path: string, depth: number, premises: number[], parent?: Step): Line[] => {
    const count = shown.get(path) ?? PREMISES_AT_ONCE;
    return premises.slice(0, count + 1).map((step, position) => {
      const line = { path: `${path}.${position}`, depth, position, siblings: premises.length, isOpen: false };
      const isAsParent = String(steps[step]?.during) === String(parent?.during);
      return { ...line, isAsParent, step: position < count ? steps[step] : undefined };
    });
  };
  const openAtFirst = new Set<string>();
  const first = linesUnder("", 0, roots);
  for (const { path, depth, step } of first) {
    if (!step || depth >= AT_FIRST.depth || first.length >= AT_FIRST.lines) continue;
    openAtFirst.add(path);
    first.push(...linesUnder(path, depth + 1, step.premises));
  }

  const [lines, pending]: [Line[], Line[]] = [[], linesUnder("", 0, roots).reverse()];
  for (let line; (line = pending.pop());) {
    const premises = line.step?.premises ?? [];
    line.isOpen = premises.length > 0 && (open.get(line.path) ?? openAtFirst.has(line.path));
    lines.push(line);
    if (line.isOpen) pending.push(...linesUnder(line.path, line.depth + 1, premises, line.step).reverse());
  }
  return lines;
}
