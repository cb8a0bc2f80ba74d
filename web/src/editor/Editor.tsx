import { acceptCompletion } from "@codemirror/autocomplete";
import { history, historyKeymap, insertNewline, selectAll, standardKeymap } from "@codemirror/commands";
import { setDiagnostics } from "@codemirror/lint";
import type { Extension } from "@codemirror/state";
import { EditorView, keymap, placeholder } from "@codemirror/view";
import { batch, effect } from "@preact/signals";
import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

import { showCount } from "../language/values.ts";
import { Message } from "../views/Notice.tsx";
import { appearance } from "./appearance.ts";
import { completion } from "./completion.ts";
import type { Draft } from "./draft.ts";

interface Props {
  draft: Draft;
  label: string;
  hint: string;
  onRun: () => void;
}

const MOST_LISTED = 3;

/**
 * Left to itself, Chromium carries a replaced token's colour over as an inline style, which the policy forbids.
 * In a shadow root, Firefox puts the new text before the selection and replaces nothing.
 */
function typeOverSelection({ inputType, data }: InputEvent, view: EditorView): boolean {
  // The editor's own selection may lag behind the browser's, which only Chromium keeps in the shadow root.
  const selection = (view.root as Partial<Document>).getSelection?.() ?? getSelection();
  if (inputType !== "insertText" || data === null || !selection?.rangeCount) return false;
  const { collapsed, startContainer, startOffset, endContainer, endOffset } = selection.getRangeAt(0);
  if (collapsed || !view.contentDOM.contains(startContainer)) return false;
  const [from, to] = [view.posAtDOM(startContainer, startOffset), view.posAtDOM(endContainer, endOffset)];
  const insert = view.state.toText(data);
  view.dispatch({
    changes: { from, to, insert },
    selection: { anchor: from + insert.length },
    userEvent: "input.type",
  });
  return true;
}

function extensions({ draft, label, hint, onRun }: Props): Extension {
  const run = (): boolean => (onRun(), true);
  return [
    keymap.of([
      { key: "Mod-Enter", run },
      { key: "Enter", run: draft.isScript ? insertNewline : run, shift: insertNewline },
      { key: "Tab", run: acceptCompletion },
      ...standardKeymap,
      ...historyKeymap,
    ]),
    history(),
    completion(draft.isScript),
    placeholder(hint),
    appearance(draft.isScript),
    EditorView.contentAttributes.of({ "aria-label": label }),
    EditorView.domEventHandlers({ beforeinput: typeOverSelection }),
    EditorView.updateListener.of(({ docChanged, state }) => {
      if (!docChanged) return;
      batch(() => {
        draft.text.value = state.doc.toString();
        draft.edits.value = draft.edits.peek() + 1;
      });
    }),
  ];
}

function follow(view: EditorView, draft: Draft): void {
  const [text, diagnostics] = [draft.text.value, draft.diagnostics];
  if (text !== view.state.doc.toString()) {
    view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: text } });
  }
  if (draft.wantsFocus.value) {
    draft.wantsFocus.value = false;
    view.focus();
    selectAll(view);
  }
  const placed = (diagnostics ?? []).flatMap(({ severity, message, from, to }) => {
    return from === undefined || to === undefined ? [] : [{ severity, message, from, to }];
  });
  // An editor may not be changed from within its own listener.
  queueMicrotask(() => {
    if (text === view.state.doc.toString()) view.dispatch(setDiagnostics(view.state, placed));
  });
}

export function Editor(props: Props): JSX.Element {
  const host = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const root = host.current?.attachShadow({ mode: "open" });
    const view = new EditorView({ parent: root, root, doc: props.draft.text.peek(), extensions: extensions(props) });
    const stop = effect(() => follow(view, props.draft));
    return () => {
      stop();
      view.destroy();
    };
  }, []);
  return <div class="editor" ref={host} />;
}

/** The first few of what the editor underlines, in words. */
export function Diagnostics({ draft, withErrors }: { draft: Draft; withErrors: boolean }): JSX.Element {
  const listed = (draft.diagnostics ?? []).filter(({ severity }) => withErrors || severity !== "error");
  const hasLines = draft.isScript || draft.text.value.includes("\n");
  return (
    <ul class="diagnostics" aria-live="polite">
      {listed.slice(0, MOST_LISTED).map(({ severity, line, ...worded }) => (
        <li class={severity}>
          {hasLines && line !== undefined && <b>Line {line}: </b>}
          <Message of={worded} />
        </li>
      ))}
      {listed.length > MOST_LISTED && <li class="more">and {showCount(listed.length - MOST_LISTED)} more</li>}
    </ul>
  );
}
