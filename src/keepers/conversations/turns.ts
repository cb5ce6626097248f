/**
 * The last stop of a message that no step waits for and no start takes: the conversation's agent. Turns do not wait
 * for each other, since one may stand at an approval for days.
 */
import { type PlainMessage, type Receipt, type TurnOrigin, workIdOf } from "../../protocol/conversations.ts";
import { letter } from "../../protocol/letters.ts";
import { hasEnded, type RunView } from "../../protocol/runs.ts";
import { asText, type JsonObject } from "../../values/json.ts";
import { shorten } from "../../values/text.ts";
import type { Context } from "../keeper.ts";

const TURNS = "turns";
const MAX_TURNS = 20;
/** Of what is remembered of one message or one answer. */
const MAX_LENGTH = 8000;

/** `answer` is read from the run by a later turn, so it is there as soon as any client can have seen it. */
type Turn = { run: string; said: string; answer?: string };

/** A file's bytes would mean nothing to the model as text. */
const wordsOf = (parts: JsonObject[]): string =>
  parts
    .map(({ text, data, url, filename }) => asText(text ?? data ?? url ?? `(a file: ${filename ?? "no name"})`))
    .join("\n");

function answerOf({ status, output, error }: RunView): string {
  if (status !== "completed") return `(This ended as ${status}: ${error})`;
  return output && "value" in output ? asText(output.value) || "(No answer.)" : "(An answer too long to repeat.)";
}

async function recall(ctx: Context): Promise<Turn[]> {
  const turns = (await ctx.get<Turn[]>(TURNS)) ?? [];
  for (const turn of turns.filter(({ answer }) => answer === undefined)) {
    const run = await ctx.call("Run", turn.run, "view", null);
    if (run && hasEnded(run.status)) turn.answer = shorten(answerOf(run), MAX_LENGTH);
  }
  return turns;
}

/** `ctx` is the conversation's. A turn is a run, which its sender follows as a task. */
export async function takeTurn(ctx: Context, message: PlainMessage, origin?: TurnOrigin): Promise<Receipt> {
  const { settings, now } = await ctx.once(async ({ catalog, now }) => ({ settings: (await catalog()).settings, now }));
  if (!settings.turn) {
    const why = "no step waits for it, no a2a start takes it, and an agent needs agent.instruction and a model";
    return { type: "refused", reason: "missing", message: `nothing takes this message: ${why}` };
  }
  const { sender, conversation, parts } = message;
  const [id, said, turns] = [workIdOf(message), wordsOf(parts), await recall(ctx)];
  const earlier = turns.flatMap(({ said, answer = "(I am still working on this.)" }) => [
    { role: "user", content: said },
    { role: "assistant", content: answer },
  ]);
  const principal = sender?.id ?? null;
  const made = await ctx.call("Run", id, "start", {
    ...{ id, hash: settings.turn, start: "start", payload: { requested_by: principal }, key: null, settings },
    ...{ inputs: { message: said, earlier }, principal, actor: sender ?? undefined, conversation, ...origin },
  });
  if ("turnedAway" in made) return { type: "refused", reason: "full", message: made.message };
  const others = turns.filter(({ run }) => run !== id);
  ctx.set(TURNS, [...others, { run: id, said: shorten(said, MAX_LENGTH) }].slice(-MAX_TURNS));
  if (settings.retentionMs)
    ctx.send(letter("Conversation", ctx.key, "forgetTurn", { run: id }), now + settings.retentionMs);
  return { type: "started", run: id };
}

export async function forgetTurn(ctx: Context, { run }: { run: string }): Promise<null> {
  const left = ((await ctx.get<Turn[]>(TURNS)) ?? []).filter((turn) => turn.run !== run);
  if (left.length) ctx.set(TURNS, left);
  else ctx.clear(TURNS);
  return null;
}
