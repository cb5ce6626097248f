/** Warns of what an expression reads that no run will have. Paths, CEL and JSONata are all judged here. */
import { isTemplated } from "../expressions/placeholders.ts";
import { isObject, type Json, type JsonObject, valueAt } from "../values/json.ts";
import { didYouMean, shorten } from "../values/text.ts";
import { downstreamOf, everyStepOf, type Graph, type Step } from "./definition.ts";
import { titleOf } from "./forms.ts";
import { keyRuledOut, withKeys } from "./known-keys.ts";
import { type Place, placeOf } from "./places.ts";
import type { Mention, Report } from "./report.ts";

/** Each takes a look at every step, for its hint. */
const MAX_WARNINGS = 100;
/** Finding what is upstream of each step takes time in the square of their number. */
const MAX_ORDERED_STEPS = 1000;

const STEP_KEYS = ["status", "output", "error", "attempt"];
export const RUN_KEYS = ["id", "workflow", "start", "principal", "parent", "task", "attempt", "status"];
export const ENV_KEYS = ["instance", "run", "ts", "instruction", "prompt", "step", "attempt", "idempotency_key"];

/** The reader, or the step that contains it, among its siblings. A step that did not load is only in `written`. */
type Scope = { written: JsonObject; graph?: Graph; own?: Step };

/** Of a step's output. */
function schemaOf({ kind, outputSchema, onError }: Step): Json | undefined {
  const own = Array.isArray(kind.output) ? kind.output : undefined;
  // Whoever fires a trigger by hand takes the place of its payload.
  const more = [...(onError === "continue" ? ["error"] : []), ...(kind.group === "start" ? ["requested_by"] : [])];
  if (!outputSchema) return own && withKeys([...own, ...more]);
  return more.length || (kind.onAnswer && own) ? undefined : outputSchema.source;
}

class Judge {
  readonly #steps: Step[];
  readonly #downstream = new Map<Step, Set<Step>>();
  /** With an error in it, a document's graph may lack edges, and steps that write variables. */
  readonly #isWhole: boolean;
  /** Each as `<reader's site> <step id>`. */
  readonly #statusesRead: Set<string>;
  /** Undefined if the name of one comes from data. */
  readonly #variables: Set<string> | undefined;

  constructor(
    private readonly document: JsonObject,
    private readonly graph: Graph,
    { problems, mentions }: Report,
  ) {
    this.#steps = everyStepOf(graph);
    this.#isWhole = problems.every(({ severity }) => severity === "warning");
    this.#statusesRead = new Set(
      mentions.flatMap(({ keys: [root, id, key], path }) =>
        root === "steps" && key === "status" ? `${placeOf(path).site} ${id}` : [],
      ),
    );
    const variables = this.#variablesIn(graph, document.steps);
    this.#variables = this.#isWhole && !variables.some(isTemplated) ? new Set(variables) : undefined;
  }

  faultOf({ keys: [root = "", ...keys], names, mayBeMissing }: Mention, place: Place): string | undefined {
    if (!names.includes(root))
      return `unknown name "${shorten(root, 70)}"${didYouMean(root, names) || this.#hintFor(root, place, names)}`;
    const [name] = keys;
    switch (root) {
      case "steps":
        return this.#faultOfStep(keys, place);
      case "inputs":
      case "input":
        return keyRuledOut(valueAt(this.document, ["inputs", "schema"]), root, keys);
      case "run":
        return keyRuledOut(withKeys(RUN_KEYS), root, keys);
      case "env":
        return keyRuledOut(withKeys(names.includes("run") ? ENV_KEYS : ["instance", "ts"]), root, keys);
      case "vars":
        if (name === undefined || mayBeMissing || (this.#variables?.has(name) ?? true)) return undefined;
        return `no step writes vars.${shorten(name, 70)}${didYouMean(name, this.#variables ?? [])}`;
      case "payload": {
        // A start's filter sees less under this name.
        const own = place.field[0] === "inputs" ? this.#scopesOf(place).at(-1)?.own : undefined;
        return own?.kind.group === "start" ? keyRuledOut(schemaOf(own), root, keys) : undefined;
      }
    }
  }

  #hintFor(root: string, place: Place, names: string[]): string {
    const isStep = names.includes("steps") && this.#scopesOf(place).some(({ written }) => Object.hasOwn(written, root));
    return isStep ? `; did you mean steps.${root}.output?` : ` (here: ${[...new Set(names)].join(", ")})`;
  }

  #variablesIn(graph: Graph, written: Json | undefined): string[] {
    return graph.steps.flatMap((step) => this.#variablesOf(step, valueAt(written, [step.id])));
  }

  #variablesOf({ id, kind, callback, bodies, compensation }: Step, written: Json | undefined): string[] {
    const { name: at } = kind.writesAt ?? {};
    // A container writes only if it has `collect`.
    const holder = at && valueAt(written, at.slice(0, -1));
    const own = at && holder !== undefined ? [String(valueAt(written, at) ?? (isObject(holder) ? id : holder))] : [];
    return [
      ...own,
      ...(callback?.variable === undefined ? [] : [callback.variable]),
      ...[...bodies].flatMap(([name, body]) =>
        this.#variablesIn(body, valueAt(written, name ? ["branches", name, "steps"] : ["body", "steps"])),
      ),
      ...(compensation ? this.#variablesIn(compensation.graph, written) : []),
    ];
  }

  /** The outermost first. */
  #scopesOf({ levels }: Place): Scope[] {
    const scopes: Scope[] = [];
    for (const { at, id, body } of levels) {
      const outer = scopes.at(-1);
      const inner = body === undefined ? outer?.own?.compensation?.graph : outer?.own?.bodies.get(body);
      const graph = outer ? inner : this.graph;
      const written = outer && body === undefined ? { [id]: null } : (valueAt(this.document, at) as JsonObject);
      scopes.push({ written, graph, own: graph?.byId.get(id) });
    }
    return scopes;
  }

  #faultOfStep([id, key, ...keys]: string[], place: Place): string | undefined {
    if (id === undefined) return undefined;
    const scopes = this.#scopesOf(place);
    const scope = scopes.findLast(({ written, graph }) => Object.hasOwn(written, id) || graph?.byId.has(id));
    if (!scope) return this.#unknownStep(id, scopes);
    const step = scope.graph?.byId.get(id);
    if (!step) return undefined;
    const own = step.callback || step.kind.onVotes ? [...STEP_KEYS, "url"] : STEP_KEYS;
    if (key !== undefined && !own.includes(key)) {
      const hint = didYouMean(key, own) || (key === "url" ? "" : `; did you mean steps.${id}.output.${key}?`);
      return `steps.${id} has no "${shorten(key, 70)}", only ${own.join(", ")}${hint}`;
    }
    const unordered = this.#faultOfOrder(step, key, scope, scopes.at(-1)?.own, place);
    if (unordered || key !== "output") return unordered;
    const missing = keyRuledOut(schemaOf(step), `steps.${id}.output`, keys);
    return (
      missing && (step.outputSchema ? `by its output_schema, ${missing}` : `for ${titleOf(step.kind)}, ${missing}`)
    );
  }

  #unknownStep(id: string, scopes: Scope[]): string {
    const hidden = this.#steps.find((step) => step.id === id);
    if (hidden) return `step "${hidden.site}" is in a body, and cannot be read from here; read its container's output`;
    const ids = scopes.flatMap(({ written }) => Object.keys(written));
    return `steps.${shorten(id, 70)} names an unknown step${didYouMean(id, ids)}`;
  }

  #faultOfOrder(step: Step, key: string | undefined, { graph, own }: Scope, reader: Step | undefined, place: Place) {
    if (!this.#isWhole || !graph || !own || graph.steps.length > MAX_ORDERED_STEPS) return undefined;
    // A start has ended before all else, a URL is known from the first, and these two readers come back to look.
    if (step.kind.group === "start" || key === "url" || place.compensates || reader?.kind.form === "condition")
      return undefined;
    if (step === own) return key === "output" ? `steps.${step.id}.output is not there until that step ends` : undefined;
    if (this.#after(step).has(own)) return undefined;
    if (this.#after(own).has(step)) return `step "${step.id}" is not upstream: it runs after "${own.id}"`;
    // Whoever asks how a step beside it stands knows that it may not have ended.
    if (this.#statusesRead.has(`${place.site} ${step.id}`)) return undefined;
    return `step "${step.id}" is not upstream, so it may not have run yet; add it to the depends_on of "${own.id}"`;
  }

  #after(step: Step): Set<Step> {
    const steps = this.#downstream.get(step) ?? downstreamOf(step);
    this.#downstream.set(step, steps);
    return steps;
  }
}

export function warnOfReadings(document: JsonObject, graph: Graph, report: Report): void {
  const judge = new Judge(document, graph, report);
  const errors = new Set(report.problems.flatMap(({ severity, path }) => (severity === "error" ? path.join() : [])));
  const said = new Set<string>();
  for (const mention of report.mentions) {
    const { path } = mention;
    const place = placeOf(path);
    const fault = said.size < MAX_WARNINGS && !errors.has(path.join()) && judge.faultOf(mention, place);
    if (!fault || said.has(`${path} ${fault}`)) continue;
    said.add(`${path} ${fault}`);
    report.within([], place.site === undefined ? String(path[0]) : `step "${place.site}"`).warn(path, fault);
  }
}
