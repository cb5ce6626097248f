import { z } from "zod";
import { getPalette, listKinds } from "../../operations/palette.ts";
import { failures, type Routes } from "../routing.ts";

const tags = ["workflows"];
const object = z.record(z.string(), z.unknown());
const names = z.array(z.string());

const kinds = z.object({
  kinds: z.array(
    z.object({
      name: z.string(),
      aliases: names,
      form: z.string().nullable().describe("For a form of wait: the `on` that chooses it"),
      variant: z.string().nullable().describe("The record is for steps that have this field"),
      group: z.string(),
      summary: z.string(),
      contains: z.enum(["body", "branches"]).nullable(),
      schema: object.describe("The JSON Schema of its own fields"),
      common: names.describe("The common fields that it takes"),
    }),
  ),
  common: object.describe("The JSON Schema of the common fields"),
  workflow: object.describe("The JSON Schema of a document's own keys"),
});

const offers = z.array(z.object({ title: z.string(), description: z.string(), step: object }));
const palette = z.object({
  agents: offers,
  capabilities: offers,
  workflows: offers,
  names: z.record(z.string(), names),
});

export const designingRoutes: Routes = async (app) => {
  app.get(
    "/kinds",
    { schema: { tags, summary: "List the kinds of step, with their fields", response: { 200: kinds, ...failures } } },
    async ({ principal }) => listKinds(principal),
  );
  app.get(
    "/palette",
    {
      schema: {
        tags,
        summary: "List the agents, capabilities and workflows that a step can call",
        response: { 200: palette, ...failures },
      },
    },
    ({ principal }) => getPalette(app.deployment, principal),
  );
};
