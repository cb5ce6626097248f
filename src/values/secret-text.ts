/** Text that names secrets. Only the names are ever stored; `outbound/secrets.ts` finds the values. */

export type SecretReference = { from: "secret" | "secret-file"; name: string };
export type SecretParts = (string | SecretReference)[];

/** Only a document's own text makes one of these, which is why no data can name a secret. */
export class SecretText {
  constructor(readonly parts: SecretParts) {}
}

/** Reads what stands between `{{` and `}}`. */
export function parseSecretReference(inner: string): SecretReference | undefined {
  const [, from, name] = /^(secret|secret-file):(.*)$/s.exec(inner.trim()) ?? [];
  if (from === undefined) return undefined;
  if (!name?.trim()) throw new Error(`{{${from}:}} names no secret`);
  return { from: from as SecretReference["from"], name: name.trim() };
}

export const formatSecretReference = ({ from, name }: SecretReference): string => `{{${from}:${name}}}`;
