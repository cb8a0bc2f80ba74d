// The editor is in a shadow root, where its style needs no exception to the page's policy. Colours come from outside.

import { type EditorState, type Extension, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, lineNumbers } from "@codemirror/view";

import { tokens } from "../language/tokens.ts";

const COLOURED = ["comment", "string", "literal", "parameter", "variable", "relation", "keyword", "word"];

function colours({ doc }: EditorState): DecorationSet {
  const marks = tokens(doc.toString()).filter(({ kind }) => kind !== "symbol");
  return Decoration.set(marks.map(({ kind, from, to }) => Decoration.mark({ class: `code-${kind}` }).range(from, to)));
}

const highlighting = StateField.define<DecorationSet>({
  create: colours,
  update: (before, change) => (change.docChanged ? colours(change.state) : before),
  provide: (field) => EditorView.decorations.from(field),
});

const underline = (colour: string): Record<string, string> => ({
  backgroundImage: "none",
  textDecoration: `underline wavy ${colour}`,
  textDecorationSkipInk: "none",
  textUnderlineOffset: "4px",
});

const theme = EditorView.theme({
  "&": { height: "100%", maxHeight: "inherit" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { font: "14px/22px var(--mono)", fontVariantLigatures: "none", overflow: "auto" },
  ".cm-content": { padding: "9px 0", caretColor: "var(--ink)" },
  ".cm-line": { padding: "0 10px" },
  ".cm-gutters": { border: "none", background: "var(--surface)", color: "var(--faint)", borderRadius: "8px" },
  ".cm-lineNumbers .cm-gutterElement": { minWidth: "32px", padding: "0 0 0 8px", fontSize: "12px" },
  "&.unnumbered .cm-gutters": { display: "none !important" },
  ".cm-placeholder": { color: "var(--faint)" },
  ".cm-snippetField": { backgroundColor: "var(--hover)" },
  ".cm-lintRange-error": underline("var(--danger)"),
  ".cm-lintRange-warning": underline("var(--warning)"),
  ".cm-lintPoint:after": { borderBottomColor: "var(--danger)" },
  ".cm-tooltip": {
    background: "var(--surface)",
    border: "1px solid var(--line)",
    borderRadius: "8px",
    boxShadow: "var(--shadow)",
    overflow: "hidden",
    maxWidth: "min(560px, 90vw)",
  },
  ".cm-diagnostic": { font: "13px/1.45 var(--sans)", padding: "6px 10px" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { font: "13px var(--mono)", maxHeight: "16em", padding: "4px" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { padding: "5px 8px", borderRadius: "5px" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li[aria-selected]": { background: "var(--chosen)", color: "inherit" },
  ".cm-completionMatchedText": { textDecoration: "none", fontWeight: "700" },
  ".cm-completionDetail": { color: "var(--muted)", fontStyle: "normal" },
  ...Object.fromEntries(COLOURED.map((kind) => [`.code-${kind}`, { color: `var(--code-${kind})` }])),
});

/** A goal of one line needs no number. */
const numbersOnlyForSeveralLines = EditorView.editorAttributes.of(({ state }) =>
  state.doc.lines === 1 ? { class: "unnumbered" } : null,
);

export function appearance(isScript: boolean): Extension {
  return [highlighting, theme, EditorView.lineWrapping, lineNumbers(), isScript ? [] : numbersOnlyForSeveralLines];
}
