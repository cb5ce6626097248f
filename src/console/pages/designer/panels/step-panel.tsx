/** The properties of the selected step. */
import { FolderOpen, Plus, Trash2, X } from "lucide-react";
import type { ReactNode } from "react";
import type { KindRecord } from "../../../api/records.ts";
import { Button, IconButton } from "../../../components/button.tsx";
import { Field } from "../../../components/field.tsx";
import type { OutlineStep } from "../../../components/graph/outline.ts";
import { Section, StepPanel } from "../../../components/workbench.tsx";
import { connect, disconnect, removeStep, renameBranch, renameStep } from "../document/edits.ts";
import { isWithin } from "../document/scopes.ts";
import { freeKey, mapAt, put } from "../document/values.ts";
import { kindOf, useEditor } from "../editor.ts";
import type { Problem } from "../problems.ts";
import { KeyBox, Picker } from "./controls.tsx";
import { Fields } from "./fields.tsx";
import { ProblemList } from "./problem-list.tsx";

/** Of a kind's own optional fields, this many are shown unasked. */
const USUAL = 3;

type Props = { step: OutlineStep };

const withCode = (text: string): ReactNode =>
  text.split("`").map((piece, at) => (at % 2 ? <code key={at}>{piece}</code> : piece));

/** It does what dragging a link does, for the keyboard and for a finger. */
function Leaders({ step: { id } }: Props): ReactNode {
  const { outline, scope, isReadOnly, edit } = useEditor();
  const leaders = new Set(outline.links.filter(({ to }) => to === id).map(({ from }) => from));
  const others = outline.steps.filter(
    (other) => other.id !== id && !leaders.has(other.id) && !["finish", "end"].includes(other.kind),
  );
  return (
    <Section title="Comes after">
      {leaders.size > 0 && (
        <ul className="row wrap">
          {[...leaders].map((from) => (
            <li
              key={from}
              className="badge leader"
              data-tone={outline.steps.some((other) => other.id === from) ? "plain" : "bad"}
            >
              <span className="clip">{from}</span>
              {!isReadOnly && (
                <button
                  type="button"
                  aria-label={`Disconnect ${from}`}
                  onClick={() => edit((document) => disconnect(document, scope, { from, to: id }))}
                >
                  <X />
                </button>
              )}
            </li>
          ))}
        </ul>
      )}
      {!isReadOnly && others.length > 0 && (
        <Picker
          control={{ "aria-label": "Connect from" }}
          unset="Connect from…"
          options={others.map((other) => [other.id, other.id])}
          value={undefined}
          onChange={(from) => edit((document) => connect(document, scope, { from: String(from), to: id }))}
        />
      )}
      {!leaders.size && scope.holder && <p className="field-hint">It runs as soon as the body begins.</p>}
    </Section>
  );
}

function Bodies({ step: { id, written, bodies }, kind }: Props & { kind: KindRecord }): ReactNode {
  const { scope, isReadOnly, edit, select } = useEditor();
  const branches = mapAt(written.branches);
  if (kind.contains === "body") {
    return (
      <Section title="Body">
        <Button icon={FolderOpen} onClick={() => select({ prefix: bodies[0]?.prefix })}>
          Open the body
        </Button>
      </Section>
    );
  }
  const rename = (from: string, to?: string): void => edit((document) => renameBranch(document, scope, id, from, to));
  const add = (): void =>
    edit((document) => put(document, [...scope.path, id, "branches", freeKey(branches, "branch")], { steps: {} }));
  return (
    <Section title="Branches" action={!isReadOnly && <IconButton icon={Plus} label="Add a branch" onClick={add} />}>
      {bodies.map(({ name, prefix }, at) => (
        <div className="row" key={at}>
          <fieldset className="grow" disabled={isReadOnly}>
            <KeyBox
              control={{ "aria-label": `Branch ${at + 1}` }}
              isId
              name={name}
              taken={branches}
              onRename={(to) => rename(name, to)}
            />
          </fieldset>
          <IconButton icon={FolderOpen} label={`Open the branch ${name}`} onClick={() => select({ prefix })} />
          {!isReadOnly && <IconButton icon={Trash2} label={`Remove the branch ${name}`} onClick={() => rename(name)} />}
        </div>
      ))}
    </Section>
  );
}

function Properties({ step: { id, written }, kind }: Props & { kind: KindRecord | undefined }): ReactNode {
  const { listing, scope } = useEditor();
  const at = [...scope.path, id];
  if (!kind) {
    const forms = listing.kinds.flatMap(({ name, form }) => (name === written.kind && form) || []);
    const properties = { kind: { enum: [...new Set(listing.kinds.map(({ name }) => name))] }, on: { enum: forms } };
    const schema = { properties, required: forms.length ? ["kind", "on"] : ["kind"] };
    return <Fields key="unknown" at={at} owner={{ kind: "", id }} schema={schema} usual={[]} hidden={["depends_on"]} />;
  }
  const own = mapAt(kind.schema.properties);
  const common = kind.common.map((key) => [key, mapAt(listing.common, ["properties", key])]);
  const required = kind.schema.required as string[] | undefined;
  const optional = Object.keys(own).filter(
    (key) => !required?.includes(key) && !(key === "inputs" && kind.group === "start"),
  );
  return (
    <Fields
      at={at}
      owner={{ kind: kind.name, id }}
      schema={{ ...kind.schema, properties: { ...own, ...Object.fromEntries(common) } }}
      usual={
        kind.name === "finish"
          ? ["output"]
          : kind.name === "iterate"
            ? ["max_iterations", "while", "until"]
            : optional.slice(0, USUAL)
      }
      hidden={["kind", "depends_on", kind.contains ?? "", kind.form ? "on" : ""]}
    />
  );
}

export function StepProperties({ step, onOpen }: Props & { onOpen(problem: Problem): void }): ReactNode {
  const { document, scope, listing, problems, isReadOnly, edit, select } = useEditor();
  const { id, site, written } = step;
  const kind = kindOf(listing, written);
  const own = problems.filter((problem) => problem.step !== undefined && isWithin(problem.step, site));
  function rename(to: string): void {
    edit((document) => renameStep(document, scope, id, to));
    select({ steps: [to] });
  }
  const remove = !isReadOnly && (
    <IconButton
      icon={Trash2}
      label="Delete the step"
      onClick={() => edit((document) => removeStep(document, scope, id))}
    />
  );
  return (
    <StepPanel id={site} kind={step.kind} badge={remove} onClose={() => select({})}>
      <div className="section">
        {kind && (
          <p className="faint small">
            <code>{kind.name}</code>: {withCode(kind.summary)}.
          </p>
        )}
        <fieldset className="form" disabled={isReadOnly}>
          <Field label="id">
            {(control) => (
              <KeyBox control={control} isId name={id} taken={mapAt(document, scope.path)} onRename={rename} />
            )}
          </Field>
          <Properties step={step} kind={kind} />
        </fieldset>
      </div>
      {kind?.contains && <Bodies step={step} kind={kind} />}
      {(kind?.group !== "start" || written.depends_on !== undefined) && <Leaders step={step} />}
      {own.length > 0 && (
        <Section title="Problems">
          <ProblemList problems={own} onOpen={own.some((problem) => problem.step !== site) ? onOpen : undefined} />
        </Section>
      )}
    </StepPanel>
  );
}
