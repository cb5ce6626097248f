/** A restate-server that is no child of Stepwell, on loopback TCP ports, as one that a team already runs. */
import { type ChildProcess, spawn } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import bs58 from "bs58";
import { serverBinary } from "../../src/embedded/server.ts";
import { freePort } from "../support/stepwell.ts";

const SETTINGS = fileURLToPath(new URL("../../restate.toml", import.meta.url));

export async function ownRestate() {
  const folder = mkdtempSync(join(tmpdir(), "stepwell-restate-"));
  const [fabric, ingress, admin] = (await Promise.all([freePort(), freePort(), freePort()])).map(
    (port) => `127.0.0.1:${port}`,
  );
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  writeFileSync(join(folder, "identity.pem"), privateKey.export({ type: "pkcs8", format: "pem" }));
  const identity = `publickeyv1_${bs58.encode(Buffer.from(publicKey.export({ format: "jwk" }).x, "base64url"))}`;
  const env = {
    RESTATE_LISTEN_MODE: "tcp",
    RESTATE_BIND_ADDRESS: fabric,
    RESTATE_ADVERTISED_ADDRESS: `http://${fabric}`,
    RESTATE_INGRESS__BIND_ADDRESS: ingress,
    RESTATE_ADMIN__BIND_ADDRESS: admin,
    RESTATE_WORKER__INVOKER__REQUEST_IDENTITY_PRIVATE_KEY_PEM_FILE: join(folder, "identity.pem"),
  };
  let child: ChildProcess | undefined;

  async function kill() {
    if (child?.kill("SIGKILL")) await once(child, "exit");
  }

  return {
    /** The `restate` key of a configuration. */
    config: { url: `http://${ingress}`, admin_url: `http://${admin}`, identity_keys: identity },
    /** It does not wait for the server to be ready. Another `data` is an empty server at the same address. */
    start(data = "data") {
      child = spawn(serverBinary(), ["--config-file", SETTINGS, "--base-dir", join(folder, data)], {
        env,
        stdio: "ignore",
      });
    },
    kill,
    async dispose() {
      await kill();
      rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
    },
  };
}
