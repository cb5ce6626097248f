/** The keys of agentd that Stepwell has no use for. One that it is safe to pass over is a warning, any other an error. */
import type { Problem } from "../../language/report.ts";
import { isObject, type Json } from "../../values/json.ts";

export interface Verdict {
  /** Dotted, with `*` for each entry of a list or a map. */
  keys: string[];
  severity: Problem["severity"];
  /** It follows the key's name. */
  says: string;
  /** For a key that is agentd's only with some values. */
  when?: (value: Json) => boolean;
}

const under = (section: string, keys: string): string[] => keys.split(" ").map((key) => `${section}.${key}`);

const idle = (keys: string[], why: string): Verdict => ({ keys, severity: "warning", says: `has no effect: ${why}` });

const refused = (keys: string[], why: string): Verdict => ({
  keys,
  severity: "error",
  says: `is not supported: ${why}`,
});

/** Stepwell's own `skills` is a map of maps, in which a skill may have any of these names. */
const isNoSkill = (value: Json): boolean => !isObject(value);

const UNENFORCED = "Stepwell cannot enforce it, and does not run without it; remove it once you can do without";

export const VERDICTS: Verdict[] = [
  idle(
    [
      ...["config_version", "interface", "lifecycle", "observability", "identity", "memory.list_default_limit"],
      ...under("a2a", "cors events device_grant"),
      ...under("agent", "description max_parallel_turns preflight wake_on on_workflow_finished gate_channels"),
      ...under("intelligence", "swap_policy routes budget.lifetime_exhausted"),
      ...under("intelligence.roles", "preflight compaction goal"),
      "knowledge.auto_context",
    ],
    "it concerns only agentd's daemon",
  ),
  idle(
    under(
      "store",
      "kind prefix timeout on_error checkpoint max_value_bytes file mcp http durability.a2a durability.steps",
    ),
    "all state is kept in Restate",
  ),
  idle(under("store.retention", "tasks runs.keep_last"), "a run and its task are kept for retention.runs"),
  idle(["context", "intelligence.models.*.window"], "Stepwell has no prompt templates and compacts no transcript"),
  idle(
    [...under("agent", "approval ask_human_fallback ask_human_unowned"), "intelligence.roles.approve"],
    "a gate always opens, and only a person answers it",
  ),
  idle(["mcp.servers.*.tags"], "Stepwell does not check which kinds of tools one agent holds together"),
  { ...idle(under("skills", "reference_prefix max_loaded max_bytes"), "a step names its skills"), when: isNoSkill },

  refused(
    [
      ...["security.*", "tools.disabled", "tools.narrow", "memory.max_value_bytes", "limits.subagents"],
      ...["agent.tools", "agent.conversation_budget", "a2a.principals.*.quotas"],
    ],
    UNENFORCED,
  ),
  { ...refused(["a2a.push.enabled"], "push notifications cannot be turned off"), when: (value) => value !== true },
  refused(["a2a.tls.client_ca", "webhooks.tls.client_ca"], "Stepwell verifies no client certificate; use tokens"),
  refused(["services", "mcp.servers.*.service", "a2a.peers.*.service"], "give each server and peer its own endpoint"),
  refused(["tools.overrides"], "call the server's tool by its own name"),
  refused(["agent.prompt", "goal"], "write it as a workflow with an agent step"),
  { ...refused(["skills.dir", "skills.sources"], "list each skill as skills.<name>: {file}"), when: isNoSkill },
];
