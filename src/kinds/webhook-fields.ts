/** What a `webhook` start, a wait on a webhook and the configuration share. */
import { z } from "zod";
import { secretText } from "../expressions/fields.ts";
import { CALLBACK_PREFIX } from "../protocol/webhooks.ts";
import { shorten } from "../values/text.ts";
import { headerName } from "./calls/http.ts";

const MAX_PATH_LENGTH = 512;
const API_PATHS = "/v1 /healthz /readyz /metrics /openapi.json /mcp /a2a /.well-known /approvals /console".split(" ");
/** The console's pages under these answer only GET. */
const PAGE_PATHS = ["/runs", "/workflows"];

/** One spelling for the path that a document gives and the path that a client sends. */
export const normalPath = (path: string): string =>
  new URL(`http://host/${path.replace(/^\//, "")}`).pathname.replace(/(?<=.)\/$/, "");

export const webhookPath = z
  .string()
  .min(1)
  .max(MAX_PATH_LENGTH)
  .transform((path, context) => {
    if (/[?#*{}\\]|\/:|:\/\/|(^|\/)(\.|%2e){1,2}(\/|$)/i.test(path))
      context.addIssue(
        `"${shorten(path, 100)}" must be a plain path, such as /hooks/ci, with no host, query or pattern`,
      );
    return normalPath(path);
  });

/** Why no webhook can have this path. With `webhooks.listen`, the API's paths are on another port. */
export function reservationOf(path: string, besideApi: boolean, methods: string[] = []): string | undefined {
  const isUnder = (prefix: string): boolean => path === prefix || path.startsWith(`${prefix}/`);
  if (isUnder(CALLBACK_PREFIX)) return `the path ${path} is kept for the URLs of callbacks`;
  if (besideApi && (path === "/" || API_PATHS.some(isUnder)))
    return `the path ${path} belongs to the gateway's API; choose another, such as /hooks/…, or set webhooks.listen`;
  if (besideApi && methods.some((method) => method === "GET" || method === "HEAD") && PAGE_PATHS.some(isUnder))
    return `a GET of ${path} opens the console; choose another path, such as /hooks/…, or set webhooks.listen`;
}

const SCHEMES = ["github", "stripe", "slack", "standard"] as const;
export type Scheme = (typeof SCHEMES)[number];

const hmac = z
  .strictObject({
    secret: secretText,
    scheme: z.enum(SCHEMES).optional(),
    header: headerName.optional(),
    prefix: z.string().optional(),
    algo: z.literal("sha256").optional(),
  })
  .refine(
    ({ scheme, header, prefix }) => !scheme || (header ?? prefix) === undefined,
    "a scheme has a header and a prefix of its own, so leave those out",
  );

export const webhookAuth = z
  .strictObject({
    hmac: hmac.optional(),
    bearer: secretText.optional(),
    header: z.strictObject({ name: headerName, equals: secretText }).optional(),
    none: z.literal(true).optional(),
  })
  .refine((forms) => Object.keys(forms).length === 1, {
    error: "it must have one of hmac, bearer, header and none",
    when: ({ issues }) => issues.length === 0,
  });

export type WebhookAuth = z.output<typeof webhookAuth>;
