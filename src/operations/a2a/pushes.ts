/** Where a task's changes are pushed. Each principal has its own targets, which no other can read. */
import { isIP } from "node:net";
import { z } from "zod";
import { isPublicAddress } from "../../outbound/addresses.ts";
import type { Principal } from "../../protocol/principals.ts";
import { MAX_PUSH_TARGETS, type ProtocolVersion, type PushTarget } from "../../protocol/tasks.ts";
import { check } from "../../values/shapes.ts";
import type { Deployment } from "../deployment.ts";
import { Refusal } from "../refusal.ts";
import { findTask } from "./tasks.ts";

const headerText = z
  .string()
  .max(8192)
  .regex(/^[\x20-\x7e]*$/, { error: "it must be printable ASCII, since it goes into a header" });

const target = z.object({
  id: z.string().max(256).optional(),
  url: z
    .url({ protocol: /^https?$/, error: "it must be an http or https URL" })
    .max(4096)
    .refine((url) => !URL.parse(url)?.username, "it must hold no user or password; use authentication"),
  token: headerText.optional(),
  authentication: z.object({ scheme: headerText.min(1), credentials: headerText.optional() }).optional(),
});

export type NewPushTarget = z.output<typeof target>;

/** Refuses at once what the address guard is sure to refuse. The guard itself judges each connection. */
export function checkPushTarget({ a2a }: Deployment, written: unknown): NewPushTarget {
  const { value, findings } = check(target, written, "a push notification config");
  if (findings) throw new Refusal("unfit", findings.map(({ message }) => message).join("; "));
  const host = new URL(value.url).hostname.replace(/[[\]]/g, "");
  if (!a2a.push.allow_private && (isIP(host) ? !isPublicAddress(host) : host === "localhost")) {
    const advice = "pushes go there only if the configuration sets a2a.push.allow_private";
    throw new Refusal("unfit", `${host} is a private, loopback or link-local address; ${advice}`);
  }
  return value;
}

/** The target is told how the task stands now, and then of each change. One without an id takes the task's. */
export async function addPushTarget(
  deployment: Deployment,
  principal: Principal,
  task: string,
  given: NewPushTarget,
  version: ProtocolVersion,
): Promise<PushTarget> {
  await findTask(deployment, principal, task);
  const added = { ...given, id: given.id ?? task };
  const order = { ...added, owner: principal.id, version, setAt: Date.now() };
  if (!(await deployment.restate.call("Task", task, "addPush", order)))
    throw new Refusal("unfit", `the task is at the limit of ${MAX_PUSH_TARGETS} push notification configs`);
  return added;
}

export async function listPushTargets(
  deployment: Deployment,
  principal: Principal,
  task: string,
): Promise<PushTarget[]> {
  await findTask(deployment, principal, task);
  return (await deployment.restate.call("Task", task, "pushes", null)).filter(({ owner }) => owner === principal.id);
}

export async function removePushTarget(
  deployment: Deployment,
  principal: Principal,
  task: string,
  id: string,
): Promise<void> {
  await findTask(deployment, principal, task);
  await deployment.restate.call("Task", task, "removePush", { task, owner: principal.id, id });
}
