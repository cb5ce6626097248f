/** The server that the workflows call. It is never killed, so its list of calls is what really happened. */
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { HOST } from "./processes.js";
import { randomFor } from "./random.js";

/** By path: a call made in the slice, one made by an effect, and one that is now and then detached. */
const DELAYS_MS = {
  "/quick": ({ below }) => below(15),
  "/slow": ({ below }) => 150 + below(600),
  "/erratic": ({ below }) => (below(5) ? below(15) : 1200 + below(600)),
};

/** It answers `{n}` with `{n: n + 1}`, and emits `call` before it does. */
export async function startRemote(seed) {
  const remote = Object.assign(new EventEmitter(), { calls: [] });
  const server = createServer(async (request, response) => {
    const body = await json(request).catch(() => undefined);
    if (!body) return;
    const call = { ...body, key: request.headers["idempotency-key"], at: Date.now() };
    remote.calls.push(call);
    remote.emit("call", call);
    setTimeout(
      () => response.setHeader("content-type", "application/json").end(JSON.stringify({ n: (body.n ?? 0) + 1 })),
      DELAYS_MS[request.url](randomFor(seed, `${body.job} ${body.step}`)),
    );
  });
  server.keepAliveTimeout = 600_000;
  await once(server.listen(0, HOST), "listening");
  return Object.assign(remote, { url: `http://${HOST}:${server.address().port}` });
}
