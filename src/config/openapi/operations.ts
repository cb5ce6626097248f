/** The operations of an OpenAPI 3 document. Real documents have slips, so what is out of shape counts as absent. */
import type { Body, Operation, Operations, Parameter } from "../../protocol/actions.ts";
import { isObject, type Json, type JsonObject, valueAt } from "../../values/json.ts";
import { standalone } from "./schemas.ts";

const METHODS = ["get", "put", "post", "delete", "options", "head", "patch"];
const USUAL_STYLES = { path: "simple", header: "simple", query: "form", cookie: "form" };
const STYLES = ["simple", "form", "spaceDelimited", "pipeDelimited", "deepObject", "json"];
const NOT_AN_ARGUMENT = /^(accept|content-(type|length)|authorization|host|idempotency-key)$/i;
/** The best first. */
const MEDIA_TYPES = [/^application\/json/, /^[^;]*\+json/, /^application\/x-www-form-urlencoded/, /^(?!multipart\/)/];

const mapAt = (value: Json | undefined, ...path: string[]): JsonObject => {
  const found = valueAt(value, path);
  return isObject(found) ? found : {};
};

const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);

/** `supplied` are the headers that the connector sends. An operation's parameter replaces its path's. */
function parametersOf(written: Json[], supplied: string[]): [Parameter, JsonObject][] {
  const byPlace = new Map(written.filter(isObject).map((one) => [`${one.in} ${one.name}`, one]));
  return [...byPlace.values()].flatMap((one): [Parameter, JsonObject][] => {
    const [name, place] = [String(one.name), one.in as Parameter["in"]];
    const isSent = place === "header" && (NOT_AN_ARGUMENT.test(name) || supplied.includes(name.toLowerCase()));
    if (isSent || !Object.hasOwn(USUAL_STYLES, place)) return [];
    const [media] = Object.values(mapAt(one, "content"));
    const style = media ? "json" : String(one.style ?? USUAL_STYLES[place]);
    const explode = Boolean(one.explode ?? style === "form");
    const schema = { ...(one.description && { description: one.description }), ...mapAt(media ?? one, "schema") };
    return [[{ name, in: place, required: place === "path" || one.required === true, style, explode }, schema]];
  });
}

function partsOf(schema: JsonObject, parts = new Set<JsonObject>()): JsonObject[] {
  parts.add(schema);
  for (const part of listOf(schema.allOf)) if (isObject(part) && !parts.has(part)) partsOf(part, parts);
  return [...parts];
}

function bodyOf(written: JsonObject): { body: Body; schema: JsonObject; properties: JsonObject } | undefined {
  const types = Object.keys(mapAt(written, "content"));
  const mediaType = MEDIA_TYPES.flatMap((best) => types.filter((type) => best.test(type)))[0] ?? types[0];
  if (mediaType === undefined) return undefined;
  const schema = mapAt(written, "content", mediaType, "schema");
  const parts = partsOf(schema);
  const declared = parts.flatMap((part) => Object.entries(mapAt(part, "properties")));
  const readOnly = declared.flatMap(([name, property]) => (valueAt(property, ["readOnly"]) ? name : []));
  const properties = Object.fromEntries(declared.filter(([name]) => !readOnly.includes(name)));
  const isObjectLike = [schema.type ?? "object"].flat().includes("object");
  const required = parts.flatMap((part) => listOf(part.required).map(String));
  const body = {
    mediaType: mediaType.includes("*") ? "application/json" : mediaType,
    required: written.required === true,
    fields: Object.keys(properties),
    needs: isObjectLike ? [...new Set(required)].filter((name) => !readOnly.includes(name)) : ["body"],
    isOpen: isObjectLike && schema.additionalProperties !== false,
  };
  return { body, schema, properties };
}

function operationOf(path: string, method: string, item: JsonObject, { shared, supplied }: Context): Operation {
  const written = mapAt(item, method);
  const undeclared = [...path.matchAll(/\{([^{}]+)\}/g)].map(([, name = ""]) => ({ name, in: "path" }));
  const described = parametersOf([...undeclared, ...listOf(item.parameters), ...listOf(written.parameters)], supplied);
  const parameters = described.map(([parameter]) => parameter);
  const { body, schema: whole = {}, properties = {} } = bodyOf(mapAt(written, "requestBody")) ?? {};
  const style = parameters.find(({ style }) => !STYLES.includes(style))?.style;
  const lacking = body?.mediaType.startsWith("multipart/") ? body.mediaType : style && `the parameter style ${style}`;
  const isFlat = body?.fields.length && !parameters.some(({ name }) => body.fields.includes(name));
  const ofBody = isFlat ? { properties, needs: body.needs } : { properties: body && { body: whole }, needs: ["body"] };
  const schema = {
    type: "object",
    properties: { ...Object.fromEntries(described.map(([{ name }, schema]) => [name, schema])), ...ofBody.properties },
    required: [
      ...parameters.flatMap(({ name, required }) => (required ? name : [])),
      ...(body?.required ? ofBody.needs : []),
    ],
  };
  return {
    method: method.toUpperCase(),
    path,
    description: [written.summary, written.description].filter((text) => typeof text === "string").join("\n\n"),
    parameters,
    body,
    unsupported: lacking && `needs ${lacking}, which is not supported by this version of Stepwell`,
    schema: () => standalone(schema, shared),
  };
}

type Context = { shared: Map<unknown, string>; supplied: string[] };

/** By `operationId`. One that has none, or an earlier one's, goes by its method and path: `GET /orders/{id}`. */
export function operationsIn(root: Json, context: Context): Operations {
  const operations = new Map<string, Operation>();
  for (const [path, item] of Object.entries(mapAt(root, "paths"))) {
    if (!path.startsWith("/") || !isObject(item)) continue;
    for (const method of Object.keys(item).filter((key) => METHODS.includes(key))) {
      const id = valueAt(item, [method, "operationId"]);
      const name = typeof id === "string" && !operations.has(id) ? id : `${method.toUpperCase()} ${path}`;
      operations.set(name, operationOf(path, method, item, context));
    }
  }
  return operations;
}

/** The first server's URL, with its variables at their defaults. */
export function serverOf(root: Json): string {
  const server = mapAt(root, "servers", "0");
  return String(server.url).replace(/\{([^{}]+)\}/g, (_, name) => String(mapAt(server, "variables", name).default));
}
