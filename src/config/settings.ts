/** What the loader and the runs take from a configuration. */
import type { Policy } from "../language/report.ts";
import type { RunSettings } from "../protocol/runs.ts";
import { mcpPolicyOf } from "./mcp.ts";
import type { Config } from "./schema.ts";
import { webhookPolicyOf } from "./webhooks.ts";

export const policyOf = ({ vars, limits, streams, email, connectors, gateway, webhooks, ...rest }: Config): Policy => ({
  webhooks: webhookPolicyOf(gateway, webhooks),
  vars,
  streams: Object.keys(streams),
  fanOut: limits.workflow.fan_out,
  email: email !== undefined,
  connectors: Object.keys(connectors),
  actions: new Map(Object.entries(connectors)),
  peers: rest.a2a.peers.map(({ name }) => name),
  ...mcpPolicyOf(rest),
  intelligence: rest.intelligence,
  skills: Object.keys(rest.skills),
  subagents: rest.subagents,
});

export const runtimePolicyOf = (config: Config): Policy => ({
  ...policyOf(config),
  runtime: {
    secrets: config.agent.document_secrets,
    privateNetwork: config.agent.document_capabilities.includes("private_network"),
    opensRoutes: config.agent.document_capabilities.includes("interface"),
  },
});

export const runSettingsOf = ({ agent, limits, retention, store, intelligence }: Config): RunSettings => ({
  instance: agent.name,
  maxSteps: limits.run.steps,
  maxTokens: limits.run.tokens,
  deadlineMs: limits.run.deadline,
  stepTimeoutMs: limits.step_timeout,
  budget: intelligence.budget,
  inlineMaxBytes: limits.inline_max_bytes,
  fanOut: limits.workflow.fan_out,
  maxMessageDepth: limits.max_message_depth,
  maxRuns: limits.max_runs,
  retentionMs: retention.runs,
  ephemeral: store.durability.work === "ephemeral" || undefined,
});
