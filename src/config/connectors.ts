/** One entry of `connectors:`. */
import { z } from "zod";
import { secretText } from "../expressions/fields.ts";
import { headerName } from "../kinds/calls/http.ts";
import { notBuilt, oneOrMany } from "../values/shapes.ts";

/** One that begins with a secret can be checked only at a call. */
export const secretUrl = secretText.refine(
  ([first]) => typeof first !== "string" || /^https?:\/\/(?![^/]*@)/i.test(first),
  {
    error: "it must be an http or https URL without a user or password",
    when: ({ issues }) => !issues.length,
  },
);

/** YAML reads a port or a flag as a number or a boolean. */
export const secretValue = z.union([z.string(), z.number(), z.boolean()]).transform(String).pipe(secretText);
export const secretHeaders = z.record(headerName, secretValue);

export const oauth2 = z.strictObject({
  token_url: secretUrl,
  client_id: secretText,
  client_secret: secretText,
  scope: oneOrMany(z.string()).optional(),
  audience: z.string().optional(),
  client_auth: z.enum(["basic", "body"]).default("basic"),
});

export const connector = z.strictObject({
  base_url: secretUrl,
  headers: secretHeaders.default({}),
  allow_private: z.boolean().default(false),
  auth: z.strictObject({ oauth2 }).optional(),
  ...notBuilt("openapi", "mcp"),
});
