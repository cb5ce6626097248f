import { generateKeyPairSync } from "node:crypto";
import bs58 from "bs58";
import { expect, test } from "vitest";
import { identityKeyOf } from "../../src/embedded/identity.ts";

const pemOf = ({ publicKey }) => publicKey.export({ type: "spki", format: "pem" });
const pair = generateKeyPairSync("ed25519");
const spelt = `publickeyv1_${bs58.encode(pair.publicKey.export({ type: "spki", format: "der" }).subarray(-32))}`;

test("an identity key is the same in Restate's spelling and in PEM, with either line ending", () => {
  const forms = [spelt, pemOf(pair), pemOf(pair).replaceAll("\n", "\r\n")];
  expect(forms.map(identityKeyOf)).toEqual([spelt, spelt, spelt]);
});

test.each([
  ["a key of another curve", pemOf(generateKeyPairSync("x25519"))],
  ["a key that is cut short", spelt.slice(0, -4)],
  ["an empty file", ""],
])("%s is refused as an identity key", (_, text) => {
  expect(() => identityKeyOf(text)).toThrow("restate.identity_keys must be an Ed25519 public key");
});
