/** Restate signs its requests with an Ed25519 key, and the SDK takes the public half in a spelling of its own. */
import { createPublicKey } from "node:crypto";
import bs58 from "bs58";

const PREFIX = "publickeyv1_";
const KEY_BYTES = 32;

function bytesOf(text: string): Uint8Array | undefined {
  if (text.startsWith(PREFIX)) return bs58.decodeUnsafe(text.slice(PREFIX.length));
  try {
    const { crv, x = "" } = createPublicKey(text).export({ format: "jwk" });
    return crv === "Ed25519" ? Buffer.from(x, "base64url") : undefined;
  } catch {
    return undefined;
  }
}

/** From that spelling, or from PEM. */
export function identityKeyOf(text: string): string {
  const bytes = bytesOf(text);
  if (bytes?.length !== KEY_BYTES)
    throw new Error(`each of restate.identity_keys must be an Ed25519 public key, in PEM or as ${PREFIX}…`);
  return PREFIX + bs58.encode(bytes);
}
