/** The `mcp:` key, and the keys that name its servers. */
import { z } from "zod";
import { checkServer } from "../kinds/mcp/declared.ts";
import { checkDeclared } from "../kinds/streams/declared.ts";
import type { Policy } from "../language/report.ts";
import { subject } from "../protocol/streams.ts";
import { positiveDuration, rate } from "../values/duration.ts";
import { type JsonObject, valueAt } from "../values/json.ts";
import { type Finding, json, name, oneOrMany, refused } from "../values/shapes.ts";
import { callTimeout, namedOnce, secretHeaders, secretUrl, secretValue, serverAuth } from "./fields.ts";

const SET_BY_THE_CLIENT = /^(mcp-(protocol-version|method|name|session-id|param-.*)|last-event-id)$/i;

const toolPatterns = oneOrMany(z.string().regex(/^[^*]+\*?$|^\*$/, "it must be a tool's name, or a prefix and a *"));

const grant = z.strictObject({
  name: z.string().min(1).max(200),
  fixed: z.record(z.string(), json).default({}),
  delivery: oneOrMany(z.enum(["poll", "push", "webhook"]))
    .refine((modes) => modes.includes("poll"), "it must include poll, the only delivery that Stepwell supports")
    .optional(),
  into: z.strictObject({ stream: name, subject: subject.optional() }).optional(),
  rate: rate.optional(),
  max: z.int().min(1).max(1000).default(100),
  lifetime: positiveDuration.optional(),
  replay: z.union([z.literal("none").transform(() => 0), positiveDuration]).optional(),
  tools: z
    .boolean()
    .refine((given) => !given, "a model cannot subscribe in this version of Stepwell")
    .optional(),
});

const KEYS_OF = { endpoint: ["auth", "headers"], command: ["args", "env", "cwd"] } as const;

const server = z
  .strictObject({
    name,
    ns: name.optional(),
    endpoint: secretUrl.optional(),
    auth: serverAuth.optional(),
    headers: secretHeaders
      .refine((headers) => !Object.keys(headers).some((header) => SET_BY_THE_CLIENT.test(header)), {
        error: "the protocol's own headers are set by the MCP client itself",
      })
      .optional(),
    command: z.string().min(1).optional(),
    args: oneOrMany(secretValue).optional(),
    env: z.record(z.string().regex(/^[A-Za-z_]\w*$/, "it is not a variable's name"), secretValue).optional(),
    cwd: z.string().optional(),
    allow: toolPatterns.optional(),
    exclude: toolPatterns.optional(),
    timeout: callTimeout.optional(),
    event_grants: oneOrMany(grant).superRefine(namedOnce("the grant for")).optional(),
    events: refused("is not supported: grant the event in event_grants, and have a step wait for it"),
  })
  .superRefine((written, context) => {
    if (!written.endpoint === !written.command) return context.addIssue("it needs either endpoint or command");
    const absent = written.endpoint ? "command" : "endpoint";
    for (const key of KEYS_OF[absent])
      if (written[key]) context.addIssue({ code: "custom", path: [key], message: `it goes only with ${absent}` });
  });

const servers = oneOrMany(server).superRefine(namedOnce("mcp server"));

const served = z.strictObject({ server: name }).optional();

export const mcpKeys = {
  mcp: z.strictObject({ servers: servers.default([]) }).prefault({}),
  knowledge: served,
  search: served,
};

export const mcpPolicyOf = ({ mcp, knowledge, search }: z.output<z.ZodObject<typeof mcpKeys>>): Policy => ({
  mcpServers: mcp.servers,
  mcpPurposes: { knowledge: knowledge?.server, search: search?.server },
});

/** From the keys as they were written, so a server that is wrong in itself does not also count as missing. */
export function unknownServersIn(given: JsonObject): Finding[] {
  const written = [valueAt(given, ["mcp", "servers"]) ?? []].flat();
  const mcpServers = written.map((server) => ({ name: String(valueAt(server, ["name"])) }));
  const paths = [
    ["knowledge", "server"],
    ["search", "server"],
    ...Object.keys(Object(given.connectors)).map((connector) => ["connectors", connector, "mcp"]),
  ];
  return paths.flatMap((path) => checkServer(valueAt(given, path), { mcpServers }, path));
}

export function undeclaredStreamsIn({ servers }: { servers: z.output<typeof server>[] }, given: JsonObject): Finding[] {
  const streams = Object.keys(Object(given.streams));
  return servers.flatMap(({ event_grants: grants = [] }, server) =>
    grants.flatMap(({ into = {} }, grant) =>
      checkDeclared(into, { streams }, ["mcp", "servers", server, "event_grants", grant, "into"]),
    ),
  );
}
