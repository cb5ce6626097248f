/** What a Restate holds for Stepwell, but for durable promises, as JSON; and the way back into an empty one. */
import { isDeepStrictEqual } from "node:util";
import { Client } from "undici";
import { selectJournal } from "../../src/restate/journal.ts";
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

/** Most of them are for private services, which this opens to the ingress of the test's own server. */
export const restoreMessages = (served, messages) =>
  using(served, async (restate) => {
    for (const service of new Set(messages.map(({ service }) => service)))
      await restate.admin("PATCH", `/services/${service}`, { public: true });
    const ingress = new Client("http://localhost", { socketPath: `${served.dataDir}/restate/stepwell/ingress.sock` });
    for (const { service, key, handler, inMs, text } of messages) {
      const path = `/${service}${key ? `/${encodeURIComponent(key)}` : ""}/${handler}/send?delay=${inMs}ms`;
      await until(`${path} to be taken`, async () => {
        const headers = { "content-type": "application/json" };
        const { statusCode, body } = await ingress.request({ method: "POST", path, headers, body: text });
        await body.dump();
        return statusCode === 202;
      });
    }
    await ingress.close();
  });
