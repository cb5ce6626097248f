/** Finds the values of secrets, and takes them out of whatever comes back. */

import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { isObject, type Json } from "../values/json.ts";
import { formatSecretReference, type SecretParts, type SecretReference } from "../values/secret-text.ts";
import { messageOf } from "../values/text.ts";
import { decodeUtf8 } from "../values/utf8.ts";
import { spellingsOf } from "./spellings.ts";

const MASK = "***";

export class MissingSecretError extends Error {}

/** The secrets of one call. `directory` is where a relative `secret-file` starts. */
export class Secrets {
  readonly #values = new Set<string>();

  constructor(private readonly directory: string) {}

  reveal(parts: SecretParts): string {
    return parts.map((part) => (typeof part === "string" ? part : this.guard(this.#valueOf(part)))).join("");
  }

  /** From now on, masks this value too. */
  guard(secret: string): string {
    this.#values.add(secret);
    return secret;
  }

  mask<Value extends Json>(value: Value): Value {
    if (!this.#values.size) return value;
    // The longest first, since one secret may hold another.
    const spellings = [...this.#values].sort((a, b) => b.length - a.length).flatMap(spellingsOf);
    const inText = (text: string): string =>
      spellings.reduce<string>((masked, spelling) => masked.replaceAll(spelling, MASK), text);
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
      value = decodeUtf8(readFileSync(resolve(this.directory, name))).trim();
    } catch (error) {
      throw missing(`the file cannot be read (${(error as NodeJS.ErrnoException).code ?? messageOf(error)})`);
    }
    if (!value) throw missing("the file is empty");
    return value;
  }
}
