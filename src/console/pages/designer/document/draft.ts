/** One state of the document. The editor gives its text and the canvas its value; the other is worked out when asked for. */
import { type Document, isScalar, stringify, visit } from "yaml";
import { isObject, type JsonObject, tryParseJson } from "../../../../values/json.ts";
import { parseYaml, yamlToJson } from "../../../../values/yaml.ts";
import { rewrite } from "./rewrite.ts";

function read(text: string): JsonObject | null {
  try {
    const document = parseYaml(text);
    const value = document.errors.length ? [] : (yamlToJson(document) ?? {});
    return isObject(value) && isPlain(document) ? value : null;
  } catch {
    return null;
  }
}

/** A key that is written twice, or an unquoted `{{ … }}`, would be lost by an edit. */
function isPlain(document: Document): boolean {
  let plain = true;
  visit(document, {
    Map(_, { items }) {
      const keys = items.map(({ key }) => (isScalar(key) ? key.value : undefined));
      const names = keys.map((key) => (typeof key === "symbol" ? key : String(key)));
      if (keys.includes(undefined) || new Set(names).size < names.length) plain = false;
    },
  });
  return plain;
}

export class Draft {
  #text: string | undefined;
  #value: JsonObject | null | undefined;
  /** The text that the value is to be written into. */
  readonly #base: string;

  private constructor(base: string, value?: JsonObject) {
    this.#base = base;
    this.#text = value ? undefined : base;
    this.#value = value;
  }

  static ofText = (text: string): Draft => new Draft(text);

  /** For a text from a file or the API. JSON has no comments to keep, and becomes YAML. */
  static opened(written: string): Draft {
    const draft = new Draft(written.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n"));
    const isJson = draft.value && tryParseJson(draft.text);
    return isJson ? new Draft(stringify(draft.value, { lineWidth: 0 })) : draft;
  }

  get text(): string {
    this.#text ??= rewrite(this.#base, this.#value as JsonObject);
    return this.#text;
  }

  /** Null if the text is not a map in sound YAML. */
  get value(): JsonObject | null {
    if (this.#value === undefined) this.#value = read(this.#base);
    return this.#value;
  }

  /** `continues`: it is more of the edit that made this draft, such as another keystroke, and needs no text in between. */
  with(value: JsonObject, continues = false): Draft {
    return new Draft(continues ? (this.#text ?? this.#base) : this.text, value);
  }
}
