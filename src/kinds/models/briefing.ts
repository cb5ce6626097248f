/** What an `agent` step, a `subagent` step and a subagent's template have in common. */
import { z } from "zod";
import { positiveDuration } from "../../values/duration.ts";
import type { JsonObject } from "../../values/json.ts";
import { type Finding, name, oneOrMany, refused, text } from "../../values/shapes.ts";
import type { Limits } from "../kind.ts";
import { checkServer } from "../mcp/declared.ts";
import { patterns } from "./toolbox.ts";

const seed = z.array(z.strictObject({ role: z.enum(["system", "user", "assistant"]), content: text }));

const template = refused("is not supported: Stepwell has no prompt templates; write the text as a system message");

const context = z
  .union([seed, z.strictObject({ seed: seed.default([]), template })])
  .transform((written) => (Array.isArray(written) ? written : written.seed));

const noProcess = refused("is a cap on a process, and an agent in Stepwell has none of its own");

const limits = z.strictObject({
  steps: z.int().min(1).optional(),
  tokens: z.int().min(1).optional(),
  deadline: positiveDuration.optional(),
  memory: noProcess,
  cpu: noProcess,
});

export const briefing = {
  context: context.optional(),
  tools: patterns.optional(),
  servers: oneOrMany(name).optional(),
  limits: limits.optional(),
  output_contract: text.optional(),
};

export const checkServers = ({ servers = [] }: JsonObject, known: Limits): Finding[] =>
  [servers].flat().flatMap((server) => checkServer(server, known, ["servers"]));
