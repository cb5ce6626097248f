/** The libraries that are slow to load and that many documents do without. Each loads at its first use. */
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);

/** Makes a value once, when it is first asked for. */
export function lazily<Value>(make: () => Value): () => Value {
  let value: Value | undefined;
  return () => (value ??= make());
}

const library = <Module>(name: string): (() => Module) => lazily(() => require(name));

export const ajv07 = library<typeof import("ajv")>("ajv");
export const ajv2020 = library<typeof import("ajv/dist/2020.js")>("ajv/dist/2020.js");
export const ajvFormats = library<typeof import("ajv-formats")>("ajv-formats");
export const cel = library<typeof import("@bufbuild/cel")>("@bufbuild/cel");
export const celExtensions = library<typeof import("@bufbuild/cel/ext")>("@bufbuild/cel/ext");
export const protobuf = library<typeof import("@bufbuild/protobuf")>("@bufbuild/protobuf");
export const protobufTypes = library<typeof import("@bufbuild/protobuf/wkt")>("@bufbuild/protobuf/wkt");
export const croner = library<typeof import("croner")>("croner");
export const jsonataParser = library<typeof import("jsonata")>("jsonata");
export const re2 = library<typeof import("re2js")>("re2js");
