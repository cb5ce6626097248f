/** The Restate server inside a `serve`: its tables and its process. */
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { RestateClient } from "../../src/restate/client.ts";
import { type Served, until } from "./stepwell.ts";

export function clientOf({ dataDir }: { dataDir: string }): RestateClient {
  const socket = (name) => `unix:${join(dataDir, "restate", "stepwell", `${name}.sock`)}`;
  return new RestateClient({ admin: socket("admin"), ingress: socket("ingress"), prefix: "Stepwell" });
}

export async function sql(served: { dataDir: string }, query: string) {
  const client = clientOf(served);
  return client.query<Record<string, string>>(query).finally(() => client.close());
}

/** The unfinished invocations of a run and of its gates. Restate fills `due` in only beside `scheduled_at`. */
export const invocationsOf = (served: { dataDir: string }, run: string) =>
  sql(
    served,
    `SELECT status, target_handler_name AS handler, scheduled_at, scheduled_start_at AS due FROM sys_invocation
     WHERE target_service_key LIKE '${run}%' AND status != 'completed' ORDER BY due`,
  );

/** Waits until nothing of the run is under way, and gives what is scheduled. */
export const atRest = (served: { dataDir: string }, run: string) =>
  until(`run ${run} to be at rest`, async () => {
    const invocations = await invocationsOf(served, run);
    return invocations.every(({ status }) => status === "scheduled") && invocations;
  });

/** The server is the only child of `serve`. */
export function killRestate({ child }: Served): void {
  process.kill(Number(execFileSync("pgrep", ["-P", String(child.pid)], { encoding: "utf8" })), "SIGKILL");
}
