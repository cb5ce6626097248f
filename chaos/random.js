import { createHash } from "node:crypto";

/** Choices that depend only on the seed and on `name`, so that timing cannot change who draws what. */
export function randomFor(seed, name) {
  let drawn = 0;
  const below = (limit) => createHash("sha256").update(`${seed} ${name} ${drawn++}`).digest().readUInt32BE() % limit;
  return { below, pick: (list) => list[below(list.length)] };
}
