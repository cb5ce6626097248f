import { LRUCache } from "lru-cache";
import type { RE2JS } from "re2js";
import { re2 } from "./libraries.ts";
import { MAX_PATTERN_LENGTH } from "./limits.ts";
import { compileCost } from "./regex-cost.ts";
import { shorten } from "./text.ts";
import { spendOnLoad } from "./work.ts";

/** Is told the operations of some work before it is done, and may refuse them by throwing. See `spendOnLoad` for `key`. */
export type Spend = (operations: number, key?: string) => void;
type Program = { compiled: RE2JS; cost: number };

const MAX_COMPILE_OPERATIONS = 250_000;

/** An expression names its pattern again for each element, and compiling takes far longer than matching. */
const programs = new LRUCache<string, Program>({
  max: 2000,
  maxSize: 8 * MAX_COMPILE_OPERATIONS,
  sizeCalculation: ({ cost }) => Math.ceil(cost),
});

/** At worst, a match takes each instruction of the pattern through each character. */
const STEPS_PER_OPERATION = 128;
const STEPS_TO_BEGIN = 16;

/** The last position that a search for a match has read. Matching is synchronous. */
let furthest = 0;

type Input = { step(at: number): number; hasString(): boolean; hasAnyString(): boolean };

/** One search takes linear time, but all the matches of `a.*b|a` do not: each reads to the end of the text first. */
function watchReading(compiled: RE2JS): RE2JS {
  const engine = compiled.re2();
  const execute = engine.executeEngine.bind(engine);
  engine.executeEngine = (input: Input, from: number, anchor: number, captures: number, state: unknown) => {
    if (captures) {
      const step = input.step.bind(input);
      input.step = (at) => {
        furthest = Math.max(furthest, at);
        return step(at);
      };
      // These look ahead for a literal of the pattern, to give up early.
      input.hasString = input.hasAnyString = () => true;
    }
    return execute(input, from, anchor, captures, state);
  };
  return compiled;
}

function compile(source: string, flags: string): RE2JS {
  const { RE2JS } = re2();
  const options = (flags.includes("i") ? RE2JS.CASE_INSENSITIVE : 0) | (flags.includes("m") ? RE2JS.MULTILINE : 0);
  try {
    return watchReading(RE2JS.compile(RE2JS.translateRegExp(source), options));
  } catch (cause) {
    const rule = "is not a regular expression in RE2 syntax (no lookaround, no backreferences)";
    throw new Error(`/${shorten(source, 200)}/ ${rule}`, { cause });
  }
}

/** For a pattern that a library is about to compile, or has at hand. */
export const spendOnPattern = (source: string): void =>
  spendOnLoad(
    source.length > MAX_PATTERN_LENGTH ? 0 : Math.min(compileCost(source, ""), MAX_COMPILE_OPERATIONS),
    `/${source}`,
  );

/** The charge is the same whether or not the program is at hand. */
function programOf(source: string, flags: string, spend: Spend): RE2JS {
  if (source.length > MAX_PATTERN_LENGTH)
    throw new Error(`/${shorten(source, 60)}/ is over the limit of ${MAX_PATTERN_LENGTH} characters`);
  const key = `${flags}/${source}`;
  const known = programs.get(key);
  const cost = known?.cost ?? compileCost(source, flags);
  spend(Math.min(cost, MAX_COMPILE_OPERATIONS), key);
  if (known) return known.compiled;
  try {
    if (cost > MAX_COMPILE_OPERATIONS)
      throw new Error(
        `compiling /${shorten(source, 60)}/ would pass the limit of ${MAX_COMPILE_OPERATIONS} operations`,
      );
    const compiled = compile(source, flags);
    programs.set(key, { compiled, cost });
    return compiled;
  } catch (error) {
    // CEL goes on after an error, and may try again for each element.
    spend(Math.min(cost, MAX_COMPILE_OPERATIONS));
    throw error;
  }
}

/** A user's regular expression, matched in linear time, with as much of `RegExp` as ajv and JSONata use. */
export class LinearRegExp {
  lastIndex = 0;
  readonly #compiled: RE2JS;
  #scanned: string | undefined;

  constructor(
    pattern: string | RegExp,
    private readonly spend: Spend = spendOnLoad,
    spendToCompile = spend,
  ) {
    const { source, flags } = typeof pattern === "string" ? { source: pattern, flags: "" } : pattern;
    this.#compiled = programOf(source, flags, spendToCompile);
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
    furthest = 0;
    if (this.lastIndex > text.length || !matcher.find(this.lastIndex)) return null;
    this.lastIndex = matcher.end();
    // What it read beyond its end will be read again.
    if (furthest - this.lastIndex > STEPS_TO_BEGIN) this.#charge(furthest - this.lastIndex);
    const groups = Array.from({ length: matcher.groupCount() + 1 }, (_, group) => matcher.group(group) ?? undefined);
    return Object.assign(groups, { index: matcher.start() });
  }

  #charge(characters: number): void {
    this.spend(2 + ((characters + STEPS_TO_BEGIN) * this.#compiled.programSize()) / STEPS_PER_OPERATION);
  }

  /** ajv tells patterns apart by this. */
  toString(): string {
    return this.#compiled.pattern();
  }
}
