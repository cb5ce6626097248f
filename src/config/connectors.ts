/** One entry of `connectors:`. */
import { z } from "zod";
import { secretText } from "../expressions/fields.ts";
import { headerName } from "../kinds/calls/http.ts";
import { notBuilt, oneOrMany } from "../values/shapes.ts";

/** One that begins with a secret can be checked only at a call. */
const secretUrl = secretText.refine(([first]) => typeof first !== "string" || /^https?:\/\/(?![^/]*@)/i.test(first), {
  error: "it must be an http or https URL without a user or password",
  when: ({ issues }) => !issues.length,
});

const oauth2 = z.strictObject({
  token_url: secretUrl,
  client_id: secretText,
  client_secret: secretText,
  scope: oneOrMany(z.string()).optional(),
  audience: z.string().optional(),
  client_auth: z.enum(["basic", "body"]).default("basic"),
});

export const connector = z.strictObject({
  base_url: secretUrl,
  headers: z.record(headerName, z.union([z.string(), z.number()]).transform(String).pipe(secretText)).default({}),
  allow_private: z.boolean().default(false),
  auth: z.strictObject({ oauth2 }).optional(),
  ...notBuilt("openapi", "mcp"),
});
