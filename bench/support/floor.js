/** The floor: a hand-written Restate service, on the same server settings as Stepwell. */
import "../../dist/services/polyfill.js";
import { once } from "node:events";
import { createServer } from "node:http2";
import { setTimeout as sleep } from "node:timers/promises";
import * as restate from "@restatedev/restate-sdk";
import { pino } from "pino";
import { request } from "undici";
import { DataFolder } from "../../dist/src/embedded/data-folder.js";
import { EmbeddedRestate } from "../../dist/src/embedded/server.js";
import { RestateClient } from "../../dist/src/restate/client.js";

const [dataDir, remoteUrl, httpClient] = process.argv.slice(2);

async function increment(n) {
  const call = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify({ n }) };
  const reply = httpClient === "fetch" ? await fetch(remoteUrl, call) : (await request(remoteUrl, call)).body;
  return (await reply.json()).n;
}

const floor = restate.service({
  name: "Floor",
  handlers: {
    async chain(ctx, { calls }) {
      let n = 0;
      while (n < calls) n = await ctx.run(() => increment(n));
      return n;
    },
  },
  options: { journalRetention: 0 },
});

const embedded = new EmbeddedRestate(await DataFolder.open(dataDir), pino({ level: "warn" }));
void embedded.keepRunning();
const server = createServer(
  restate.createEndpointHandler({ services: [floor], identityKeys: [embedded.identityKey], logger() {} }),
);
await once(server.listen(0, "127.0.0.1"), "listening");

const client = new RestateClient({ ingress: embedded.ingress, admin: embedded.admin, prefix: "" });
const register = () => client.admin("POST", "/deployments", { uri: `http://127.0.0.1:${server.address().port}` });
while (!(await register().catch(() => false))) await sleep(50);
process.send(embedded.ingress.slice("unix:".length));
