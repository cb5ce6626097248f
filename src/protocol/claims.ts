/** How the configuration turns the claims of an OpenID Connect provider into a principal. */
import { z } from "zod";
import { labels, oneOrMany } from "../values/shapes.ts";
import { principalId, role } from "./principals.ts";

const claimName = z.string().min(1);

const rule = z.strictObject({
  when: labels,
  role: role.optional(),
  id: principalId.optional(),
  labels: labels.default({}),
  grants: oneOrMany(z.string()).default([]),
});

export const claimMapping = z.strictObject({
  id_claim: claimName.default("email"),
  label_claims: z.record(z.string(), claimName).default({}),
  rules: z.array(rule).refine((rules) => rules.some(({ role }) => role), "one rule at least must give a role"),
});
export type ClaimMapping = z.output<typeof claimMapping>;
