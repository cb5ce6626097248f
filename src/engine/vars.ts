/** Run variables. Each is the log of its writes, so appending to a long list never saves the list again. */
import { growable, settle } from "../expressions/lazy.ts";
import type { Write, WriteMode } from "../kinds/kind.ts";
import type { Variable } from "../language/definition.ts";
import type { Log } from "../protocol/stored.ts";
import { checkDepth, fingerprint, isObject, type Json, type JsonObject, typeName } from "../values/json.ts";
import { inMib, MAX_GATHERED_BYTES } from "../values/limits.ts";
import { type Data, emptyLog } from "./data.ts";
import type { RunState } from "./state.ts";

export type Entry = [mode: WriteMode, value: Json];
type Folded = { value: Json; seen?: Set<string> };

const asList = (value: Json): Json[] => (Array.isArray(value) ? value : [value]);

function apply(folded: Folded, entry: Json): void {
  const [mode, written] = entry as Entry;
  const { value } = folded;
  const owned = growable.has(value as object);
  if (mode !== "union") folded.seen = undefined;
  if (mode === "overwrite") folded.value = written;
  else if (mode === "merge") {
    const merged = isObject(value) ? (owned ? value : { ...value }) : {};
    folded.value = Object.defineProperties(merged, Object.getOwnPropertyDescriptors(written as JsonObject));
  } else {
    const list = owned && Array.isArray(value) ? value : [...asList(value ?? [])];
    const seen = mode === "union" ? (folded.seen ?? new Set(list.map(fingerprint))) : undefined;
    for (const element of asList(written))
      if (!seen || seen.size < seen.add(fingerprint(element)).size) list.push(element);
    Object.assign(folded, { value: list, seen });
  }
  if (mode !== "overwrite") growable.add(folded.value as object);
}

export class Vars {
  readonly #slots: Map<string, RunState["vars"][number]>;

  constructor(
    private readonly state: RunState,
    private readonly declared: ReadonlyMap<string, Variable>,
    private readonly data: Data,
  ) {
    this.#slots = new Map(state.vars.map((slot) => [slot[0], slot]));
  }

  names(): Iterable<string> {
    return this.#slots.keys();
  }

  read(name: string): Json | undefined {
    const log = this.#slots.get(name)?.[1];
    return log && this.data.fold<Folded>(log, () => ({ value: null }), apply).value;
  }

  /** Checks a write and changes nothing. It may read pages. */
  prepare({ name, mode: written, value }: Write): Entry {
    const { schema, reducer } = this.declared.get(name) ?? {};
    if (written && reducer && written !== reducer)
      throw new Error(`mode ${written} contradicts the reducer of state.${name}, which is ${reducer}`);
    const mode = written ?? reducer ?? "overwrite";
    if (mode === "merge" && !isObject(value)) throw new Error(`merge needs an object, not ${typeName(value)}`);
    const mismatch = schema?.mismatch(value, `vars.${name}`);
    // The schema of a list variable describes the list, and a single value that is added is one of its elements.
    const fitsAsElement = (): boolean =>
      (mode === "append" || mode === "union") && !schema?.mismatch(asList(value), name);
    if (mismatch && !fitsAsElement()) throw new Error(`the write does not match state.${name}.schema: ${mismatch}`);
    checkDepth(value);
    if (mode === "overwrite" || (this.#slots.get(name)?.[1].bytes ?? 0) <= MAX_GATHERED_BYTES) return [mode, value];

    const whole: Folded = { value: settle(this.read(name) ?? null) };
    apply(whole, [mode, value]);
    if (JSON.stringify(whole.value).length > MAX_GATHERED_BYTES)
      throw new Error(`vars.${name} is over the limit of ${inMib(MAX_GATHERED_BYTES)}`);
    return ["overwrite", whole.value];
  }

  write(name: string, entry: Entry): void {
    let slot = this.#slots.get(name);
    if (!slot) {
      slot = [name, emptyLog()] satisfies [string, Log];
      this.#slots.set(name, slot);
      this.state.vars.push(slot);
    } else if (entry[0] === "overwrite") slot[1] = emptyLog();
    this.data.append(slot[1], entry);
  }
}
