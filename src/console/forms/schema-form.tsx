/** The fields of a form, made from a JSON Schema. It holds no value of its own, and keeps the keys that it does not show. */
import { AddButton, Group } from "./groups.tsx";
import "./forms.css";
import { Trash2 } from "lucide-react";
import { createContext, type ReactNode, use } from "react";
import { isObject, type Json, type JsonObject, type Path, valueAt } from "../../values/json.ts";
import { IconButton } from "../components/button.tsx";
import { Field } from "../components/field.tsx";
import { ChoiceControl, type ControlProps, JsonControl, NumberControl, TextControl } from "./controls.tsx";
import { initialValue, numberOf, resolve, type Shape, shapeOf, textOf } from "./schema.ts";

/** Deeper values are typed as JSON, since a schema may refer to itself. */
const MAX_DEPTH = 5;

export type FieldProps = Omit<ControlProps, "control"> & { label: string; path: Path };

/** Gives a field of the caller's own in place of the usual one, or undefined. */
export type Override = (field: FieldProps) => ReactNode | undefined;

const FormContext = createContext<{ root: Json; override?: Override }>({ root: null });

/** A value that its control could not show is shown as JSON, and so is not lost. */
function fits(shape: Shape, value: Json | undefined): boolean {
  if (value === undefined) return true;
  if (shape.type === "choice") return shape.options.some((option) => JSON.stringify(option) === JSON.stringify(value));
  if (shape.type === "object") return isObject(value);
  if (shape.type === "array") return Array.isArray(value);
  return typeof value === (shape.type === "integer" ? "number" : shape.type);
}

function Properties({
  shape,
  path,
  required,
  value,
  onChange,
}: FieldProps & { shape: Shape & { type: "object" } }): ReactNode {
  const { root } = use(FormContext);
  const set = (name: string, child: Json | undefined): void => {
    const entries = Object.entries({ ...(value as JsonObject), [name]: child }).filter(([, one]) => one !== undefined);
    onChange(entries.length || required ? (Object.fromEntries(entries) as JsonObject) : undefined);
  };
  return shape.properties.map(([name, property]) => {
    const schema = resolve(property, root);
    return (
      <SchemaField
        key={name}
        label={textOf(schema.title) ?? name}
        path={[...path, name]}
        schema={schema}
        // An optional group that is left empty asks for nothing.
        required={shape.required.includes(name) && (required || value !== undefined)}
        value={valueAt(value, [name])}
        onChange={(child) => set(name, child)}
      />
    );
  });
}

function Items({
  shape,
  label,
  path,
  schema,
  required,
  value,
  onChange,
}: FieldProps & { shape: Shape & { type: "array" } }): ReactNode {
  const { root } = use(FormContext);
  const items = (value ?? []) as Json[];
  const set = (changed: Json[]): void => onChange(changed.length || required ? changed : undefined);
  return (
    <>
      {items.map((item, at) => (
        <div className="form-item" key={at}>
          <SchemaField
            label={`${label} ${at + 1}`}
            path={[...path, at]}
            schema={resolve(shape.items, root)}
            required
            value={item ?? undefined}
            onChange={(changed) => set(items.with(at, changed ?? null))}
          />
          <IconButton icon={Trash2} label={`Remove ${label} ${at + 1}`} onClick={() => set(items.toSpliced(at, 1))} />
        </div>
      ))}
      <AddButton
        to={label}
        disabled={items.length >= (numberOf(schema.maxItems) ?? Number.POSITIVE_INFINITY)}
        onClick={() => set([...items, initialValue(shape.items, root) ?? null])}
      />
    </>
  );
}

function SchemaField(field: FieldProps): ReactNode {
  const { label, path, schema, required, value, onChange } = field;
  const own = use(FormContext).override?.(field);
  if (own !== undefined) return own;
  const usual = shapeOf(schema);
  const isNested = usual.type === "object" || usual.type === "array";
  const shape: Shape = fits(usual, value) && !(isNested && path.length >= MAX_DEPTH) ? usual : { type: "json" };
  const hint = textOf(schema.description);

  if (shape.type === "object" && !path.length) return <Properties {...field} shape={shape} />;
  if (shape.type === "object" || shape.type === "array") {
    return (
      <Group label={label} required={required}>
        {hint && <p className="field-hint">{hint}</p>}
        {shape.type === "object" ? <Properties {...field} shape={shape} /> : <Items {...field} shape={shape} />}
      </Group>
    );
  }
  if (shape.type === "boolean" && required && value !== undefined) {
    return (
      <div className="field">
        <label className="field-label row">
          <input type="checkbox" checked={value === true} onChange={({ target }) => onChange(target.checked)} />
          {label}
        </label>
        {hint && <p className="field-hint">{hint}</p>}
      </div>
    );
  }
  return (
    <Field label={label} hint={hint} optional={!required}>
      {(control) => {
        const props = { control, schema, required, value, onChange };
        if (shape.type === "choice") return <ChoiceControl {...props} options={shape.options} />;
        if (shape.type === "boolean") return <ChoiceControl {...props} options={[true, false]} />;
        if (shape.type === "string") return <TextControl {...props} />;
        if (shape.type === "json") return <JsonControl {...props} />;
        return <NumberControl {...props} isWhole={shape.type === "integer"} />;
      }}
    </Field>
  );
}

export interface SchemaFormProps extends Pick<ControlProps, "value" | "onChange"> {
  schema: Json;
  /** For a value that is not an object, and whose schema has no title. */
  label: string;
  override?: Override;
}

/** Put it in a `form`, which the browser does not submit while a field is empty or unreadable. */
export function SchemaForm({ schema: root, label, override, ...rest }: SchemaFormProps): ReactNode {
  const schema = resolve(root, root);
  return (
    <FormContext value={{ root, override }}>
      <div className="form">
        <SchemaField label={textOf(schema.title) ?? label} path={[]} schema={schema} required {...rest} />
      </div>
    </FormContext>
  );
}
