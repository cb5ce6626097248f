/** Fields that several keys of the configuration share. */
import { z } from "zod";
import { secretText } from "../expressions/fields.ts";
import { headerName } from "../kinds/calls/http.ts";
import { positiveDuration } from "../values/duration.ts";
import { MAX_CALL_MS } from "../values/limits.ts";
import { oneOrMany } from "../values/shapes.ts";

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

const staticAuth = z
  .strictObject({
    kind: z.literal("static").optional(),
    token: secretText.optional(),
    header: headerName.optional(),
    value: secretText.optional(),
  })
  .refine(({ token, header, value }) => (token ? !header && !value : header && value), {
    error: "it needs either token, or header and value",
  });

const oauthAuth = oauth2.extend({ kind: z.literal("oauth2"), grant: z.literal("client_credentials").optional() });

export const serverAuth = z.discriminatedUnion("kind", [staticAuth, oauthAuth], {
  error: 'it must be "static" or "oauth2"',
});

export const callTimeout = positiveDuration.refine((ms) => ms <= MAX_CALL_MS, "it must be at most 1d");

export const namedOnce =
  (what: string) =>
  (all: { name: string }[], context: z.RefinementCtx): void => {
    for (const [index, { name }] of all.entries()) {
      if (all.findIndex((other) => other.name === name) < index)
        context.addIssue({ code: "custom", path: [index, "name"], message: `${what} "${name}" is defined twice` });
    }
  };
