/** The panel beside the canvas: of the selected step or link, or else of the workflow. */
import { Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "../../../components/button.tsx";
import { drawnLinks } from "../../../components/graph/outline.ts";
import { Section } from "../../../components/workbench.tsx";
import { disconnect } from "../document/edits.ts";
import { linkId, useEditor } from "../editor.ts";
import type { Problem } from "../problems.ts";
import { Fields } from "./fields.tsx";
import { Inputs } from "./inputs.tsx";
import { ProblemList } from "./problem-list.tsx";
import { StepProperties } from "./step-panel.tsx";

type PanelProps = { isReadable: boolean; followsSelection: boolean; onOpen(problem: Problem): void };

export function Panel({ isReadable, followsSelection, onOpen }: PanelProps): ReactNode {
  const { outline, scope, selection, problems, listing, isReadOnly, edit } = useEditor();
  const isSingle = followsSelection && selection.steps.length + selection.links.length === 1;
  const step = isSingle && outline.steps.find(({ id }) => id === selection.steps[0]);
  const link = isSingle && !step && drawnLinks(outline).find((link) => linkId(link) === selection.links[0]);
  // Not keyed by its id, or a rename would take the panel from under the cursor.
  if (step)
    return <StepProperties key={`${scope.prefix} ${outline.steps.indexOf(step)}`} step={step} onOpen={onOpen} />;
  if (link) {
    return (
      <div className="panel card">
        <Section title="Link">
          <p className="prose">
            From <strong>{link.from}</strong> to <strong>{link.to}</strong>
            {link.label && `: ${link.label}`}
          </p>
          {!isReadOnly && (
            <>
              <p className="field-hint">A step that you pick in the palette goes between them.</p>
              <Button icon={Trash2} look="danger" onClick={() => edit((document) => disconnect(document, scope, link))}>
                Remove the link
              </Button>
            </>
          )}
        </Section>
      </div>
    );
  }
  return (
    <div className="panel card">
      {isReadable && (
        <>
          <Section title="Workflow">
            <fieldset className="form" disabled={isReadOnly}>
              <Fields
                at={[]}
                owner={{ kind: "" }}
                schema={listing.workflow}
                usual={["description"]}
                hidden={["name", "steps", "inputs", "layout", "version"]}
              />
            </fieldset>
          </Section>
          <Inputs />
        </>
      )}
      {(problems.length > 0 || !isReadable) && (
        <Section title="Problems">
          <ProblemList problems={problems} onOpen={onOpen} />
        </Section>
      )}
    </div>
  );
}
