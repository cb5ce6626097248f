/** The fields of a step or of the workflow, from their schema: those that are required or set, and a menu of the rest. */

import { type ReactNode, useState } from "react";
import { asText, isObject, type Json, type JsonObject, type Path } from "../../../../values/json.ts";
import { Field } from "../../../components/field.tsx";
import { Group } from "../../../forms/groups.tsx";
import { textOf } from "../../../forms/schema.ts";
import { type FieldProps, SchemaForm } from "../../../forms/schema-form.tsx";
import { mapAt, put } from "../document/values.ts";
import { type Editor, kindOf, useEditor } from "../editor.ts";
import { Entries, type Labelled, Picker, ValueBox, type Valued } from "./controls.tsx";
import { exampleOf, namesFor } from "./hints.ts";

const ROUTES = /^(on_timeout|on_deny|on_error|default|cases\.[^.]+\.goto)$/;

type Owner = { kind: string; id?: string };

function routeOptions({ outline, listing }: Editor, field: string, { id }: Owner): [Json, string][] {
  const ids = outline.steps
    .filter((step) => step.id !== id && kindOf(listing, step.written)?.group !== "start")
    .map(({ id }) => id);
  const goOn: [Json, string][] = field === "on_error" || field === "on_deny" ? [["continue", "Continue"]] : [];
  return [...goOn, ...ids.map((id): [Json, string] => [field === "on_error" ? `goto:${id}` : id, `Go to ${id}`])];
}

type LeafProps = Valued & { control: Labelled; schema: JsonObject; path: Path; owner: Owner };

function Leaf({ path, owner, schema, ...shared }: LeafProps): ReactNode {
  const editor = useEditor();
  const field = String(path.at(-1));
  const isRoute = ROUTES.test(path.join(".")) || (owner.kind === "switch" && path[0] === "cases");
  const choices = schema.type === "boolean" ? [true, false] : Array.isArray(schema.enum) ? schema.enum : undefined;
  if (isRoute && !choices && schema.type === "string")
    return <Picker {...shared} options={routeOptions(editor, field, owner)} />;
  if (choices) {
    // HTTP's methods are accepted in either case.
    const distinct = choices.filter(
      (one) => typeof one !== "string" || one === one.toUpperCase() || !choices.includes(one.toUpperCase()),
    );
    const unset = schema.default === undefined ? undefined : `Not set (${asText(schema.default)})`;
    return <Picker {...shared} unset={unset} options={distinct.map((one) => [one, asText(one)])} />;
  }
  const names = path.length === 1 ? namesFor(owner.kind, field, editor.palette) : undefined;
  return <ValueBox {...shared} schema={schema} names={names} placeholder={exampleOf(owner.kind, field, schema)} />;
}

/** Undefined for a group or a list of groups, which the form lays out itself. */
function ownField({ label, required, ...field }: FieldProps, owner: Owner): ReactNode | undefined {
  const { path, schema, value, onChange } = field;
  const isMap = schema.type === "object" && (value === undefined || isObject(value));
  const isList = schema.type === "array" && (value === undefined || Array.isArray(value));
  if (!path.length || (isMap && schema.properties) || (isList && mapAt(schema.items).properties)) return undefined;
  if (!isMap) {
    return (
      <Field label={label} hint={textOf(schema.description)} optional={!required}>
        {(control) => <Leaf {...{ ...field, control, owner }} />}
      </Field>
    );
  }
  return (
    <Group label={label} required={required}>
      <Entries {...{ label, value, onChange }}>
        {(entry) => <Leaf {...entry} owner={owner} path={[...path, ""]} schema={mapAt(schema.additionalProperties)} />}
      </Entries>
    </Group>
  );
}

interface FieldsProps {
  /** Of the map in the document. */
  at: Path;
  owner: Owner;
  schema: JsonObject;
  /** Shown even while they are empty. */
  usual: string[];
  /** Edited elsewhere. */
  hidden: string[];
}

export function Fields({ at, owner, schema, usual, hidden }: FieldsProps): ReactNode {
  const { document, isReadOnly, edit } = useEditor();
  const value = mapAt(document, at);
  const described = mapAt(schema.properties);
  const required = Array.isArray(schema.required) ? schema.required.map(String) : [];
  // A field stays once it has been shown, so that emptying it does not take it from under the cursor.
  const [seen, setSeen] = useState<string[]>([]);
  const shown = [...new Set([...required, ...(isReadOnly ? [] : usual), ...seen, ...Object.keys(value)])].filter(
    (key) => !hidden.includes(key),
  );
  if (shown.some((key) => !seen.includes(key))) setSeen(shown);
  const others = Object.keys(described).filter((key) => !shown.includes(key) && !hidden.includes(key));
  const properties = Object.fromEntries(shown.map((key) => [key, mapAt(described, [key])]));

  function change(changed: Json | undefined): void {
    const key = shown.find((key) => mapAt(changed)[key] !== value[key]);
    if (key !== undefined)
      edit((document) => put(document, [...at, key], mapAt(changed)[key]), JSON.stringify([at, key]));
  }
  return (
    <>
      {shown.length > 0 && (
        <SchemaForm
          label="Fields"
          schema={{ type: "object", properties, required: required.filter((key) => shown.includes(key)) }}
          value={value}
          onChange={change}
          override={(field) => ownField(field, owner)}
        />
      )}
      {!isReadOnly && others.length > 0 && (
        <Picker
          control={{ "aria-label": "Add a field" }}
          unset="Add a field…"
          options={others.map((key) => [key, key])}
          value={undefined}
          onChange={(key) => setSeen([...shown, String(key)])}
        />
      )}
    </>
  );
}
