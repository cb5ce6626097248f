/** The steps of one graph of a document, and the links between them. The document may be unfinished or wrong. */
import { isObject, type Json, type JsonObject, type Path, valueAt } from "../../../values/json.ts";

export interface OutlineStep {
  id: string;
  /** Names it within the whole document, such as `each.get` or `par{fast}.get`. */
  site: string;
  kind: string;
  written: JsonObject;
  bodies: Body[];
}

/** `path` leads from the step to the body's `steps`, and `prefix` begins their sites. One that is no branch has no name. */
export type Body = { name: string; prefix: string; path: Path; steps: Json | undefined };

export interface Link {
  from: string;
  to: string;
  /** A dependency, an arm of a switch or a branch, or where an error, a timeout or a denial leads. */
  type: "needs" | "choice" | "recovery";
  label?: string;
  /** Where it is written: in `to` for a dependency, else in `from`. */
  path: Path;
}

/** A link may name a step that does not exist. */
export type Outline = { steps: OutlineStep[]; links: Link[] };

const WITH_BODY = ["foreach", "batch", "iterate", "subgraph"];
const WITH_BRANCHES = ["parallel", "race"];

const entriesOf = (value: Json | undefined): [string, Json][] => (isObject(value) ? Object.entries(value) : []);

function bodiesOf(site: string, kind: string, written: JsonObject): Body[] {
  const at = (name: string, prefix: string, path: Path): Body => ({
    name,
    prefix,
    path,
    steps: valueAt(written, path),
  });
  if (WITH_BODY.includes(kind)) return [at("", `${site}.`, ["body", "steps"])];
  if (!WITH_BRANCHES.includes(kind)) return [];
  return entriesOf(written.branches).map(([name]) => at(name, `${site}{${name}}.`, ["branches", name, "steps"]));
}

function linksOf({ id, kind, written }: OutlineStep): Link[] {
  const { depends_on: needs, cases, on_error: onError, on_timeout: onTimeout, on_deny: onDeny } = written;
  const route = (type: Link["type"], to: Json | undefined, label: string, ...path: Path): Link[] =>
    typeof to === "string" && to ? [{ from: id, to, type, label, path }] : [];
  const need = (from: Json | undefined, ...path: Path): Link[] =>
    typeof from === "string" ? [{ from, to: id, type: "needs", path: ["depends_on", ...path] }] : [];
  const arm = (one: Json, at: number): Link[] => {
    const condition = String(valueAt(one, ["when"]) ?? "").replace(/^CEL:\s*/, "");
    return route("choice", valueAt(one, ["goto"]), condition, "cases", at, "goto");
  };
  return [
    Array.isArray(needs) ? needs.flatMap((from, at) => need(from, at)) : need(needs),
    kind === "switch" ? entriesOf(cases).flatMap(([key, to]) => route("choice", to, key, "cases", key)) : [],
    kind === "branch" && Array.isArray(cases) ? cases.flatMap(arm) : [],
    kind === "switch" || kind === "branch" ? route("choice", written.default, "otherwise", "default") : [],
    route("recovery", /^goto:\s*(\S+)$/.exec(String(onError))?.[1], "on error", "on_error"),
    route("recovery", onTimeout, "on timeout", "on_timeout"),
    route("recovery", onDeny === "continue" ? undefined : onDeny, "if denied", "on_deny"),
  ].flat();
}

/** Takes the `steps` of a document or of a body. */
export function outlineOf(written: Json | undefined, prefix = ""): Outline {
  const steps = entriesOf(written).map(([id, value]): OutlineStep => {
    const written = isObject(value) ? value : {};
    const kind = typeof written.kind === "string" ? written.kind : "";
    return { id, site: prefix + id, kind, written, bodies: bodiesOf(prefix + id, kind, written) };
  });
  return { steps, links: steps.flatMap(linksOf) };
}

/** Each step, followed by those of its bodies. */
export const everyStepOf = (written: Json | undefined, prefix = ""): OutlineStep[] =>
  outlineOf(written, prefix).steps.flatMap((step) => [
    step,
    ...step.bodies.flatMap((body) => everyStepOf(body.steps, body.prefix)),
  ]);

/** One link for each pair of steps that exist. A route stands for the dependency beside it. */
export function drawnLinks({ steps, links }: Outline): Link[] {
  const ids = new Set(steps.map(({ id }) => id));
  const pairs = new Map<string, Link>();
  for (const link of links.filter(({ from, to }) => ids.has(from) && ids.has(to))) {
    const pair = `${link.from} ${link.to}`;
    const other = pairs.get(pair);
    if (!other || other.type === "needs") pairs.set(pair, link);
    else if (link.type !== "needs") pairs.set(pair, { ...other, label: `${other.label}, ${link.label}` });
  }
  return [...pairs.values()];
}
