/** What a provider says of someone becomes a principal, by the configuration's rules. */
import type { ClaimMapping } from "../../protocol/claims.ts";
import { type Principal, principalId } from "../../protocol/principals.ts";
import { type Json, type JsonObject, valueAt } from "../../values/json.ts";
import { Refusal } from "../refusal.ts";

/** A name may hold dots of its own, as a URL does, or be a path, such as `realm_access.roles`. */
const claimOf = (claims: JsonObject, name: string): Json | undefined =>
  valueAt(claims, [name]) ?? valueAt(claims, name.split("."));

const textOf = (value: Json | undefined): string | undefined =>
  value === undefined || typeof value === "object" ? undefined : String(value);

function holds(claims: JsonObject, name: string, wanted: string): boolean {
  const claim = claimOf(claims, name);
  const isScopes = typeof claim === "string" && (name === "scope" || name === "scp");
  return (isScopes ? claim.split(" ") : [claim].flat()).some((value) => textOf(value) === wanted);
}

/** At many providers anyone can enter any address. */
const isEmailUnverified = (claims: JsonObject): boolean =>
  "email_verified" in claims && !holds(claims, "email_verified", "true");

function idOf(claims: JsonObject, name: string): string {
  const { data: id } = principalId.safeParse(textOf(claimOf(claims, name)));
  if (id) return id;
  const isUnverified = name === "email" && isEmailUnverified(claims);
  const why = isUnverified ? "has not verified this email" : `gave no claim "${name}" of 1 to 200 characters`;
  throw new Refusal("forbidden", `the provider ${why}`);
}

/** `taken` are the ids of those who hold a configured token. Their runs and votes are theirs alone. */
export function principalOfClaims(given: JsonObject, mapping: ClaimMapping, taken: string[]): Principal {
  const claims = isEmailUnverified(given) ? { ...given, email: null } : given;
  const rules = mapping.rules.filter(({ when }) =>
    Object.entries(when).every(([name, wanted]) => holds(claims, name, wanted)),
  );
  const id = rules.find((rule) => rule.id)?.id ?? idOf(claims, mapping.id_claim);
  const role = rules.find((rule) => rule.role)?.role;
  if (!role) throw new Refusal("forbidden", `no rule of oidc.rules gives ${JSON.stringify(id)} a role`);
  if (taken.includes(id)) throw new Refusal("forbidden", `the id "${id}" belongs to a principal with a token`);
  const copied = Object.entries(mapping.label_claims).flatMap(([label, name]) => {
    const value = textOf(claimOf(claims, name));
    return value === undefined ? [] : [[label, value]];
  });
  return {
    id,
    role,
    labels: Object.assign(Object.fromEntries(copied), ...rules.map(({ labels }) => labels).reverse()),
    grants: [...new Set(rules.flatMap(({ grants }) => grants))],
  };
}
