import { spawnSync } from "node:child_process";
import { createPrivateKey, generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { chmodSync, existsSync, readFileSync, statSync } from "node:fs";
import { connect } from "node:http2";
import { dirname, join } from "node:path";
import { SignJWT } from "jose";
import { afterAll, expect, test } from "vitest";
import { readIfThere } from "../../src/embedded/data-folder.ts";
import { cleanUp, folderWith, launch, processesNaming, restateOf, stepwell } from "../support/command.ts";
import { Remote } from "../support/remote.ts";
import { chain, until } from "../support/stepwell.ts";

afterAll(cleanUp);

const cwd = folderWith({
  "stepwell.json": { workflows: [{ name: "gated", ...chain({ gate: { kind: "approval", question: "?" } }) }] },
});
// Too long for a socket, and awkward for a shell.
const dataDir = join(cwd, `it's a ${"long ".repeat(30)}path`);
const cli = (...args) => stepwell([...args, "--data-dir", dataDir], { cwd });

async function start() {
  const server = launch(["serve", "--port", "0", "--data-dir", dataDir], { cwd });
  const [url] = await server.prints(/http:\/\/127\.0\.0\.1:\d+/);
  return Object.assign(server, { url });
}

const remote = await Remote.start();
afterAll(() => remote.close());

let server = await start();
const token = readFileSync(join(dataDir, "operator-token"), "utf8").trim();
const id = (await cli("start", "gated")).stdout.trim();
const statusOfRun = async () => JSON.parse((await cli("show", id, "--json")).stdout || "{}").status;

/** The temporary folder whose link gives Restate a short path. Its watcher's command line names it too. */
const linkFolder = async () => dirname(dirname(/--base-dir (\S+)/.exec((await restateOf(server)).command)[1]));

test("the data folder and its secrets are private, and the token is not printed", () => {
  const modes = ["", "operator-token", "identity.pem"].map((name) => statSync(join(dataDir, name)).mode & 0o777);
  expect(modes).toEqual([0o700, 0o600, 0o600]);
  expect(server.stdout).toContain("operator-token");
  expect(server.stdout + server.stderr).not.toContain(token);
});

/** Opens each file or socket as the user with this id, and prints how that went. */
const PROBE = `
  const [uid, ...paths] = process.argv.slice(1);
  process.setgroups([]), process.setgid(+uid), process.setuid(+uid);
  const open = (path) => (path.endsWith(".sock") ? events.once(net.connect(path), "connect") : fs.promises.readFile(path));
  Promise.all(paths.map((path) => open(path).then(() => "open", ({ code }) => code)))
    .then((codes) => (console.log(codes.join(" ")), process.exit()));`;

test.runIf(process.getuid() === 0)("another local user can neither read the keys nor reach Restate", async () => {
  const link = await linkFolder();
  // So that only the data folder itself is in the way.
  for (const folder of [cwd, link]) chmodSync(folder, 0o755);
  const paths = [
    join(cwd, "stepwell.json"),
    ...["operator-token", "identity.pem"].map((name) => join(dataDir, name)),
    ...["ingress", "admin", "fabric"].map((name) => join(link, "data/restate/stepwell", `${name}.sock`)),
  ];
  const as = (uid) => spawnSync(process.execPath, ["-e", PROBE, uid, ...paths], { encoding: "utf8" }).stdout.trim();
  expect(as("0")).toBe("open open open open open open");
  expect(as("65534")).toBe("open EACCES EACCES EACCES EACCES EACCES");
});

/** Where a process listens on TCP, as the kernel writes it: `0100007F:1CF2` is 127.0.0.1:7410. */
function listenersOf(pid) {
  const held = spawnSync("ls", ["-l", `/proc/${pid}/fd`], { encoding: "utf8" }).stdout;
  return ["tcp", "tcp6"]
    .flatMap((table) => readIfThere(`/proc/${pid}/net/${table}`)?.split("\n") ?? [])
    .map((line) => line.trim().split(/\s+/))
    .filter((fields) => fields[3] === "0A" && held.includes(`socket:[${fields[9]}]`))
    .map((fields) => fields[1].split(":")[0]);
}

test.runIf(process.platform === "linux")("Restate has no TCP port, and serve has two, on loopback", async () => {
  expect(listenersOf((await restateOf(server)).pid)).toEqual([]);
  expect(listenersOf(server.child.pid)).toEqual(["0100007F", "0100007F"]);
});

test("the services answer only a request that the folder's key has signed", async () => {
  const session = connect(`http://127.0.0.1:${readIfThere(join(dataDir, "service-port"))}`);
  const signed = async (path, key) => ({
    "x-restate-signature-scheme": "v1",
    "x-restate-jwt-v1": await new SignJWT({ aud: path })
      .setProtectedHeader({ alg: "EdDSA", typ: "JWT" })
      .setIssuedAt()
      .setNotBefore("-1m")
      .setExpirationTime("1m")
      .sign(key),
  });
  const statusOf = async (path, headers = {}) => {
    const accept = "application/vnd.restate.endpointmanifest.v4+json";
    const [reply] = await once(session.request({ ":path": path, accept, ...headers }), "response");
    return reply[":status"];
  };
  const [own, other] = [
    createPrivateKey(readIfThere(join(dataDir, "identity.pem"))),
    generateKeyPairSync("ed25519").privateKey,
  ];
  expect(await statusOf("/discover", await signed("/discover", own))).toBe(200);
  for (const path of ["/discover", "/invoke/StepwellRun/start"]) {
    const attempts = [{}, { "x-restate-signature-scheme": "unsigned" }, await signed(path, other)];
    expect(await Promise.all(attempts.map((headers) => statusOf(path, headers)))).toEqual([401, 401, 401]);
  }
  session.destroy();
});

test("the folder's token goes to the folder's server, and to no other", async () => {
  expect((await cli("runs", "--url", server.url)).stdout).toContain(id);
  expect(await cli("runs", "--url", remote.url)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("set STEPWELL_TOKEN"),
  });
  expect(remote.calls).toEqual([]);
});

test("a second serve on the same data is refused, as is a run, and the first is unharmed", async () => {
  const [second, run] = await Promise.all([cli("serve", "--port", "0"), cli("run", "stepwell.json")]);
  expect(second).toMatchObject({ code: 2, stderr: expect.stringContaining("another stepwell process is using") });
  expect(run).toMatchObject({ code: 2, stderr: expect.stringContaining("belongs to stepwell serve") });
  expect(await statusOfRun()).toBe("suspended");
});

test("a port that is taken is exit 2", async () => {
  const { code, stderr } = await stepwell(["serve", "--port", new URL(remote.url).port], { cwd: folderWith() });
  expect([code, stderr]).toEqual([2, expect.stringContaining("the port is in use")]);
});

test("Restate is started again when it dies, and until then the answer is 503", async () => {
  const { pid } = await restateOf(server);
  process.kill(pid, "SIGKILL");
  const meanwhile = new Set();
  async function isBack() {
    const { ok, status, headers } = await fetch(`${server.url}/readyz`);
    if (!ok) meanwhile.add(`${status}, retry after ${headers.get("retry-after")}`);
    return ok && meanwhile.size > 0;
  }
  await Promise.all([server.prints(/starting it again/), until("the run to show again", isBack, 55_000)]);
  expect([...meanwhile]).toEqual(["503, retry after 1"]);
  expect(await statusOfRun()).toBe("suspended");
  expect((await restateOf(server)).pid).not.toBe(pid);
}, 120_000);

test("no child outlives SIGKILL, and the next start has the same token and runs", async () => {
  const link = await linkFolder();
  expect(processesNaming(link).length).toBeGreaterThan(0);
  await server.kill("SIGKILL");
  await until("nothing to be left", () => !processesNaming(link).length && !existsSync(link));
  server = await start();
  expect(readFileSync(join(dataDir, "operator-token"), "utf8").trim()).toBe(token);
  expect((await cli("approve", id)).code).toBe(0);
  expect((await cli("show", id, "--follow")).code).toBe(0);
}, 120_000);

test("SIGTERM is exit 0, and leaves no process and no address behind", async () => {
  const link = await linkFolder();
  expect((await server.kill("SIGTERM")).code).toBe(0);
  await until("nothing to be left", () => !processesNaming(link).length && !existsSync(link));
  expect((await cli("runs")).stderr).toContain("no server is running");
});

test("a Restate that cannot start ends serve with its reason", async () => {
  const env = { RESTATE_DEFAULT_NUM_PARTITIONS: "many" };
  const { code, stderr } = await stepwell(["serve", "--port", "0"], { cwd: folderWith(), env });
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/stepwell: the embedded Restate server cannot start: .*many/s),
  ]);
});
