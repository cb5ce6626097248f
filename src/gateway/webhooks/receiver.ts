/** Webhooks and callbacks. Their paths come and go with workflows and runs, so they are what no other route takes. */
import type { FastifyPluginAsync, FastifyReply, FastifyRequest } from "fastify";
import { isMissingSecret, Refusal } from "../../operations/refusal.ts";
import type { Arrival } from "../../operations/webhooks/requests.ts";
import { normalPath, receive } from "../../operations/webhooks/routes.ts";
import { discreet } from "../../telemetry/happenings.ts";
import { mapValues } from "../../values/json.ts";
import { messageOf, shorten } from "../../values/text.ts";
import { refuseMethod, refuseUnrouted } from "../problems.ts";
import { untilGone } from "../routing.ts";

function arrivalOf({ method, url, headers, body }: FastifyRequest): Arrival {
  const [path = ""] = url.split("?", 1);
  return {
    method,
    path: normalPath(path),
    search: url.slice(path.length),
    headers: Object.setPrototypeOf(mapValues(headers, String), null),
    bytes: (body as Buffer | undefined) ?? Buffer.alloc(0),
  };
}

async function answer(request: FastifyRequest, reply: FastifyReply): Promise<unknown> {
  const arrival = arrivalOf(request);
  const reception = await receive(request.server.deployment, arrival, () => untilGone(reply)).catch((error) => {
    if (!isMissingSecret(error)) throw error;
    request.log.error(
      `a request to ${shorten(discreet(arrival.path) ?? "", 100)} cannot be checked: ${messageOf(error)}`,
    );
    throw new Refusal("unavailable", "this webhook's secret is not set up; the gateway's log says which");
  });
  switch (reception.type) {
    case "received":
      return reply.code(202).send({ status: "accepted" });
    case "accepted":
      return reply.code(reception.status ?? 202).send(reception.body);
    case "settled":
      if (reception.warning) request.log.warn(reception.warning);
      return reply.code(200).send(reception.body);
    case "limited":
      reply.header("retry-after", Math.ceil(reception.retryAfterMs / 1000));
      throw new Refusal("full", "this webhook has had as many requests as its rate allows");
    case "other-method":
      refuseMethod(request, reply, reception.allowed);
      return reply;
    case "unrouted":
      refuseUnrouted(request, reply);
      return reply;
    default:
      reception satisfies never;
  }
}

export const webhookReceiver: FastifyPluginAsync = async (app) => {
  // A signature is over the bytes as they came.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", { parseAs: "buffer" }, async (_: unknown, bytes: Buffer) => bytes);
  app.setNotFoundHandler(answer);
};
