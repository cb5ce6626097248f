import type { RE2JS } from "re2js";
import { re2 } from "./libraries.ts";

/** A user's regular expression, matched in linear time, with as much of `RegExp` as ajv and JSONata use. */
export class LinearRegExp {
  lastIndex = 0;
  readonly #compiled: RE2JS;

  constructor(pattern: string | RegExp) {
    const { source, flags } = typeof pattern === "string" ? { source: pattern, flags: "" } : pattern;
    const { RE2JS } = re2();
    const options = (flags.includes("i") ? RE2JS.CASE_INSENSITIVE : 0) | (flags.includes("m") ? RE2JS.MULTILINE : 0);
    try {
      this.#compiled = RE2JS.compile(RE2JS.translateRegExp(source), options);
    } catch (cause) {
      throw new Error(`/${source}/ is not a regular expression in RE2 syntax (no lookaround, no backreferences)`, {
        cause,
      });
    }
  }

  test(text: string): boolean {
    return this.#compiled.test(text);
  }

  exec(text: string): ((string | undefined)[] & { index: number }) | null {
    const matcher = this.#compiled.matcher(text);
    if (this.lastIndex > text.length || !matcher.find(this.lastIndex)) return null;
    this.lastIndex = matcher.end();
    const groups = Array.from({ length: matcher.groupCount() + 1 }, (_, group) => matcher.group(group) ?? undefined);
    return Object.assign(groups, { index: matcher.start() });
  }

  /** ajv tells patterns apart by this. */
  toString(): string {
    return this.#compiled.pattern();
  }
}
