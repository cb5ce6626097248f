/** The official A2A client, as one of the test principals. */
import { randomUUID } from "node:crypto";
import { SendMessageRequest, StreamResponse, Task } from "@a2a-js/sdk";
import { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } from "@a2a-js/sdk/client";
import { LegacyJsonRpcTransport } from "@a2a-js/sdk/compat/v0_3/client";
import { tokenOf } from "../support/stepwell.ts";

export const EXTENSION = "https://agentd.dev/a2a/ext/command";
const ACTIVATED = { serviceParameters: { "A2A-Extensions": EXTENSION } };

export const command = (op, args = {}, more = {}) => ({
  parts: [{ data: { agentd: { op, ...args } } }],
  extensions: [EXTENSION],
  ...more,
});
export const running = (workflow, inputs = {}, more = {}) => command("workflow.run", { workflow, inputs }, more);
export const saying = (text, more = {}) => ({ parts: [{ text }], ...more });
export const deciding = (taskId, decision, more = {}) => ({ parts: [{ data: { decision } }], taskId, ...more });

export const stateOf = (task) => task.status.state.replace("TASK_STATE_", "");
export const resultOf = (task) => task.artifacts?.[0].parts[0].data ?? task.artifacts?.[0].parts[0].text;

const fetchAs = (who) => (url, init) =>
  fetch(url, { ...init, headers: { ...init?.headers, authorization: `Bearer ${tokenOf(who)}` } });

const requestOf = (message, configuration) =>
  SendMessageRequest.fromJSON({ message: { messageId: randomUUID(), role: "ROLE_USER", ...message }, configuration });

/** It gives tasks and events as JSON, and a message as its data. */
function around(client) {
  return {
    client,
    async send(message, configuration = {}) {
      const reply = await client.sendMessage(requestOf(message, configuration), ACTIVATED);
      return "messageId" in reply ? reply.parts[0].content.value : Task.toJSON(reply);
    },
    async stream(message) {
      const events = [];
      for await (const event of client.sendMessageStream(requestOf(message, {}), ACTIVATED))
        events.push(StreamResponse.toJSON(event));
      return events;
    },
    get: async (id) => Task.toJSON(await client.getTask({ id })),
    cancel: async (id) => Task.toJSON(await client.cancelTask({ id })),
  };
}

export async function connect(url, who) {
  const fetchImpl = fetchAs(who);
  const factory = new ClientFactory({
    transports: [new JsonRpcTransportFactory({ fetchImpl })],
    cardResolver: new DefaultAgentCardResolver(),
  });
  return around(await factory.createFromUrl(url));
}

export const connectAsLegacy = (url, who) =>
  around(new LegacyJsonRpcTransport({ endpoint: `${url}/a2a`, fetchImpl: fetchAs(who) }));

/** The JSON-RPC error code that a call is refused with. */
export const codeOf = (call) =>
  call.then(
    (reply) => `not refused: ${JSON.stringify(reply)}`,
    (error) => error.envelopeCode ?? error.message,
  );
