/** The controls of single values. An empty one gives undefined; one that cannot be read keeps its form from being sent. */
import { type KeyboardEvent, type ReactNode, useEffect, useRef, useState } from "react";
import { asText, type Json, type JsonObject, parseJson, tryParseJson } from "../../values/json.ts";
import type { Control } from "../components/field.tsx";
import { numberOf, textOf } from "./schema.ts";

export type ControlProps = {
  control: Control;
  schema: JsonObject;
  required: boolean;
  value: Json | undefined;
  onChange(value: Json | undefined): void;
};

const INPUT_TYPES: Record<string, string> = { email: "email", uri: "url", date: "date", password: "password" };

function exampleOf({ examples, default: usual, format }: JsonObject): string | undefined {
  const example = (Array.isArray(examples) ? examples[0] : undefined) ?? usual;
  return example === undefined ? (format === "date-time" ? "2030-01-31T09:00:00Z" : undefined) : asText(example);
}

export function submitOnCommandEnter(event: KeyboardEvent<HTMLTextAreaElement>): void {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.form?.requestSubmit();
}

/** Plain text goes in a box that grows, since an `input` would drop the line breaks of what is pasted. */
export function TextControl({ control, schema, required, value, onChange }: ControlProps): ReactNode {
  const type = INPUT_TYPES[textOf(schema.format) ?? ""];
  const shared = {
    ...control,
    className: "input",
    required,
    minLength: numberOf(schema.minLength),
    placeholder: exampleOf(schema),
    value: textOf(value) ?? "",
    onChange: ({ target }: { target: { value: string } }) => onChange(target.value || undefined),
  };
  return type ? <input type={type} {...shared} /> : <textarea rows={1} onKeyDown={submitOnCommandEnter} {...shared} />;
}

/** Keeps the text as it was typed, until the value changes by other means. */
function useDraft<Element extends HTMLInputElement | HTMLTextAreaElement>(
  { value, onChange }: Pick<ControlProps, "value" | "onChange">,
  read: (text: string) => Json,
  write: (value: Json) => string,
) {
  const ref = useRef<Element>(null);
  const written = value === undefined ? "" : write(value);
  const [draft, setDraft] = useState<{ text: string; standsFor: string; fault?: string }>();
  const { text, fault } = draft?.standsFor === written ? draft : { text: written, fault: undefined };
  useEffect(() => ref.current?.setCustomValidity(fault ?? ""), [fault]);
  const change = ({ target: { value: text } }: { target: { value: string } }): void => {
    try {
      const typed = text.trim() ? read(text) : undefined;
      setDraft({ text, standsFor: typed === undefined ? "" : write(typed) });
      onChange(typed);
    } catch (error) {
      setDraft({ text, standsFor: written, fault: (error as Error).message });
    }
  };
  return { fault, props: { ref, value: text, onChange: change, "aria-invalid": fault !== undefined } };
}

function readNumber(text: string, isWhole: boolean): number {
  const number = /^\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*$/i.test(text) ? Number(text) : Number.NaN;
  if (!Number.isFinite(number)) throw new Error("Type a number, such as 1200.5, with no commas or units.");
  if (isWhole && !Number.isInteger(number)) throw new Error("Type a whole number.");
  if (Math.abs(number) > Number.MAX_SAFE_INTEGER && !/e/i.test(text))
    throw new Error("This has more digits than a number can hold.");
  return number;
}

export function NumberControl({
  control,
  schema,
  required,
  isWhole,
  ...rest
}: ControlProps & { isWhole: boolean }): ReactNode {
  const { props, fault } = useDraft<HTMLInputElement>(rest, (text) => readNumber(text, isWhole), asText);
  // A phone's number pad has no minus.
  const isPositive = (numberOf(schema.minimum ?? schema.exclusiveMinimum) ?? -1) >= 0;
  return (
    <>
      <input
        {...control}
        {...props}
        className="input"
        inputMode={isPositive ? "decimal" : "text"}
        autoComplete="off"
        required={required}
        placeholder={exampleOf(schema)}
      />
      {fault && <p className="field-fault">{fault}</p>}
    </>
  );
}

function readJson(text: string): Json {
  try {
    return parseJson(text);
  } catch (error) {
    const hint = /[“”]/.test(text) ? " Its quotes are curly; type straight ones." : "";
    throw new Error(`This is not JSON: ${(error as Error).message}.${hint}`);
  }
}

const writeJson = (value: Json): string => JSON.stringify(value, null, 2);

/** Where any value will do, what does not look like JSON is text. */
const readLoosely = (text: string): Json => (/^\s*[[{"]/.test(text) ? readJson(text) : (tryParseJson(text) ?? text));
const writeLoosely = (value: Json): string =>
  typeof value === "string" && !/^\s*[[{"]|^\s*$/.test(value) && tryParseJson(value) === undefined
    ? value
    : writeJson(value);

export function JsonControl({
  control,
  schema,
  required,
  tall,
  ...rest
}: ControlProps & { tall?: boolean }): ReactNode {
  const isLoose = !tall && schema.type !== "object" && schema.type !== "array";
  const { props, fault } = useDraft<HTMLTextAreaElement>(
    rest,
    isLoose ? readLoosely : readJson,
    isLoose ? writeLoosely : writeJson,
  );
  return (
    <>
      <textarea
        {...control}
        {...props}
        className={tall ? "input mono tall" : "input mono"}
        rows={tall ? 8 : 1}
        required={required}
        spellCheck={false}
        autoCapitalize="off"
        placeholder={exampleOf(schema) ?? (isLoose ? "Text or JSON" : "JSON")}
        onKeyDown={submitOnCommandEnter}
      />
      {fault && <p className="field-fault">{fault}</p>}
    </>
  );
}

const nameOf = (option: Json): string => (typeof option === "boolean" ? (option ? "Yes" : "No") : asText(option));

export function ChoiceControl({
  control,
  required,
  value,
  onChange,
  options,
}: ControlProps & { options: Json[] }): ReactNode {
  const texts = options.map((option) => JSON.stringify(option));
  return (
    <select
      {...control}
      className="input"
      required={required}
      value={JSON.stringify(value) ?? ""}
      onChange={({ target }) => onChange(options[texts.indexOf(target.value)])}
    >
      <option value="">{required ? "Choose…" : "Not set"}</option>
      {options.map((option, at) => (
        <option key={texts[at]} value={texts[at]}>
          {nameOf(option)}
        </option>
      ))}
    </select>
  );
}
