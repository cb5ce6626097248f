import type { DeploymentRecord, RunRecord } from "../../operations/records.ts";
import { UsageError } from "../exit.ts";
import { describePause } from "../terminal/records.ts";
import { printable } from "../terminal/text.ts";
import type { Remote } from "./remote.ts";

type Options = { deployment?: boolean; reason?: string; beforeStep?: string };

/** An empty `$RUN` in a script must not come to mean the whole deployment. */
function checkTarget(id: string | undefined, { deployment = false }: Options): void {
  if (deployment ? id !== undefined : !id) throw new UsageError("name one run, or give --deployment for all of them");
}

function describeDeployment({ suggest }: Remote, { status, by, reason, since }: DeploymentRecord): string {
  if (status === "running") return "The deployment is running.";
  const why = printable(`by ${by} at ${since}${reason ? `: ${reason}` : "."}`);
  return `The deployment was paused ${why}\nTo resume it: ${suggest("resume", "--deployment")}`;
}

const describeRun = (run: RunRecord): string =>
  [
    `Run ${run.id} of ${run.workflow} is ${run.status}.`,
    ...(run.pauses ?? []).map((pause) => `  Paused ${describePause(pause)}`),
    ...(run.breakpoint ? [`  It pauses before ${run.breakpoint}.`] : []),
  ]
    .map(printable)
    .join("\n");

const steering = (verb: "pause" | "resume") =>
  async function steer(remote: Remote, id: string | undefined, options: Options): Promise<void> {
    const { client, print } = remote;
    const { reason, beforeStep } = options;
    checkTarget(id, options);
    if (id) {
      const run = await client[verb](id, { reason, beforeStep });
      return print(run, () => describeRun(run));
    }
    const deployment = await client[`${verb}Deployment`](reason);
    print(deployment, () => describeDeployment(remote, deployment));
  };

export const pause = steering("pause");
export const resume = steering("resume");

export async function status(remote: Remote): Promise<void> {
  const deployment = await remote.client.deployment();
  remote.print(deployment, () => describeDeployment(remote, deployment));
}
