/** One entry of `connectors:`. */
import { z } from "zod";
import type { Operations } from "../protocol/actions.ts";
import { valueAt } from "../values/json.ts";
import { type Finding, name } from "../values/shapes.ts";
import { oauth2, secretHeaders, secretUrl } from "./fields.ts";
import { operationsIn, serverOf } from "./openapi/operations.ts";
import type { Reader } from "./reader.ts";

const entry = z.strictObject({
  base_url: secretUrl.optional(),
  headers: secretHeaders.optional(),
  allow_private: z.boolean().optional(),
  auth: z.strictObject({ oauth2 }).optional(),
  openapi: z
    .string()
    .refine((path) => !path.includes("://"), "it must be a file; save the document beside the configuration")
    .optional(),
  mcp: name.optional(),
});

/** `operations` are added once its document has been read. */
export const connector = entry
  .superRefine((written, context) => {
    if (!written.base_url && !written.openapi && !written.mcp) context.addIssue("it needs base_url, openapi or mcp");
    for (const key of Object.keys(written.mcp ? written : {}).filter((key) => key !== "mcp"))
      context.addIssue({ code: "custom", path: [key], message: "it does not go with mcp, whose server has its own" });
  })
  .transform((written): typeof written & { operations?: Operations } => written);

/** Gives each connector the operations of its document, and its `base_url` if it has none. */
export function addOperations(connectors: Record<string, z.output<typeof connector>>, reader?: Reader): Finding[] {
  return Object.entries(connectors).flatMap(([name, connector]) => {
    const document = connector.openapi !== undefined && reader?.apis.get(connector.openapi);
    if (!document) return [];
    const fault = (why: string): Finding => ({
      path: ["connectors", name, "openapi"],
      message: `connector "${name}": ${why}`,
    });
    if ("error" in document) return fault(document.error);
    const { root, shared } = document;
    if (valueAt(root, ["swagger"])) return fault("its document is Swagger 2.0; convert it to OpenAPI 3");
    if (!String(valueAt(root, ["openapi"])).startsWith("3")) return fault("its document is not OpenAPI 3");
    const supplied = Object.keys(connector.headers ?? {}).map((header) => header.toLowerCase());
    connector.operations = operationsIn(root, { shared, supplied });
    // As plain text: a document may be someone else's, and must not name a secret.
    if (/^https?:\/\//i.test(serverOf(root))) connector.base_url ??= [serverOf(root)];
    return connector.base_url
      ? []
      : fault("it needs base_url, since its document names no server by an http or https URL");
  });
}
