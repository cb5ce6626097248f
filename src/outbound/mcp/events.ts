/** One poll of the MCP Events extension. The SDK's own loop keeps its cursor and its timer in memory. */
import { type Client, INVALID_PARAMS, METHOD_NOT_FOUND, ProtocolError } from "@modelcontextprotocol/client";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import {
  argumentIsFixed,
  type EventGrant,
  type Occurrence,
  type Polled,
  type PollRequest,
} from "../../protocol/mcp-calls.ts";
import { asText, isObject, type Json, type JsonObject } from "../../values/json.ts";
import { JsonSchema } from "../../values/json-schema.ts";
import { inMib, MAX_EVENT_BYTES } from "../../values/limits.ts";
import { didYouMean, shorten } from "../../values/text.ts";
import { FinalError } from "../failures.ts";

type Options = { signal: AbortSignal; timeout: number };

const EXTENSION = "io.modelcontextprotocol/events";
/** NotFound, Forbidden and Unsupported are the extension's own. */
const REFUSALS = [INVALID_PARAMS, METHOD_NOT_FOUND, -32_023, -32_024, -32_026];
const MAX_EVENTS = 50;
const MAX_PAGES = 1000;
const ON_TIME_MS = 10_000;
const RELIST_MS = 60_000;

const object = z.custom<JsonObject>(isObject);
const eventType = z.object({
  name: z.string(),
  delivery: z.array(z.string()),
  inputSchema: object.optional(),
  payloadSchema: object.optional(),
});
type EventType = z.output<typeof eventType>;
const listing = z.object({ events: z.array(eventType), nextCursor: z.string().nullish() });
const batch = z.object({
  events: z.array(z.object({ eventId: z.string().min(1), timestamp: z.string(), data: object })),
  cursor: z.string().nullish(),
  truncated: z.boolean().nullish(),
  hasMore: z.boolean().nullish(),
  nextPollMs: z.number().nullish(),
});

const listed = new LRUCache<Client, EventType[]>({ max: 100, ttl: RELIST_MS });

async function listTypes(client: Client, options: Options): Promise<EventType[]> {
  const types: EventType[] = [];
  for (let pages = 0, cursor: string | undefined; !pages || (cursor && pages < MAX_PAGES); pages++) {
    const page = await client.request({ method: "events/list", params: { cursor } }, listing, options);
    types.push(...page.events);
    cursor = page.nextCursor ?? undefined;
  }
  listed.set(client, types);
  return types;
}

async function findType(client: Client, event: string, options: Options): Promise<EventType> {
  if (client.getProtocolEra() !== "modern" || !client.getServerCapabilities()?.extensions?.[EXTENSION])
    throw new FinalError("it does not offer the Events extension");
  const types = listed.get(client) ?? (await listTypes(client, options));
  const type = types.find(({ name }) => name === event);
  const names = types.map(({ name }) => name);
  if (!type) throw new FinalError(`it has no event "${event}"${didYouMean(event, names)}`);
  if (!type.delivery.includes("poll")) throw new FinalError(`its event "${event}" cannot be polled`);
  return type;
}

/** The arguments that the schema marks with `x-mcp-header` go into headers too. */
function headersFor(schema: Json | undefined, value: Json | undefined): [string, string][] {
  if (!isObject(schema) || value === undefined || value === null) return [];
  const { properties, "x-mcp-header": header } = schema;
  if (isObject(value))
    return Object.entries(isObject(properties) ? properties : {}).flatMap(([key, inner]) =>
      Object.hasOwn(value, key) ? headersFor(inner, value[key]) : [],
    );
  if (typeof header !== "string" || Array.isArray(value)) return [];
  const text = asText(value);
  const isPlain = /^[!-~]([ -~]*[!-~])?$/.test(text) && !text.startsWith("=?base64?");
  return [[`Mcp-Param-${header}`, isPlain ? text : `=?base64?${Buffer.from(text).toString("base64")}?=`]];
}

/** A schema that cannot be read holds nothing against a payload. */
function checkerFor({ payloadSchema = {} }: EventType): (payload: Json) => boolean {
  try {
    const schema = new JsonSchema(payloadSchema);
    return (payload) => schema.mismatch(payload, "payload") === undefined;
  } catch {
    return () => true;
  }
}

export async function poll(client: Client, request: PollRequest, grant: EventGrant, options: Options): Promise<Polled> {
  const { event: name, cursor } = request;
  const taken = Object.keys(request.arguments).find((key) => Object.hasOwn(grant.fixed, key));
  if (taken) throw new FinalError(argumentIsFixed(taken));
  const given = { ...request.arguments, ...grant.fixed };
  // `replay` bounds how far back a late poll reaches. One that is on time must miss nothing.
  const maxAgeMs = grant.replay === undefined ? undefined : Math.ceil(grant.replay + request.pauseMs + ON_TIME_MS);
  try {
    const type = await findType(client, name, options);
    const headers = Object.fromEntries(headersFor(type.inputSchema, given));
    const params = { name, arguments: given, cursor, maxEvents: MAX_EVENTS, maxAgeMs };
    const reply = await client.request({ method: "events/poll", params }, batch, { ...options, headers });
    const fits = checkerFor(type);
    const gaps = reply.truncated ? ["the server has skipped events"] : [];
    const occurrences = reply.events.flatMap(({ eventId, timestamp, data }): Occurrence[] => {
      const occurrence = { payload: data, event_id: eventId, occurred_at: timestamp };
      if (Buffer.byteLength(JSON.stringify(occurrence)) <= MAX_EVENT_BYTES)
        return [{ ...occurrence, schema_ok: fits(data) }];
      gaps.push(`${shorten(eventId, 100)} is over the limit of ${inMib(MAX_EVENT_BYTES)}`);
      return [];
    });
    const pace = { hasMore: reply.hasMore ?? false, nextPollMs: reply.nextPollMs ?? 0 };
    return { grant, occurrences, cursor: reply.cursor ?? null, gaps, ...pace };
  } catch (error) {
    listed.delete(client);
    if (!(error instanceof ProtocolError) || !REFUSALS.includes(error.code)) throw error;
    throw new FinalError(
      `it refused the subscription: ${error.message}${error.data ? ` ${asText(error.data as Json)}` : ""}`,
    );
  }
}
