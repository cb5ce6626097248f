import { z } from "zod";
import { labels, oneOrMany } from "../values/shapes.ts";

export const role = z.enum(["operator", "user", "agent"]);
export type Role = z.output<typeof role>;

export const principalId = z.string().min(1).max(200);

export interface Principal {
  id: string;
  role: Role;
  labels: Record<string, string>;
  grants: string[];
}

/** A grant is an op's name, or the start of several names and a `*`. */
export const isGranted = ({ grants }: Principal, op: string): boolean =>
  grants.some((grant) => (grant.endsWith("*") ? op.startsWith(grant.slice(0, -1)) : grant === op));

export const audience = z.strictObject({
  roles: oneOrMany(role).optional(),
  ids: oneOrMany(z.string()).optional(),
  labels: labels.optional(),
});
export type Audience = z.output<typeof audience>;

/** A principal must meet every condition that the audience states. */
export const admits = ({ roles, ids, labels = {} }: Audience, principal: Principal): boolean =>
  (roles?.includes(principal.role) ?? true) &&
  (ids?.includes(principal.id) ?? true) &&
  Object.entries(labels).every(([label, value]) => principal.labels[label] === value);
