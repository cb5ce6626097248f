/** What an agent card offers. */
import { a2aTermsOf } from "../../language/commands.ts";
import type { Principal } from "../../protocol/principals.ts";
import { COMMAND_KEY } from "../../protocol/tasks.ts";
import type { Deployment } from "../deployment.ts";
import { mayFire } from "../permissions.ts";
import { visibleWorkflows } from "../workflows.ts";

export type Skill = { id: string; name: string; description: string; tags: string[]; examples: string[] };

/** The workflows that a principal may start; without one, those that every principal may. */
export async function skillsOf(deployment: Deployment, principal?: Principal): Promise<Skill[]> {
  const reader: Principal = principal ?? { id: "", role: "agent", labels: {}, grants: [] };
  return (await visibleWorkflows(deployment, reader)).flatMap(({ definition }) => {
    const { name, description, starts, access } = definition;
    const open = starts.filter((start) => mayFire(reader, start) && (principal || !a2aTermsOf(start)?.roles));
    if (!open.length || (!principal && access)) return [];
    const commands = open.flatMap((start) => a2aTermsOf(start)?.command ?? []);
    const envelopes = commands.length ? commands.map((op) => ({ op })) : [{ op: "workflow.run", workflow: name }];
    const examples = envelopes.map((envelope) => JSON.stringify({ [COMMAND_KEY]: envelope }));
    return { id: name, name, description: description ?? `Runs the workflow ${name}`, tags: ["workflow"], examples };
  });
}
