/**
 * Recovers an invocation whose journal another build began, and this one cannot replay (Restate's RT0016).
 * Killing it would fail its caller, lose its place in its key's queue, and leave its writes half done. Instead:
 *
 * 1. The SDK reports the mismatch, and Restate tries again, as it does after any error.
 * 2. That attempt reads the journal and gives each of its commands as it stands, which the SDK takes for a replay.
 * 3. It journals a marker, takes back the former writes, and runs the handler from its beginning.
 * 4. What the handler does again is not repeated: it gets the former result (`former.ts`).
 *
 * A later replay meets the same mismatch, and comes the same way to the same marker.
 */
import * as restate from "@restatedev/restate-sdk";
import { LRUCache } from "lru-cache";
import type { RestateClient } from "../src/restate/client.ts";
import { bytesIn, type Command, type Journal, selectJournal } from "../src/restate/journal.ts";
import { VERSION } from "../src/values/package.ts";
import { type AnyContext, Former } from "./former.ts";
import { json } from "./serde.ts";

const JOURNAL_MISMATCH = 570;
const MARKER = "redo by ";
const { binary } = restate.serde;

/** The invocations that this process could not replay, each with the Restate that has its journal. */
const mismatched = new LRUCache<string, RestateClient>({ max: 100_000 });

/** For an entry that is of the right kind, so that the SDK sees nothing wrong with it. */
export const mismatch = (message: string): Error => new restate.RestateError(message, { errorCode: JOURNAL_MISMATCH });

/** True the first time that this invocation fails with a mismatch. */
export function notesMismatch(error: unknown, invocation: string, client: RestateClient): boolean {
  if (!(error instanceof restate.RestateError) || error.code !== JOURNAL_MISMATCH || mismatched.has(invocation))
    return false;
  mismatched.set(invocation, client);
  return true;
}

export const isMismatched = (ctx: restate.Context): boolean => mismatched.has(ctx.request().id);

function giveAgain(ctx: AnyContext, command: Command, { results }: Journal, former: Former): unknown {
  switch (command.type) {
    case "Input":
    case "Output":
      return;
    case "GetLazyState":
    case "GetEagerState":
      return ctx.get(command.key, binary);
    case "GetLazyStateKeys":
    case "GetEagerStateKeys":
      return ctx.stateKeys();
    case "SetState":
      return ctx.set(command.key, Buffer.from(command.value), binary);
    case "ClearState":
      return ctx.clear(command.key);
    case "ClearAllState":
      return ctx.clearAll();
    case "GetPromise":
      return ctx.promise(command.key, binary).get();
    case "PeekPromise":
      return ctx.promise(command.key, binary).peek();
    case "CompletePromise":
      return former.resolve(command.key, bytesIn(command.value));
    case "Sleep":
      return ctx.sleep(0, command.name);
    case "Call":
    case "OneWayCall": {
      const [{ name: service = "", key = undefined, handler: method = "" } = {}] = Object.values(
        command.request.invocation_target,
      );
      const { parameter, idempotency_key } = command.request;
      const letter = {
        service,
        key,
        method,
        parameter: Buffer.from(parameter),
        idempotencyKey: idempotency_key ?? undefined,
      };
      return command.type === "Call" ? former.call(letter) : former.send(letter);
    }
    case "SendSignal":
      return ctx.cancel(restate.InvocationIdParser.fromString(command.target_invocation_id));
    case "Run":
      return former.run(command.name, bytesIn(results.get(command.completion_id)));
    case "AttachInvocation":
      return ctx.attach(restate.InvocationIdParser.fromString(command.target.InvocationId), binary);
    case "CompleteAwakeable":
      return ctx.resolveAwakeable(command.id, bytesIn(command.result), binary);
    default:
      return command satisfies never;
  }
}

/** A key that was written unread keeps what was written: the handler did not depend on what it held. */
function takeBackWrites(ctx: AnyContext, { commands, results }: Journal): void {
  const originals = new Map<string, Buffer | undefined>();
  const written = new Set<string>();
  for (const command of commands) {
    if (command.type === "SetState" || command.type === "ClearState") written.add(command.key);
    if (command.type === "ClearAllState") for (const key of originals.keys()) written.add(key);
    if ((command.type === "GetLazyState" || command.type === "GetEagerState") && !written.has(command.key))
      originals.set(command.key, bytesIn("result" in command ? command.result : results.get(command.completion_id)));
  }
  for (const [key, value] of originals) {
    if (!written.has(key)) continue;
    if (value) ctx.set(key, value, binary);
    else ctx.clear(key);
  }
}

export async function redo<Context extends restate.Context, Output>(
  given: Context,
  handle: (ctx: Context) => Promise<Output>,
): Promise<Output> {
  const ctx = given as restate.Context as AnyContext;
  const { id } = ctx.request();
  const journal = await selectJournal(mismatched.get(id) as RestateClient, id);
  const marker = MARKER + VERSION;
  const latest = journal.commands.findLastIndex(({ type, name }) => type === "Run" && name.startsWith(MARKER));
  // So a release that cannot replay its own journal is stuck, and does not go round for ever.
  if (journal.commands[latest]?.name === marker) journal.commands.length = latest;

  const former = new Former(ctx);
  for (const command of journal.commands) giveAgain(ctx, command, journal, former);
  const last = journal.commands.at(-1);
  if (last?.type === "Output") return json.deserialize(bytesIn(last.result) ?? Buffer.of()) as Output;
  // Nothing here is awaited, or a cancellation would be thrown before the handler could catch it.
  void ctx.run(marker, () => null);
  takeBackWrites(ctx, journal);
  return handle(former.context() as restate.Context as Context);
}
