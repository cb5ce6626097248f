/** The `a2a` starts that are armed, and what one makes of a message. */
import { Meter } from "../../expressions/expression.ts";
import type { A2aTerms } from "../../kinds/a2a/start.ts";
import { a2aTermsOf } from "../../language/commands.ts";
import type { Definition, Step } from "../../language/definition.ts";
import { checkArguments, prepareStart } from "../../language/starts.ts";
import { type PlainMessage, textOf, type Work, workIdOf } from "../../protocol/conversations.ts";
import type { Principal } from "../../protocol/principals.ts";
import { currentSpan } from "../../telemetry/current-span.ts";
import { asText, type Json } from "../../values/json.ts";
import { messageOf } from "../../values/text.ts";
import type { Deployment } from "../deployment.ts";

export type A2aStart = { definition: Definition; start: Step; terms: A2aTerms };
export type SentMessage = PlainMessage & { sender: Principal };

/** In the catalog's order, so the configuration goes before a runtime definition. */
export async function armedStarts(deployment: Deployment, fresh: boolean): Promise<A2aStart[]> {
  const armed = (await deployment.catalog({ fresh })).entries.filter(({ armed }) => armed);
  const definitions = await Promise.all(armed.map(({ hash }) => deployment.store.definition(hash)));
  return definitions.flatMap((definition) =>
    definition.starts.flatMap((start) => {
      const terms = a2aTermsOf(start);
      return terms ? { definition, start, terms } : [];
    }),
  );
}

export async function findA2aStart(
  deployment: Deployment,
  isWanted: (start: A2aStart) => boolean,
): Promise<A2aStart | undefined> {
  return (await armedStarts(deployment, false)).find(isWanted) ?? (await armedStarts(deployment, true)).find(isWanted);
}

/** Or why the message does not fit the start. */
export async function workFor(
  deployment: Deployment,
  { definition, start, terms }: A2aStart,
  message: SentMessage,
  args: Json,
): Promise<Work | { refusal: string }> {
  const { sender, parts, conversation } = message;
  const id = workIdOf(message);
  const payload = {
    ...{ command: terms.command ?? null, args, text: textOf(parts), parts },
    ...{ principal: sender.id, role: sender.role, conversation, task: id, message_id: message.id },
  };
  const { settings } = await deployment.catalog();
  const now = Date.now();
  try {
    if (!terms.into) {
      const prepared = await prepareStart(definition, { start, payload, instance: settings.instance, now });
      const origin = { principal: sender.id, actor: sender, conversation, parentSpan: currentSpan.getStore() };
      return { run: { id, hash: definition.hash, start: start.id, payload, ...prepared, ...origin, settings } };
    }
    checkArguments(start, payload);
    const names = { payload, env: { instance: settings.instance, ts: now } };
    const subject = asText(await terms.into.subject.evaluate({ names, now, meter: new Meter(), random: Math.random }));
    return { stream: terms.into.stream, event: { id, subject, data: payload, correlation: null } };
  } catch (error) {
    return { refusal: messageOf(error) };
  }
}
