import { CelExpression } from "../../../expressions/cel.ts";
import type { Expression } from "../../../expressions/expression.ts";
import { condition } from "../../../expressions/fields.ts";
import { PathExpression } from "../../../expressions/path.ts";
import { letter } from "../../../protocol/letters.ts";
import { type StreamEvent, type StreamRefusal, type StreamWait, subjectPattern } from "../../../protocol/streams.ts";
import { positiveDuration } from "../../../values/duration.ts";
import { isObject, type Json } from "../../../values/json.ts";
import { name } from "../../../values/shapes.ts";
import { messageOf } from "../../../values/text.ts";
import { type Action, done, fail, type StepContext, timeOut } from "../../kind.ts";
import { onServerEvent } from "../../mcp/waits.ts";
import { checkDeclared } from "../../streams/declared.ts";
import { defineForm } from "../form.ts";

const MAX_SIEVE_LENGTH = 2048;
const INPUTS = new PathExpression("inputs");

/** `fault` is why `match` last failed. Others' events need not have the shape that it expects, so it is no failure. */
type Memo = { fault?: string };

/** The inputs never change, so the stream can judge by them. What else `match` reads, only the run can. */
async function sieveOf(match: Expression | undefined, { evaluate }: StepContext): Promise<StreamWait["sieve"]> {
  if (!(match instanceof CelExpression)) return undefined;
  const inputs = await evaluate(INPUTS);
  const words = new Set(match.source.match(/\w+/g));
  const named = Object.entries(isObject(inputs) ? inputs : {}).filter(([key]) => words.has(key));
  const sieve = { cel: match.source, inputs: Object.fromEntries(named) };
  return JSON.stringify(sieve).length <= MAX_SIEVE_LENGTH ? sieve : undefined;
}

export const onEvent = defineForm("event", {
  summary: "Waits for the next event on a stream that matches",
  output: ["id", "seq", "stream", "subject", "data", "correlation", "ts"],
  asks: true,
  fields: { stream: name, subject: subjectPattern.default("*"), timeout: positiveDuration.optional() },
  literals: { match: condition.optional() },
  variant: { field: "subscribe", kind: onServerEvent },
  localNames: () => ["event"],
  check: checkDeclared,
  async begin({ stream, subject: pattern, timeout, match }, context): Promise<Action<Memo>> {
    const { self: waiter, now } = context;
    const deadlineAt = timeout && now + timeout;
    const sieve = await sieveOf(match, context);
    return {
      type: "wait",
      memo: {},
      waitsFor: `${match ? "a matching" : "an"} event "${pattern}" on the stream ${stream}`,
      ask: letter("Stream", stream, "watch", { waiter, pattern, deadlineAt, sieve, takesAny: !match }),
      // The stream orders the timeout behind the events that came in time.
      expire: letter("Stream", stream, "forget", { waiter, expired: true }),
      leave: [letter("Stream", stream, "forget", { waiter, expired: false })],
    };
  },
  async onHeard(value: Json, memo: Memo, { holds }, { match }): Promise<Action<Memo>> {
    const heard = value as { event: StreamEvent } | StreamRefusal;
    if ("message" in heard) return fail(heard.message);
    try {
      return !match || (await holds(match, heard)) ? done(heard.event) : { type: "wait", memo };
    } catch (error) {
      return { type: "wait", memo: { fault: `match failed on event ${heard.event.seq}: ${messageOf(error)}` } };
    }
  },
  onTimeout: ({ fault }: Memo) => (fault ? timeOut(`timed out; ${fault}`) : undefined),
});
