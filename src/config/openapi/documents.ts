/** Reads the OpenAPI documents that a configuration's connectors name, with the files that they refer to. */
import { dirname, resolve } from "node:path";
import type { Source } from "../../language/source.ts";
import { isObject, type Json, valueAt } from "../../values/json.ts";
import { MIB } from "../../values/limits.ts";
import { messageOf } from "../../values/text.ts";
import { parseYaml, yamlToJson } from "../../values/yaml.ts";
import { givenIn } from "../given.ts";
import type { Reader } from "../reader.ts";

const MAX_OPENAPI_BYTES = 64 * MIB;

/** Each `$ref` has become what it names, so `root` may have cycles. `shared` names those parts. */
export type OpenApiDocument = { root: Json; shared: Map<unknown, string> } | { error: string };

function parse(text: string): Json {
  if (/^\s*\{\s*"/.test(text)) return JSON.parse(text);
  const document = parseYaml(text, undefined, MAX_OPENAPI_BYTES);
  if (document.errors[0]) throw document.errors[0];
  return yamlToJson(document, MAX_OPENAPI_BYTES, MAX_OPENAPI_BYTES);
}

async function read(file: string, reader: Reader): Promise<OpenApiDocument> {
  const { dereference } = await import("@apidevtools/json-schema-ref-parser");
  const shared = new Map<unknown, string>();
  let unreadable: unknown;
  const load = (path: string): object => {
    try {
      return Object(parse(reader.text(path, MAX_OPENAPI_BYTES)));
    } catch (error) {
      unreadable = messageOf(error).includes(path) ? error : `${path}: ${messageOf(error)}`;
      throw error;
    }
  };
  try {
    const root = await dereference(file, load(file), {
      resolve: { http: false, file: { read: async ({ url }: { url: string }) => load(decodeURI(url)) } },
      dereference: { onDereference: (pointer: string, part: unknown) => shared.set(part, shared.get(part) ?? pointer) },
    });
    return { root: root as Json, shared };
  } catch (error) {
    return { error: messageOf(unreadable ?? error) };
  }
}

export async function readOpenApiDocuments(source: Source, reader: Reader): Promise<Reader> {
  const { connectors } = givenIn(source).given;
  for (const connector of Object.values(isObject(connectors) ? connectors : {})) {
    const written = valueAt(connector, ["openapi"]);
    if (typeof written === "string" && !written.includes("://") && !reader.apis.has(written))
      reader.apis.set(written, await read(resolve(dirname(source.file), written), reader));
  }
  return reader;
}
