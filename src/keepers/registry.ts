import { pool } from "./admission/pool.ts";
import { queue } from "./admission/queue.ts";
import { audit } from "./audit.ts";
import { budget } from "./budget.ts";
import { catalog } from "./catalog.ts";
import { conversation } from "./conversations/conversation.ts";
import { inbox } from "./conversations/inbox.ts";
import { task } from "./conversations/task.ts";
import type { Keeper } from "./keeper.ts";
import { limiter } from "./limiter.ts";
import { log } from "./log.ts";
import { grant } from "./mcp/grant.ts";
import { resource } from "./mcp/resource.ts";
import { subscriber } from "./mcp/subscriber.ts";
import { subscription } from "./mcp/subscription.ts";
import { watchlist } from "./mcp/watchlist.ts";
import { parking } from "./parking.ts";
import { breaker } from "./policies/breaker.ts";
import { cache } from "./policies/cache.ts";
import { roster } from "./roster.ts";
import { children } from "./runs/children.ts";
import { join } from "./runs/join.ts";
import { lookup } from "./runs/lookup.ts";
import { mailbox } from "./signals/mailbox.ts";
import { signal } from "./signals/signal.ts";
import { signalStart } from "./signals/starts.ts";
import { artifact } from "./state/artifact.ts";
import { memory } from "./state/memory.ts";
import { memoryIndex, memoryListing } from "./state/memory-index.ts";
import { streamReader } from "./streams/reader.ts";
import { stream } from "./streams/stream.ts";
import { subagents } from "./subagents.ts";
import { tools } from "./tools.ts";
import { event } from "./triggers/event.ts";
import { loop } from "./triggers/loop.ts";
import { once } from "./triggers/once.ts";
import { schedule } from "./triggers/schedule.ts";
import { wait } from "./wait.ts";
import { callbackPath } from "./webhooks/callback-path.ts";
import { intake } from "./webhooks/intake.ts";
import { slots } from "./webhooks/slots.ts";

export const KEEPERS: readonly Keeper[] = [
  log,
  audit,
  pool,
  queue,
  stream,
  streamReader,
  memory,
  memoryIndex,
  memoryListing,
  artifact,
  callbackPath,
  intake,
  slots,
  catalog,
  limiter,
  breaker,
  budget,
  cache,
  once,
  schedule,
  loop,
  event,
  watchlist,
  resource,
  subscriber,
  subscription,
  grant,
  roster,
  parking,
  signal,
  signalStart,
  mailbox,
  conversation,
  inbox,
  task,
  children,
  join,
  lookup,
  tools,
  subagents,
  wait,
];
