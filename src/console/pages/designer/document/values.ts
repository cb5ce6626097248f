/** Changes to JSON that leave the original alone, and share with it all that they do not touch. */
import { isObject, type Json, type JsonObject, type Path, valueAt } from "../../../../values/json.ts";

/** Undefined removes. Maps that are missing on the way are made. */
export function put<Root extends Json | undefined>(root: Root, path: Path, value: Json | undefined): Root {
  const [key, ...rest] = path;
  if (key === undefined) return value as Root;
  if (value === undefined && valueAt(root, path) === undefined) return root;
  const child = put(valueAt(root, [key]), rest, value);
  if (Array.isArray(root) && typeof key === "number")
    return (child === undefined ? root.toSpliced(key, 1) : root.toSpliced(key, 1, child)) as Root;
  const entries = Object.entries({ ...mapAt(root), [key]: child });
  return Object.fromEntries(entries.filter(([, one]) => one !== undefined)) as Root;
}

export const mapAt = (root: Json | undefined, path: Path = []): JsonObject => {
  const value = valueAt(root, path);
  return isObject(value) ? value : {};
};

export const renameKey = (map: JsonObject, from: string, to: string): JsonObject =>
  Object.fromEntries(Object.entries(map).map(([key, value]) => [key === from ? to : key, value]));

/** A key that is new goes after `previous`, or last if that is not there. With null it goes first. */
export function putAfter(map: JsonObject, previous: string | null | undefined, key: string, value: Json): JsonObject {
  const entries = Object.entries(map);
  const at = previous === null ? 0 : entries.findIndex(([other]) => other === previous) + 1 || entries.length;
  return Object.hasOwn(map, key) ? put(map, [key], value) : Object.fromEntries(entries.toSpliced(at, 0, [key, value]));
}

export function freeKey(map: JsonObject, wanted: string): string {
  let key = wanted;
  for (let count = 2; Object.hasOwn(map, key); count++) key = `${wanted}_${count}`;
  return key;
}
