/** The designer's controls. Any field may hold a template, so none of them refuses what is typed; the loader judges it. */

import { Trash2 } from "lucide-react";
import { type ReactNode, useId, useState } from "react";
import { isObject, type Json, type JsonObject } from "../../../../values/json.ts";
import { IconButton } from "../../../components/button.tsx";
import { AddButton } from "../../../forms/groups.tsx";
import { freeKey, put, renameKey } from "../document/values.ts";
import { isBracketed, readTyped, writeTyped } from "./typed.ts";

export type Labelled = { id?: string; "aria-label"?: string; "aria-describedby"?: string };
export type Valued = { value: Json | undefined; onChange(value: Json | undefined): void };

type BoxProps = Valued & { control: Labelled; schema: JsonObject; placeholder?: string; names?: string[] };

export function ValueBox({ control, schema, placeholder, names, value, onChange }: BoxProps): ReactNode {
  const list = useId();
  const written = writeTyped(value, schema);
  const [typed, setTyped] = useState<{ text: string; standsFor: string }>();
  const text = typed?.standsFor === written ? typed.text : written;
  const shared = {
    ...control,
    placeholder,
    className: typeof value === "object" ? "input mono" : "input",
    spellCheck: false,
    autoCapitalize: "off",
    value: text,
    onChange({ target: { value: text } }: { target: { value: string } }) {
      const read = readTyped(text, schema);
      setTyped({ text, standsFor: writeTyped(read, schema) });
      onChange(read);
    },
  };
  return (
    <>
      {names ? <input list={list} {...shared} /> : <textarea rows={1} {...shared} />}
      {names && (
        <datalist id={list}>
          {names.map((name) => (
            <option key={name} value={name} />
          ))}
        </datalist>
      )}
      {typeof value === "string" && schema.type !== "string" && isBracketed(text) && (
        <p className="field-hint">
          This is text, as it is not a whole list or map. In one, put placeholders in quotes.
        </p>
      )}
    </>
  );
}

type PickerProps = Valued & { control: Labelled; options: [value: Json, name: string][]; unset?: string };

/** A value that is not among the options is shown as one, and so is not lost. */
export function Picker({ control, options, unset = "Not set", value, onChange }: PickerProps): ReactNode {
  const names = new Map(options.map(([option, name]) => [JSON.stringify(option), name]));
  const chosen = JSON.stringify(value) ?? "";
  if (chosen && !names.has(chosen)) names.set(chosen, typeof value === "string" ? value : chosen);
  return (
    <select
      {...control}
      className="input"
      value={chosen}
      onChange={({ target }) => onChange(target.value ? JSON.parse(target.value) : undefined)}
    >
      <option value="">{unset}</option>
      {[...names].map(([option, name]) => (
        <option key={option} value={option}>
          {name}
        </option>
      ))}
    </select>
  );
}

type KeyBoxProps = { control: Labelled; name: string; taken: JsonObject; isId?: boolean; onRename(name: string): void };

/** A key changes when the box is left, since a half-typed one could be another's. */
export function KeyBox({ control, name, taken, isId, onRename }: KeyBoxProps): ReactNode {
  const [typed, setTyped] = useState<string>();
  const text = typed?.trim() ?? name;
  const misfit = isId
    ? !/^[a-zA-Z_][\w-]{0,63}$/.test(text) && "Use up to 64 letters, digits, _ and -, and begin with a letter."
    : !text && "Type a name.";
  const fault = text !== name && (misfit || (Object.hasOwn(taken, text) && "That name is taken."));
  function commit(): void {
    if (fault) return;
    setTyped(undefined);
    if (text !== name) onRename(text);
  }
  return (
    <div className="field grow">
      <input
        {...control}
        className="input"
        spellCheck={false}
        autoCapitalize="off"
        aria-invalid={Boolean(fault)}
        data-uncommitted={typed !== undefined}
        value={typed ?? name}
        onChange={({ target }) => setTyped(target.value)}
        onBlur={commit}
        onKeyDown={({ key }) => key === "Enter" && commit()}
      />
      {fault && <p className="field-fault">{fault}</p>}
    </div>
  );
}

type EntriesProps = Valued & { label: string; children(entry: Valued & { control: Labelled }): ReactNode };

/** A map whose keys are the user's. */
export function Entries({ label, value, onChange, children }: EntriesProps): ReactNode {
  const map = isObject(value) ? value : {};
  const set = (changed: JsonObject): void => onChange(Object.keys(changed).length ? changed : undefined);
  return (
    <>
      {Object.entries(map).map(([key, entry], at) => (
        <div className="entry" key={at}>
          <KeyBox
            control={{ "aria-label": `${label} ${at + 1}: name` }}
            name={key}
            taken={map}
            onRename={(name) => set(renameKey(map, key, name))}
          />
          <div className="field">
            {children({
              control: { "aria-label": `${label} ${at + 1}: value` },
              value: entry === "" ? undefined : entry,
              onChange: (changed = "") => set(put(map, [key], changed)),
            })}
          </div>
          <IconButton icon={Trash2} label={`Remove ${key}`} onClick={() => set(put(map, [key], undefined))} />
        </div>
      ))}
      <AddButton to={label} onClick={() => set(put(map, [freeKey(map, "name")], ""))} />
    </>
  );
}
