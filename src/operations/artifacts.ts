import { ARTIFACT_ID } from "../protocol/artifacts.ts";
import type { Principal } from "../protocol/principals.ts";
import { asText } from "../values/json.ts";
import { shorten } from "../values/text.ts";
import type { Deployment } from "./deployment.ts";
import { maySeeRun } from "./permissions.ts";
import { Refusal } from "./refusal.ts";

export type Download = { name: string; mime: string; text: string };

async function made({ restate }: Deployment, principal: Principal, id: string): Promise<Download | undefined> {
  const about = await restate.call("Artifact", id, "describe", null);
  if (!about || !maySeeRun(principal, about)) return undefined;
  if (about.sensitive && principal.role === "agent")
    throw new Refusal("forbidden", "an agent is never given a sensitive artifact");
  const artifact = await restate.call("Artifact", id, "get", { principal: about.principal });
  return artifact ? { name: artifact.name, mime: artifact.mime, text: asText(artifact.content) } : undefined;
}

async function spilled(deployment: Deployment, principal: Principal, id: string): Promise<Download | undefined> {
  const [, runId, page] = /^(\w{1,64})\.([0-9a-f]{32})$/.exec(id) ?? [];
  const run = runId && (await deployment.restate.call("Run", runId, "summary", null));
  const text = run && page && maySeeRun(principal, run) && (await deployment.store.page(run.id, page));
  return text ? { name: `${id}.json`, mime: "application/json", text } : undefined;
}

/** What `artifact.create` made, or an output that a run's record shows as `{$artifact}`. */
export async function getArtifact(deployment: Deployment, principal: Principal, id: string): Promise<Download> {
  const download = await (ARTIFACT_ID.test(id) ? made : spilled)(deployment, principal, id);
  if (!download) throw new Refusal("missing", `there is no artifact "${shorten(id, 100)}"`);
  return download;
}
