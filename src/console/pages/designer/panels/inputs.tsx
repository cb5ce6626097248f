/** The workflow's inputs, as rows. What else their schema says is kept, and is edited as YAML. */
import { Plus, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { type JsonObject, valueAt } from "../../../../values/json.ts";
import { IconButton } from "../../../components/button.tsx";
import { Section } from "../../../components/workbench.tsx";
import { freeKey, mapAt, put, putAfter, renameKey } from "../document/values.ts";
import { useEditor } from "../editor.ts";
import { KeyBox, Picker } from "./controls.tsx";

const TYPES = ["string", "number", "integer", "boolean", "array", "object"];

export function Inputs(): ReactNode {
  const { document, isReadOnly, edit } = useEditor();
  const schema = mapAt(document, ["inputs", "schema"]);
  const properties = mapAt(schema.properties);
  const required = Array.isArray(schema.required) ? schema.required.map(String) : [];
  // One that is only required has a row too.
  const names = [...new Set([...Object.keys(properties), ...required])];
  const taken = Object.fromEntries(names.map((name) => [name, null]));
  function set(properties: JsonObject, required: string[]): void {
    const changed = put(
      { type: "object", ...schema, properties },
      ["required"],
      required.length ? required : undefined,
    );
    edit((document) => {
      const previous = Object.keys(document)[Object.keys(document).indexOf("steps") - 1] ?? null;
      return putAfter(document, previous, "inputs", { ...mapAt(document.inputs), schema: changed });
    });
  }
  const without = (name: string): string[] => required.filter((other) => other !== name);
  const add = (): void => set(put(properties, [freeKey(taken, "input")], { type: "string" }), required);
  return (
    <Section title="Inputs" action={!isReadOnly && <IconButton icon={Plus} label="Add an input" onClick={add} />}>
      {!names.length && (
        <p className="field-hint">Each input is a field of the Run form. Steps read it as {"{{ inputs.name }}"}.</p>
      )}
      {names.map((name, at) => (
        <fieldset className="entry input-entry" key={at} disabled={isReadOnly}>
          <KeyBox
            control={{ "aria-label": `Input ${at + 1}: name` }}
            name={name}
            taken={taken}
            onRename={(to) =>
              set(
                renameKey(properties, name, to),
                required.map((other) => (other === name ? to : other)),
              )
            }
          />
          <Picker
            control={{ "aria-label": `Input ${at + 1}: type` }}
            unset="any"
            options={TYPES.map((type) => [type, type])}
            value={valueAt(properties, [name, "type"])}
            onChange={(type) => set(put(properties, [name, "type"], type), required)}
          />
          <label className="row faint">
            <input
              type="checkbox"
              aria-label={`Input ${at + 1}: required`}
              checked={required.includes(name)}
              onChange={({ target }) =>
                set(
                  putAfter(properties, undefined, name, valueAt(properties, [name]) ?? {}),
                  target.checked ? [...required, name] : without(name),
                )
              }
            />
            required
          </label>
          <IconButton
            icon={Trash2}
            label={`Remove ${name}`}
            onClick={() => set(put(properties, [name], undefined), without(name))}
          />
        </fieldset>
      ))}
    </Section>
  );
}
