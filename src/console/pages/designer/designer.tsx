/** The designer: one document, edited on the canvas, in the panel and as YAML. */
import "./designer.css";
import { FileCode, Redo2, Undo2 } from "lucide-react";
import { type ReactNode, Suspense, useMemo, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { Link, useLocation } from "wouter";
import { fetched } from "../../api/code.ts";
import type { KindListing, Palette } from "../../api/records.ts";
import { path } from "../../api/request.ts";
import { Button, IconButton } from "../../components/button.tsx";
import { counted } from "../../components/format.ts";
import { Page } from "../../components/page.tsx";
import { Empty, Loading, Notice } from "../../components/states.tsx";
import { Badge } from "../../components/status.tsx";
import { Tabs } from "../../components/tabs.tsx";
import { toast } from "../../components/toasts.tsx";
import { Workbench } from "../../components/workbench.tsx";
import { designerOf, NEW_WORKFLOW } from "./addresses.ts";
import { CanvasView } from "./canvas-view.tsx";
import { Draft } from "./document/draft.ts";
import { outlineIn, scopeOf } from "./document/scopes.ts";
import { type Editor, EditorContext, type Selection } from "./editor.ts";
import { ExportButton, ImportButton } from "./files.tsx";
import { NameBox, RunButton, Verdict } from "./header.tsx";
import { keptAt, useKeeping } from "./keeping.ts";
import { Panel } from "./panels/panel.tsx";
import { type Problem, useProblems } from "./problems.ts";
import { type Saved, useSaving } from "./saving.tsx";
import { useShortcuts } from "./shortcuts.ts";
import { useHistory } from "./use-history.ts";
import type { Spot } from "./yaml-editor.tsx";

const YamlEditor = fetched(() => import("./yaml-editor.tsx"));

const VIEWS = { canvas: "Canvas", yaml: "YAML" };
const NOTHING = {};

export interface Origin {
  text: string;
  /** If it is a saved workflow. `file` is set if the configuration owns it. */
  stored?: { name: string; version: string; file: string | null };
  /** The step that is selected at first. */
  selected?: string;
}

type DesignerProps = Origin & { listing: KindListing; palette: Palette; storageKey: string };

export function Designer({ text, stored, selected, listing, palette, storageKey }: DesignerProps): ReactNode {
  const [, navigate] = useLocation();
  const isReadOnly = Boolean(stored?.file);
  const [opened] = useState(() => Draft.opened(text));
  const [kept, setKept] = useState(() => (isReadOnly ? null : keptAt(storageKey)));
  const [{ draft, past, future }, move] = useHistory(() => (kept ? [opened, Draft.ofText(kept.text)] : [opened]));
  const [saved, setSaved] = useState<Saved | undefined>(
    stored && { ...stored, version: kept?.version ?? stored.version, draft: opened },
  );
  const [view, setView] = useState<keyof typeof VIEWS>(draft.value ? "canvas" : "yaml");
  const [selection, reselect] = useState<Selection>({
    prefix: "",
    steps: selected && !kept ? [selected] : [],
    links: [],
  });
  const [spot, setSpot] = useState<Spot>();
  const [wasBlocked, setBlocked] = useState(false);
  const [imports, setImports] = useState(0);
  const check = useProblems(isReadOnly ? null : draft, listing);
  const { problems } = check;
  const isChanged = draft !== (saved?.draft ?? opened);
  const frame = useRef<HTMLDivElement>(null);
  const latest = useRef(draft);
  latest.current = draft;

  const document = draft.value ?? NOTHING;
  const scope = useMemo(() => scopeOf(document, selection.prefix), [document, selection.prefix]);
  const outline = useMemo(() => outlineIn(document, scope), [document, scope]);
  const editor = useMemo(
    (): Editor => ({
      ...{ document, scope, outline, selection, problems, listing, palette, isReadOnly, reselect },
      edit: (change, run) => isReadOnly || move({ type: "edit", change, run, at: Date.now() }),
      select: (chosen) => reselect({ prefix: scope.prefix, steps: [], links: [], ...chosen }),
    }),
    [document, scope, outline, selection, problems, listing, palette, isReadOnly, move],
  );
  const replace = (draft: Draft, run?: string): void => move({ type: "replace", draft, run, at: Date.now() });

  function open({ step, path, line, column }: Problem): void {
    if (view === "yaml" || !path) {
      setView("yaml");
      return setSpot({ line, column });
    }
    const { prefix, path: steps } = scopeOf(document, step ?? "");
    editor.select({ prefix, steps: step === undefined ? [] : [String(path[steps.length])] });
  }

  function showProblems(): void {
    flushSync(() => editor.select({}));
    frame.current?.querySelector(".aside .problems")?.scrollIntoView({ block: "center" });
  }

  const { save, isSaving, dialog } = useSaving({
    listing,
    saved,
    onBlocked(errors) {
      setBlocked(true);
      toast(`Not saved: ${counted(errors.length, "problem")} to mend. ${errors[0]?.message}`, "bad");
      open(errors[0] as Problem);
    },
    onSaved(now) {
      flushSync(() => {
        setSaved(now);
        setKept(null);
      });
      toast(`Saved ${now.name}.`);
      // What has been typed meanwhile stays on this page.
      if (now.name !== stored?.name && latest.current === now.draft) navigate(designerOf(now.name), { replace: true });
    },
  });
  useKeeping(storageKey, () => (isChanged ? { draft, version: saved?.version } : null));
  useShortcuts(
    isReadOnly
      ? null
      : { undo: () => move({ type: "undo" }), redo: () => move({ type: "redo" }), save: () => save(draft) },
  );

  function discard(): void {
    replace(opened);
    setSaved(stored && { ...stored, draft: opened });
    setKept(null);
  }
  function load(imported: Draft): void {
    replace(imported);
    editor.select({ prefix: "" });
    setImports(imports + 1);
    if (!imported.value) setView("yaml");
  }

  const actions = (
    <>
      {saved && <RunButton name={saved.name} isChanged={isChanged} />}
      {stored && isReadOnly ? (
        <Link className="button primary" href={NEW_WORKFLOW + path`?copy=${stored.name}`}>
          Edit a copy
        </Link>
      ) : (
        <Button look="primary" busy={isSaving} onClick={() => save(draft)}>
          {saved && draft.value?.name && draft.value.name !== saved.name ? "Save as new" : "Save"}
        </Button>
      )}
    </>
  );
  const tools = (
    <>
      <Tabs label="View" tabs={VIEWS} chosen={view} onChoose={setView} />
      <span className="grow">{!isReadOnly && <Verdict {...check} onClick={showProblems} />}</span>
      {!isReadOnly && (
        <>
          <IconButton icon={Undo2} label="Undo" disabled={!past.length} onClick={() => move({ type: "undo" })} />
          <IconButton icon={Redo2} label="Redo" disabled={!future.length} onClick={() => move({ type: "redo" })} />
          <ImportButton onImport={load} />
        </>
      )}
      <ExportButton draft={draft} />
    </>
  );
  const trail: [string, string][] = [["Workflows", "/workflows"]];
  if (saved) trail.push([saved.name, path`/workflows/${saved.name}`]);

  return (
    <EditorContext value={editor}>
      <Page
        title={saved ? `Design ${saved.name}` : "New workflow"}
        heading={isReadOnly ? saved?.name : <NameBox isReadable={draft.value !== null} isJudged={wasBlocked} />}
        badges={isReadOnly ? <Badge>Read-only</Badge> : (isChanged || !saved) && <Badge>Not saved</Badge>}
        {...{ trail, actions }}
        width="full"
      >
        {isReadOnly && <Notice>The configuration owns this workflow. To change it, edit {stored?.file}.</Notice>}
        {kept && isChanged && (
          <Notice>
            Your unsaved changes are back.{" "}
            <button type="button" className="link" onClick={discard}>
              Discard them
            </button>
          </Notice>
        )}
        <div className="designer" ref={frame}>
          <Workbench
            tabs={tools}
            panel={<Panel isReadable={draft.value !== null} followsSelection={view === "canvas"} onOpen={open} />}
          >
            {view === "yaml" ? (
              <Suspense fallback={<Loading />}>
                <YamlEditor
                  {...{ problems, spot, isReadOnly }}
                  text={draft.text}
                  onChange={(typed) => replace(Draft.ofText(typed), "yaml")}
                />
              </Suspense>
            ) : draft.value ? (
              <CanvasView key={imports} showsWhole={wasBlocked} />
            ) : (
              <Empty
                icon={FileCode}
                tone="bad"
                title="The YAML cannot be read"
                action={<Button onClick={() => setView("yaml")}>Mend it</Button>}
              >
                Nothing is lost. The canvas comes back once it can.
              </Empty>
            )}
          </Workbench>
        </div>
        {dialog}
      </Page>
    </EditorContext>
  );
}
