/** The waits on an MCP server. Each is `running` until its subscription is in place, and `suspended` from then on. */
import { z } from "zod";
import { condition } from "../../expressions/fields.ts";
import { isTemplated } from "../../expressions/placeholders.ts";
import { letter, replyTo } from "../../protocol/letters.ts";
import { argumentIsFixed, notGranted } from "../../protocol/mcp-calls.ts";
import { type EventName, keyOfWatch, type News, type ResourceName } from "../../protocol/watches.ts";
import { formatDuration, positiveDuration } from "../../values/duration.ts";
import { isObject, type JsonObject } from "../../values/json.ts";
import { type Finding, name } from "../../values/shapes.ts";
import { didYouMean, messageOf } from "../../values/text.ts";
import { type Action, done, fail, type Limits, type StepContext, timeOut, type Wait } from "../kind.ts";
import { defineForm } from "../waits/form.ts";
import { checkServer } from "./declared.ts";
import { uri } from "./resource.ts";
import { args } from "./tool.ts";

/** Each poll carries them. */
const MAX_ARGUMENTS_LENGTH = 65_536;

const timeout = positiveDuration.optional();

function listen<Memo>(
  watched: ResourceName | EventName,
  timeoutMs: number | undefined,
  { attemptId: name, self: waiter, now }: StepContext,
  memo: Memo,
): Wait<Memo> {
  const [service, key] = ["uri" in watched ? "Resource" : "Subscription", keyOfWatch(watched)] as const;
  const listener = { name, blank: replyTo(waiter), since: now, deadlineAt: timeoutMs && now + timeoutMs };
  return {
    type: "wait",
    memo,
    busy: true,
    tell: [{ service, key, handler: "listen", input: { ...watched, listener } }],
    expire: letter(service, key, "forget", { name, expired: waiter }),
    leave: [letter(service, key, "forget", { name })],
  };
}

export const onResource = defineForm("resource", {
  summary: "Waits for a resource of an MCP server to change",
  output: ["server", "uri", "content"],
  fields: { server: name, uri, timeout },
  check: ({ server }, limits) => checkServer(server, limits),
  begin: ({ server, uri, timeout }, context) => listen({ server, uri }, timeout, context, { server, uri }),
  onHeard(value, memo: ResourceName): Action<ResourceName> {
    const news = value as News;
    if (news.type === "change") return done({ ...memo, content: news.content });
    return news.type === "fault" ? fail(news.message) : { type: "wait", memo };
  },
});

/** `server` and `event` choose the grant, so they are known when the definition loads. */
function checkGrant({ subscribe }: JsonObject, limits: Limits): Finding[] {
  const at = (key: string, message: string): Finding => ({ path: ["subscribe", key], message });
  if (!isObject(subscribe)) return [{ path: ["subscribe"], message: "subscribe must be {server, event, arguments}" }];
  const templated = ["server", "event"].filter((key) => isTemplated(String(subscribe[key])));
  if (templated.length) return templated.map((key) => at(key, `${key} chooses the grant, so it cannot be templated`));
  const { server, event, arguments: given } = subscribe;
  const known = limits.mcpServers?.find(({ name }) => name === server);
  if (!known || typeof event !== "string") return checkServer(server, limits, ["subscribe", "server"]);
  const { event_grants: grants = [] } = known;
  const grant = grants.find(({ name }) => name === event);
  const names = grants.map(({ name }) => name);
  if (!grant) return [at("event", `it ${notGranted(known.name, event)}${didYouMean(event, names)}`)];
  const fixed = Object.keys(isObject(given) ? given : {}).filter((key) => Object.hasOwn(grant.fixed, key));
  return fixed.map((key) => at("arguments", argumentIsFixed(key)));
}

/** `fault` is why `match` last failed. */
type Memo = { fault?: string; lifetimeMs?: number };

export const onServerEvent = defineForm("event", {
  summary: "Waits for the next event of an MCP server that matches",
  output: "the event",
  fields: { subscribe: z.strictObject({ server: name, event: z.string().min(1), arguments: args }), timeout },
  literals: { match: condition.optional() },
  localNames: () => ["event"],
  check: checkGrant,
  begin: ({ subscribe, timeout }, context): Action<Memo> =>
    JSON.stringify(subscribe.arguments).length > MAX_ARGUMENTS_LENGTH
      ? fail(`subscribe.arguments is over the limit of ${MAX_ARGUMENTS_LENGTH} characters`)
      : listen(subscribe, timeout, context, {}),
  async onHeard(value, memo: Memo, { holds }, { match }): Promise<Action<Memo>> {
    const news = value as Exclude<News, { type: "change" }>;
    if (news.type === "fault") return fail(news.message);
    if (news.type === "watching")
      return { type: "wait", memo: { lifetimeMs: news.lifetimeMs }, wakeInMs: news.lifetimeMs };
    const { event } = news;
    try {
      return !match || (await holds(match, { event })) ? done(event) : { type: "wait", memo };
    } catch (error) {
      return { type: "wait", memo: { ...memo, fault: `match failed on event ${event.id}: ${messageOf(error)}` } };
    }
  },
  onWake: ({ lifetimeMs = 0 }: Memo) =>
    timeOut(`timed out after the grant's lifetime of ${formatDuration(lifetimeMs)}`),
  onTimeout: ({ fault }: Memo) => (fault ? timeOut(`timed out; ${fault}`) : undefined),
});
