import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { Agent, request } from "undici";
import { expect, onTestFinished, test } from "vitest";
import { openListener } from "../../src/cli/listening.ts";
import { configSchema } from "../../src/config/schema.ts";
import { folderWith, stepwell } from "../support/command.ts";
import { chain } from "../support/stepwell.ts";
import { hooked, virtualGateway } from "./virtual-gateway.ts";

test("an https listener takes webhooks under the certificate that webhooks.tls names", async () => {
  const directory = folderWith();
  const subject = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  const words = `req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 ${subject} -keyout key.pem -out cert.pem`;
  execFileSync("openssl", words.split(" "), { cwd: directory, stdio: "ignore" });
  const { deployment } = await virtualGateway([hooked()]);
  const open = (key) => {
    const config = configSchema.parse({ webhooks: { listen: "https://127.0.0.1:0", tls: { cert: "cert.pem", key } } });
    return openListener("webhooks", { deployment, configuration: { config, directory } }, pino({ enabled: false }));
  };
  await expect(open("missing.pem")).rejects.toThrow("webhooks.tls: cannot read");
  const listener = await open("key.pem");
  const dispatcher = new Agent({ connect: { ca: readFileSync(join(directory, "cert.pem")) } });
  onTestFinished(() => dispatcher.close().then(() => listener.close()));
  const reply = await request(`${deployment.listeners.webhooks}/in`, { method: "POST", dispatcher });
  expect(await reply.body.json()).toMatchObject({ status: "accepted" });
});

test("stepwell run takes callbacks too", async () => {
  const ask = { kind: "http", method: "POST", url: "{{ steps.paid.url }}", json: { paid: true }, allow_private: true };
  const flow = chain({ ask, paid: { kind: "webhook.wait" } }, "{{ steps.paid.output.body }}", { name: "flow" });
  const { stdout, stderr } = await stepwell(["run", "flow.json"], { cwd: folderWith({ "flow.json": flow }) });
  expect(stdout, stderr).toMatch(/"paid": ?true/);
});
