import { LRUCache } from "lru-cache";
import type { RE2JS } from "re2js";
import { re2 } from "./libraries.ts";
import { shorten } from "./text.ts";

/** An expression names its pattern again for each element, and compiling takes far longer than matching. */
const programs = new LRUCache<string, RE2JS>({ max: 200 });

/** At worst, a match takes each instruction of the pattern through each character. */
const STEPS_PER_OPERATION = 128;
const STEPS_TO_BEGIN = 16;

function compile(source: string, flags: string): RE2JS {
  const { RE2JS } = re2();
  const options = (flags.includes("i") ? RE2JS.CASE_INSENSITIVE : 0) | (flags.includes("m") ? RE2JS.MULTILINE : 0);
  try {
    return RE2JS.compile(RE2JS.translateRegExp(source), options);
  } catch (cause) {
    const rule = "is not a regular expression in RE2 syntax (no lookaround, no backreferences)";
    throw new Error(`/${shorten(source, 200)}/ ${rule}`, { cause });
  }
}

/** A user's regular expression, matched in linear time, with as much of `RegExp` as ajv and JSONata use. */
export class LinearRegExp {
  lastIndex = 0;
  readonly #compiled: RE2JS;
  #scanned: string | undefined;

  /** `spend` is told the operations of a match before it is tried, and may refuse them by throwing. */
  constructor(
    pattern: string | RegExp,
    private readonly spend?: (operations: number) => void,
  ) {
    const { source, flags } = typeof pattern === "string" ? { source: pattern, flags: "" } : pattern;
    const key = `${flags}/${source}`;
    this.#compiled = programs.get(key) ?? compile(source, flags);
    programs.set(key, this.#compiled);
  }

  test(text: string): boolean {
    this.#charge(text.length);
    return this.#compiled.test(text);
  }

  exec(text: string): ((string | undefined)[] & { index: number }) | null {
    // The first match in a text has paid for all of it.
    this.#charge(this.lastIndex && text === this.#scanned ? 0 : text.length);
    this.#scanned = text;
    const matcher = this.#compiled.matcher(text);
    if (this.lastIndex > text.length || !matcher.find(this.lastIndex)) return null;
    this.lastIndex = matcher.end();
    const groups = Array.from({ length: matcher.groupCount() + 1 }, (_, group) => matcher.group(group) ?? undefined);
    return Object.assign(groups, { index: matcher.start() });
  }

  #charge(characters: number): void {
    this.spend?.(2 + ((characters + STEPS_TO_BEGIN) * this.#compiled.programSize()) / STEPS_PER_OPERATION);
  }

  /** ajv tells patterns apart by this. */
  toString(): string {
    return this.#compiled.pattern();
  }
}
