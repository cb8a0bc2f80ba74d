import {
  type Completion,
  type CompletionContext,
  type CompletionResult,
  autocompletion,
  closeCompletion,
  currentCompletions,
  insertCompletionText,
  selectedCompletionIndex,
  setSelectedCompletion,
  snippet,
} from "@codemirror/autocomplete";
import { type Extension, Prec } from "@codemirror/state";
import { EditorView, keymap } from "@codemirror/view";

import { functions, literals } from "../../../crates/whilom-cli/src/lsp/vocabulary.json";
import { atom } from "../language/relations.ts";
import {
  CONSTANTS,
  OPERATORS,
  READ_WORDS,
  type Token,
  WRITE_WORDS,
  expectsRelation,
  tokens,
} from "../language/tokens.ts";
import { relations } from "../state/schema.ts";

/** Replaces all of the name that the cursor is in. A relation gets its columns, unless arguments follow already. */
function option(label: string, detail: string, boost: number, variables?: string[]): Completion {
  const apply: Completion["apply"] = (view, completion, from, cursor) => {
    const to = cursor + (/^\p{XID_Continue}*/u.exec(view.state.sliceDoc(cursor))?.[0].length ?? 0);
    if (!variables || view.state.sliceDoc(to, to + 1) === "(") {
      return view.dispatch(insertCompletionText(view.state, label, from, to));
    }
    const fields = variables.map((variable) => `\${${variable}}`);
    snippet(`${atom(label, fields)}\${}`)(view, completion, from, to);
  };
  return { label, detail, boost, apply };
}

function atomOption(name: string, variables: string[], boost: number): Completion {
  return option(name, atom("", variables), boost, variables);
}

/** Whether a name stands where a relation's must, and cannot stay as it is. Any variable or constant can. */
function isUnfinished(name: Token, all: Token[]): boolean {
  if (name.kind !== "word" && name.kind !== "relation") return false;
  const isWhole = (columns: number): boolean => name.kind === "relation" || columns === 0;
  const stored = relations.value.find((each) => each.name === name.text);
  const isKnown = stored
    ? isWhole(stored.variables.length)
    : all.some((each) => each !== name && each.text === name.text && each.kind === name.kind);
  return !isKnown && expectsRelation(all.filter(({ kind, to }) => to <= name.from && kind !== "comment"));
}

/**
 * Offers names as they are typed. Enter takes only an option that is marked, and one is marked unasked only where the
 * text cannot be meant as it stands. Tab takes the first in any case.
 */
export function completion(isScript: boolean): Extension {
  const words = [...OPERATORS, ...READ_WORDS, ...CONSTANTS, ...(isScript ? WRITE_WORDS : [])];
  const fixed = [
    ...words.map((label) => option(label, "keyword", 0)),
    ...functions.flatMap(({ name }) => (words.includes(name) ? [] : [option(name, "function", -10)])),
    ...literals.map(({ name, form }) => atomOption(name, form.slice(name.length + 1, -1).split(", "), -20)),
  ];
  let marksFirst = false;

  function offer(context: CompletionContext): CompletionResult | null {
    const all = tokens(context.state.doc.toString());
    const current = all.find(({ from, to }) => from < context.pos && context.pos <= to);
    if (current?.kind === "comment" || current?.kind === "string") return null;
    const name = current && /^[\p{L}_?]/u.test(current.text) && current.kind !== "symbol" ? current : undefined;
    if (!name && !context.explicit) return null;
    marksFirst = context.explicit || (name !== undefined && isUnfinished(name, all));

    const variables = new Set(all.filter((each) => each.kind === "variable" && each !== name).map(({ text }) => text));
    const own = Array.from(variables, (label) => option(label, "variable", 5));
    const stored = relations.value.map(({ name, variables }) => atomOption(name, variables, 10));
    const options = name?.kind === "variable" ? [...own, ...stored.filter(isCapitalised)] : [...stored, ...fixed];
    return { from: name?.from ?? context.pos, options };
  }

  function markFirst(view: EditorView): boolean {
    const isUnmarked = currentCompletions(view.state).length > 0 && selectedCompletionIndex(view.state) === null;
    if (isUnmarked) view.dispatch({ effects: setSelectedCompletion(0) });
    return false;
  }

  return [
    autocompletion({ override: [offer], icons: false, selectOnOpen: false }),
    EditorView.updateListener.of(({ view, state, startState }) => {
      const options = currentCompletions(state);
      if (marksFirst && options.length > 0 && options !== currentCompletions(startState)) markFirst(view);
    }),
    // Each of these leaves the key to the editor's own binding.
    Prec.high(
      keymap.of([
        { key: "Tab", run: markFirst },
        { key: "Enter", run: (view) => (closeCompletion(view), false) },
      ]),
    ),
  ];
}

function isCapitalised({ label }: Completion): boolean {
  return /^\p{Lu}/u.test(label);
}
