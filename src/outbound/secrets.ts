/** Finds the values of secrets, and takes them out of whatever comes back. */
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { isObject, type Json } from "../values/json.ts";
import { formatSecretReference, type SecretParts, type SecretReference } from "../values/secret-text.ts";

const MASK = "***";
/** A shorter piece of base64 could turn up by chance. */
const MIN_ENCODED_LENGTH = 6;

export class MissingSecretError extends Error {}

/** The characters of base64 that depend on the secret alone, wherever in a longer text it stands. */
function base64Forms(secret: string): string[] {
  const bytes = Buffer.from(secret);
  return (["base64", "base64url"] as const).flatMap((encoding) => [
    bytes.toString(encoding),
    ...[0, 1, 2].map((shift) =>
      Buffer.concat([Buffer.alloc(shift), bytes])
        .toString(encoding)
        .slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3)),
    ),
  ]);
}

function formsOf(secret: string): string[] {
  const inJson = JSON.stringify(secret).slice(1, -1);
  const escaped = inJson.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return [
    ...[secret, inJson, escaped, inJson.replaceAll("/", "\\/"), Buffer.from(secret).toString("latin1")],
    ...[encodeURIComponent(secret), new URLSearchParams({ "": secret }).toString().slice(1)],
    ...base64Forms(secret).filter((form) => form.length >= MIN_ENCODED_LENGTH),
  ];
}

/** The secrets of one call. `directory` is where a relative `secret-file` starts. */
export class Secrets {
  readonly #forms = new Set<string>();

  constructor(private readonly directory: string) {}

  reveal(parts: SecretParts): string {
    return parts.map((part) => (typeof part === "string" ? part : this.guard(this.#valueOf(part)))).join("");
  }

  /** From now on, masks this value too. */
  guard(secret: string): string {
    for (const form of formsOf(secret)) this.#forms.add(form);
    return secret;
  }

  mask<Value extends Json>(value: Value): Value {
    if (!this.#forms.size) return value;
    const longestFirst = [...this.#forms].sort((a, b) => b.length - a.length);
    const inText = (text: string): string => longestFirst.reduce((masked, form) => masked.replaceAll(form, MASK), text);
    const within = (part: Json): Json => {
      if (typeof part === "string") return inText(part);
      if (Array.isArray(part)) return part.map(within);
      if (!isObject(part)) return part;
      return Object.fromEntries(Object.entries(part).map(([key, entry]) => [inText(key), within(entry)]));
    };
    return within(value) as Value;
  }

  #valueOf(reference: SecretReference): string {
    const missing = (why: string): Error => new MissingSecretError(`${formatSecretReference(reference)}: ${why}`);
    const { from, name } = reference;
    if (from === "secret") {
      const value = Object.hasOwn(process.env, name) && process.env[name];
      if (!value) throw missing(`the environment variable ${name} is not set`);
      return value;
    }
    let value: string;
    try {
      value = new TextDecoder().decode(readFileSync(resolve(this.directory, name))).trim();
    } catch (error) {
      throw missing(`the file cannot be read (${(error as NodeJS.ErrnoException).code})`);
    }
    if (!value) throw missing("the file is empty");
    return value;
  }
}
