/** What a Restate holds for Stepwell, but for durable promises, as JSON; and the way back into an empty one. */
import "../../services/polyfill.ts";
import { once } from "node:events";
import { createServer } from "node:http2";
import { isDeepStrictEqual } from "node:util";
import * as sdk from "@restatedev/restate-sdk";
import { selectJournal } from "../../src/restate/journal.ts";
import { register } from "../../src/restate/registration.ts";
import { clientOf, sql } from "../support/restate.ts";
import { until } from "../support/stepwell.ts";

async function using(served, work) {
  const restate = clientOf(served);
  return work(restate).finally(() => restate.close());
}

export async function handlersOf(served): Promise<string[]> {
  const { services } = await using(served, (restate) => restate.admin("GET", "/services"));
  return services.flatMap(({ name, handlers }) => handlers.map((handler) => `${name}/${handler.name}`)).sort();
}

/** By `service/key`, and then by name. */
export async function objectsOf(served) {
  const objects = {};
  for (const row of await sql(served, "SELECT service_name, service_key, key, value_utf8 FROM state")) {
    const object = `${row.service_name}/${row.service_key}`;
    objects[object] = { ...objects[object], [row.key]: row.value_utf8 };
  }
  return objects;
}

/** The input of each invocation that has not ended. */
export const messagesOf = (served) =>
  using(served, async (restate) => {
    const waiting = await restate.query(
      `SELECT id, target_service_name AS service, target_service_key AS key, target_handler_name AS handler,
       scheduled_at, scheduled_start_at AS due FROM sys_invocation WHERE status != 'completed'`,
    );
    const messages = [];
    for (const { id, service, key, handler, due } of waiting) {
      const [input] = (await selectJournal(restate, id)).commands;
      const inMs = due ? Math.max(0, Date.parse(due) - Date.now()) : 0;
      messages.push({ service, key, handler, inMs, text: Buffer.from(input.payload).toString() });
    }
    return messages;
  });

export const restoreObjects = (served, objects) =>
  using(served, async (restate) => {
    for (const [object, state] of Object.entries(objects)) {
      const [, service, object_key] = /(\w+)\/(.*)/.exec(object);
      const new_state = Object.fromEntries(Object.entries(state).map(([key, text]) => [key, [...Buffer.from(text)]]));
      await restate.admin("POST", `/services/${service}/state`, { object_key, new_state });
    }
    await until("the state to be written", async () => {
      const now = await objectsOf(served);
      return Object.keys(objects).every((object) => isDeepStrictEqual(now[object], objects[object]));
    });
  });

/** Most are for private handlers. So each goes by way of a sender that is served here, and arrives as it was recorded. */
export async function restoreMessages(served, messages) {
  async function relay(ctx: sdk.Context) {
    for (const { service, key, handler: method, inMs: delay, text } of messages)
      ctx.genericSend({ service, key, method, delay, parameter: Buffer.from(text) });
    return true;
  }
  const services = [sdk.object({ name: "StepwellPostman", handlers: { relay } })];
  const endpoint = createServer(sdk.createEndpointHandler({ services, logger() {} }));
  await once(endpoint.listen(0, "127.0.0.1"), "listening");
  await using(served, async (restate) => {
    await register(restate, `http://127.0.0.1:${endpoint.address().port}`, false);
    await until("the sender", () => restate.call("Postman", "all", "relay", null).catch(() => false));
  });
  endpoint.close();
}
