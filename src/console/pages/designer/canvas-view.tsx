/** The palette and the canvas, with the way back out of a body. */
import { Panel } from "@xyflow/react";
import { ChevronRight, Network, Plus, X } from "lucide-react";
import { Fragment, type ReactNode, useState } from "react";
import { Button, IconButton } from "../../components/button.tsx";
import { Tabs } from "../../components/tabs.tsx";
import { Board } from "./board.tsx";
import { pinnedIn, unpin } from "./document/positions.ts";
import type { Scope } from "./document/scopes.ts";
import { useEditor } from "./editor.ts";
import { PalettePane } from "./palette.tsx";

const holdersOf = ({ holder }: Scope): NonNullable<Scope["holder"]>[] =>
  holder ? [...holdersOf(holder.scope), holder] : [];

function Trail(): ReactNode {
  const { scope, select } = useEditor();
  if (!scope.holder) return null;
  const { step, branch } = scope.holder;
  const holders = holdersOf(scope);
  return (
    <nav className="body-trail row small" aria-label="Bodies">
      {holders.map(({ step, scope: { prefix, holder } }) => (
        <Fragment key={step.site}>
          <button type="button" className="link clip" onClick={() => select({ prefix, steps: [step.id] })}>
            {holder?.step.id ?? "Top level"}
          </button>
          <ChevronRight />
        </Fragment>
      ))}
      <strong className="clip">{step.id}</strong>
      {branch && (
        <Tabs
          label="Branches"
          tabs={Object.fromEntries(step.bodies.map(({ prefix, name }) => [prefix, name]))}
          chosen={scope.prefix}
          onChoose={(prefix) => select({ prefix })}
        />
      )}
    </nav>
  );
}

export function CanvasView({ showsWhole }: { showsWhole: boolean }): ReactNode {
  const { document, scope, outline, isReadOnly, edit } = useEditor();
  const [isOpen, setOpen] = useState(false);
  const [tidied, setTidied] = useState(0);
  function tidy(): void {
    edit((document) => unpin(document, scope));
    setTidied(tidied + 1);
  }
  return (
    <div className="canvas-view">
      {!isReadOnly && <PalettePane isOpen={isOpen} onClose={() => setOpen(false)} />}
      <div className="canvas-column">
        <Trail />
        <Board key={`${scope.prefix} ${tidied}`} showsWhole={showsWhole}>
          {!isReadOnly && (
            <Panel position="top-right" className="row">
              {pinnedIn(document, outline).size > 0 && (
                <IconButton look={undefined} icon={Network} label="Tidy the layout" onClick={tidy} />
              )}
              <Button
                compact
                className="palette-toggle"
                icon={isOpen ? X : Plus}
                aria-expanded={isOpen}
                onClick={() => setOpen(!isOpen)}
              >
                {isOpen ? "Close" : "Add step"}
              </Button>
            </Panel>
          )}
          {!isReadOnly && outline.steps.length < (scope.holder ? 1 : 2) && (
            <p className="canvas-hint faint">
              {scope.holder
                ? "This body is empty. Add its first step from the palette."
                : "Pick a step in the palette to add it after the selected one, or drag it here."}
            </p>
          )}
        </Board>
      </div>
    </div>
  );
}
