/** CodeMirror, in a shadow root: there it adopts its style sheets, which the content security policy allows. */
import { defaultKeymap } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { HighlightStyle, indentOnInput, syntaxHighlighting } from "@codemirror/language";
import { lintGutter, setDiagnostics } from "@codemirror/lint";
import { search, searchKeymap } from "@codemirror/search";
import { EditorState, type Text, Transaction } from "@codemirror/state";
import { EditorView, highlightActiveLine, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { type ReactNode, useEffect, useEffectEvent, useLayoutEffect, useRef } from "react";
import { flushSync } from "react-dom";
import type { Problem } from "./problems.ts";

const COLOURS = HighlightStyle.define([
  { tag: tags.propertyName, color: "var(--busy)" },
  { tag: tags.string, color: "var(--good)" },
  { tag: tags.labelName, color: "var(--held)" },
  { tag: [tags.comment, tags.punctuation], color: "var(--text-faint)" },
]);

const THEME = EditorView.theme({
  "&": { height: "100%", fontSize: "var(--text-m)" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", fontVariantLigatures: "none", lineHeight: "1.65" },
  ".cm-content": { padding: "12px 0", caretColor: "var(--text)" },
  ".cm-gutters": { border: "none", background: "var(--surface)", color: "var(--text-faint)" },
  ".cm-lineNumbers .cm-gutterElement": { paddingLeft: "14px" },
  ".cm-activeLine": { background: "var(--hover)" },
  ".cm-tooltip, .cm-panels": { borderColor: "var(--line-strong)", background: "var(--surface)", color: "var(--text)" },
  ".cm-button, .cm-textfield": { border: "1px solid var(--line-strong)", background: "none", color: "inherit" },
  // Their own marks are images in data: URLs, which the policy forbids.
  ".cm-lintRange": { backgroundImage: "none !important", textDecoration: "underline wavy var(--waiting)" },
  ".cm-lintRange-error": { textDecorationColor: "var(--bad)" },
  ".cm-lint-marker": {
    content: "normal !important",
    width: "8px",
    height: "8px",
    margin: "4px 0",
    borderRadius: "50%",
    background: "var(--waiting)",
  },
  ".cm-lint-marker-error": { background: "var(--bad)" },
});

export type Spot = Pick<Problem, "line" | "column">;

function offsetOf(text: Text, { line, column }: Spot): number {
  const { from, to } = text.line(Math.min(line, text.lines));
  return Math.min(from + column - 1, to);
}

/** The one stretch in which two texts differ. */
function difference(before: string, after: string): { from: number; to: number; insert: string } {
  const most = Math.min(before.length, after.length);
  let [from, tail] = [0, 0];
  while (from < most && before[from] === after[from]) from++;
  while (tail < most - from && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  return { from, to: before.length - tail, insert: after.slice(from, after.length - tail) };
}

type YamlEditorProps = {
  text: string;
  problems: Problem[];
  spot?: Spot;
  isReadOnly: boolean;
  onChange(text: string): void;
};

/** It has no history of its own: undo gives it another text. */
export default function YamlEditor({ text, problems, spot, isReadOnly, onChange }: YamlEditorProps): ReactNode {
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  // At once, or a text that is a keystroke behind could come back and undo that keystroke.
  const typed = useEffectEvent((text: string) => flushSync(() => onChange(text)));

  useLayoutEffect(() => {
    const root = host.current?.shadowRoot ?? host.current?.attachShadow({ mode: "open" });
    const extensions = [
      [
        yaml(),
        syntaxHighlighting(COLOURS),
        indentOnInput(),
        lineNumbers(),
        lintGutter(),
        highlightActiveLine(),
        search(),
        THEME,
      ],
      keymap.of([...defaultKeymap, ...searchKeymap]),
      EditorState.readOnly.of(isReadOnly),
      EditorView.contentAttributes.of({ "aria-label": "YAML" }),
      EditorView.updateListener.of(({ transactions, state }) => {
        if (transactions.some((one) => one.docChanged && !one.annotation(Transaction.remote)))
          typed(state.doc.toString());
      }),
    ];
    view.current = new EditorView({ root, parent: root, extensions });
    return () => view.current?.destroy();
  }, [isReadOnly]);

  useLayoutEffect(() => {
    const shown = view.current?.state.doc.toString();
    if (shown === undefined || shown === text) return;
    const changes = difference(shown, text);
    const selection = { anchor: shown ? changes.from + changes.insert.length : 0 };
    view.current?.dispatch({ changes, selection, scrollIntoView: true, annotations: Transaction.remote.of(true) });
  }, [text]);

  useEffect(() => {
    const state = view.current?.state;
    if (!state) return;
    const marks = problems.map(({ severity, message, ...at }) => {
      const from = offsetOf(state.doc, at);
      const { to } = state.wordAt(from) ?? state.doc.lineAt(from);
      return { from, to, severity, message };
    });
    view.current?.dispatch(setDiagnostics(state, marks));
  }, [problems]);

  useEffect(() => {
    if (!spot || !view.current) return;
    const anchor = offsetOf(view.current.state.doc, spot);
    view.current.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "center" }) });
    view.current.focus();
  }, [spot]);

  return <div className="yaml-editor" ref={host} />;
}
