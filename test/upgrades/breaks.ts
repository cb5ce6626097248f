/** What a later JSON Schema or OpenAPI document takes away from those who rely on an earlier one. */

/** `input` is written by users, and so may only become looser. `output` is read by them, and may only say more. */
type Direction = "input" | "output";
type Roots = [earlier: object, later: object];

const FLOORS = ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const CEILINGS = ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];
/** No change in one of these can be shown to be harmless. */
const OPAQUE = ["pattern", "format", "not", "multipleOf", "uniqueItems", "prefixItems"];

const text = JSON.stringify;
const listOf = (value) => (value === undefined ? undefined : [value].flat());
const valuesOf = (schema) => schema.enum ?? ("const" in schema ? [schema.const] : undefined);
const covers = (types, type) => !types || types.includes(type) || (type === "integer" && types.includes("number"));

/** Each form that a schema allows, with one type at most. */
function formsOf(schema, root) {
  if (typeof schema === "boolean") return schema ? [{}] : [];
  const { $ref, anyOf, oneOf, ...rest } = schema;
  const parts = $ref
    ? [$ref.split("/").reduce((node, key) => (key === "#" ? root : node[key]), root)]
    : (anyOf ?? oneOf);
  if (parts) return parts.flatMap((part) => formsOf(part, root)).map((form) => ({ ...rest, ...form }));
  return (listOf(rest.type) ?? [undefined]).map((type) => ({ ...rest, type }));
}

class Comparison {
  /** By pair of references. One that is under way counts as harmless, which ends a recursion. */
  readonly #known = new Map<string, string[]>();

  constructor(
    readonly roots: Roots,
    readonly direction: Direction,
  ) {}

  of(earlier = true, later = true): string[] {
    if (!earlier.$ref || !later.$ref) return this.#ofForms(earlier, later);
    const key = `${earlier.$ref} ${later.$ref}`;
    if (this.#known.has(key)) return this.#known.get(key);
    this.#known.set(key, []);
    return this.#known.set(key, this.#ofForms(earlier, later)).get(key);
  }

  #ofForms(earlier, later): string[] {
    const [before, now] = [formsOf(earlier, this.roots[0]), formsOf(later, this.roots[1])];
    const fits = (form, other) => covers(listOf(other.type), form.type) || (this.direction === "output" && !form.type);
    const lost = before.flatMap((form) => {
      const tried = now.filter((other) => fits(form, other)).map((other) => this.#ofForm(form, other));
      return tried.sort((a, b) => a.length - b.length)[0] ?? [`: ${form.type ?? "any value"} is no longer allowed`];
    });
    const types = before.every(({ type }) => type) ? before.map(({ type }) => type) : undefined;
    const gained = this.direction === "output" ? now.filter(({ type }) => !covers(types, type)) : [];
    return [...lost, ...gained.map(({ type = "any value" }) => `: may now be ${type}`)];
  }

  #ofForm(earlier, later): string[] {
    const within = (name, before, now) => this.of(before, now).map((fault) => `/${name}${fault}`);
    const faults = Object.entries(earlier.properties ?? {}).flatMap(([name, before]) =>
      later.properties?.[name] === undefined ? `/${name}: is gone` : within(name, before, later.properties[name]),
    );
    const [before, now] = [valuesOf(earlier), valuesOf(later)];
    for (const value of before ?? []) if (now && !now.includes(value)) faults.push(`: ${text(value)} is gone`);
    for (const key of ["items", "then", "else"])
      if (earlier[key] || later[key]) faults.push(...within(key, earlier[key], later[key]));
    for (const part of earlier.allOf ?? []) {
      const tried = (later.allOf ?? []).map((other) => this.#ofPart(part, other)).filter(Boolean);
      faults.push(...(tried.sort((a, b) => a.length - b.length)[0] ?? [`: the case ${text(part.if)} is gone`]));
    }
    const [required, requires] = [earlier.required ?? [], later.required ?? []];
    const extra = ["additionalProperties", "propertyNames"].filter(
      (key) => earlier[key] || later[key] !== earlier[key],
    );
    if (this.direction === "output") {
      for (const name of required) if (!requires.includes(name)) faults.push(`/${name}: may now be missing`);
      if (typeof earlier.additionalProperties === "object")
        faults.push(...within("*", earlier.additionalProperties, later.additionalProperties));
      return faults;
    }
    for (const key of extra) faults.push(...within("*", earlier[key], later[key]));
    for (const name of requires) if (!required.includes(name)) faults.push(`/${name}: is now required`);
    if (now && !before) faults.push(`: must now be one of ${text(now)}`);
    const changed = [
      ...FLOORS.filter((key) => later[key] > (earlier[key] ?? -Infinity)),
      ...CEILINGS.filter((key) => later[key] < (earlier[key] ?? Infinity)),
      ...OPAQUE.filter((key) => key in later && text(later[key]) !== text(earlier[key])),
      ...("default" in earlier && text(later.default) !== text(earlier.default) ? ["default"] : []),
    ];
    return [...faults, ...changed.map((key) => `: ${key} was ${text(earlier[key])}, and is ${text(later[key])}`)];
  }

  /** Undefined unless the later part applies wherever the earlier one did. */
  #ofPart({ if: when, ...earlier }, { if: laterWhen, ...later }): string[] | undefined {
    if (this.of(when, laterWhen).length) return undefined;
    const name = Object.values(when?.properties ?? {}).map((choice) => valuesOf(choice)?.[0]);
    return this.of(earlier, later).map((fault) => `(${name})${fault}`);
  }
}

export const breaksInSchema = (earlier, later): string[] =>
  new Comparison([earlier, later], "input").of(earlier, later).map((fault) => `#${fault}`);

/** An operation as two schemas: of all that a client sends, and of all that it may get. */
function schemasOf({ parameters = [], requestBody, responses }) {
  const record = (entries, required = []) => ({ type: "object", properties: Object.fromEntries(entries), required });
  const byType = ({ content = {} }) =>
    record(Object.entries(content).map(([type, { schema = true }]) => [type, schema]));
  const parts = parameters.map(({ name, in: place, schema, required }) => [`${place} ${name}`, schema, required]);
  if (requestBody) parts.push(["body", byType(requestBody), requestBody.required]);
  return {
    input: record(
      parts,
      parts.flatMap(([name, , required]) => (required ? name : [])),
    ),
    output: record(Object.entries(responses).map(([status, response]) => [status, byType(response)])),
  };
}

export function breaksInApi(earlier, later): string[] {
  const comparisons = (["input", "output"] as const).map((direction) => new Comparison([earlier, later], direction));
  return Object.entries(earlier.paths).flatMap(([path, operations]) =>
    Object.entries(operations).flatMap(([method, before]) => {
      const route = `${method.toUpperCase()} ${path}`;
      const now = later.paths[path]?.[method];
      if (!now) return `${route}: is gone`;
      const isLocked = before.security?.length === 0 && now.security?.length !== 0;
      const faults = comparisons.flatMap((comparison) =>
        comparison.of(schemasOf(before)[comparison.direction], schemasOf(now)[comparison.direction]),
      );
      return [...(isLocked ? [": now needs a token"] : []), ...faults].map((fault) => `${route} ${fault}`);
    }),
  );
}
