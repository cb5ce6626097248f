/** Brings a YAML document to a new value by changing only the nodes that differ, so the rest keep their comments and style. */
import {
  type Document,
  isCollection,
  isMap,
  isNode,
  isScalar,
  isSeq,
  type Node,
  Pair,
  visit,
  type YAMLMap,
  type YAMLSeq,
} from "yaml";
import { isObject, type Json, type JsonObject, valueAt } from "../../../../values/json.ts";

/** As JSON. A longer collection is written one entry to a line. */
const MAX_FLOW_LENGTH = 100;

const isSame = (a: Json | undefined, b: Json | undefined): boolean =>
  a === b || JSON.stringify(a) === JSON.stringify(b);
const isMerge = ({ key }: Pair): boolean => isScalar(key) && typeof key.value === "symbol";
const keyOf = ({ key }: Pair): string => String(isScalar(key) ? (key.value ?? "") : key);

/** A key is renamed if it is all that differs between the two lists of keys. */
function renaming(before: JsonObject, after: JsonObject): [from: string, to: string] | undefined {
  const [earlier, later] = [Object.keys(before), Object.keys(after)];
  const [from, ...others] = earlier.filter((key) => !Object.hasOwn(after, key));
  const to = later.find((key) => !Object.hasOwn(before, key));
  return from === undefined || to === undefined || others.length || earlier.length !== later.length
    ? undefined
    : [from, to];
}

export function reconcile(document: Document, before: Json, after: Json): void {
  /** Anchors whose value has changed or gone. Their aliases are written out, since an edit is to one place. */
  const spoiled = new Set<string | undefined>();
  const untouched = document.clone();

  function create(value: unknown): Node {
    const node = document.createNode(value, { aliasDuplicateObjects: false });
    visit(node, {
      Seq(_, list) {
        list.flow = list.items.every(isScalar) && JSON.stringify(list).length <= MAX_FLOW_LENGTH;
      },
    });
    return node;
  }

  function drop(node: unknown): void {
    if (isNode(node)) visit(node, { Value: (_, { anchor }) => void spoiled.add(anchor) });
  }

  function updateMap(map: YAMLMap, before: JsonObject, after: JsonObject): void {
    const own = new Map(map.items.filter((pair) => !isMerge(pair)).map((pair) => [keyOf(pair), pair]));
    // What a merge key brings in can be overridden, but not taken away.
    const unmerges = map.items.some(isMerge) && Object.keys(before).some((key) => !Object.hasOwn(after, key));
    const [from, to] = renaming(before, after) ?? [];
    map.items = map.items.filter((pair) => {
      const stays = isMerge(pair) ? !unmerges : keyOf(pair) === from || Object.hasOwn(after, keyOf(pair));
      if (!stays) drop(pair.value);
      return stays;
    });
    let previous: Pair | undefined;
    for (const [key, value] of Object.entries(after)) {
      const was = key === to ? (from as string) : key;
      let pair = own.get(was);
      if (pair) {
        if (key === to) pair.key = update(pair.key, was, key);
        pair.value = update(pair.value, valueAt(before, [was]), value);
      } else if (unmerges || !isSame(valueAt(before, [key]), value)) {
        pair = new Pair(create(key), create(value));
        map.items.splice(previous ? map.items.indexOf(previous) + 1 : 0, 0, pair);
      }
      previous = pair ?? previous;
    }
  }

  function updateList(list: YAMLSeq, before: Json[], after: Json[]): void {
    let at = 0;
    while (at < Math.min(before.length, after.length) && isSame(before[at], after[at])) at++;
    const kept = [...before];
    const surplus = Math.max(0, before.length - after.length);
    kept.splice(at, surplus);
    list.items.splice(at, surplus).forEach(drop);
    list.items = after.map((value, index) => update(list.items[index], kept[index], value));
  }

  function update(node: unknown, before: Json | undefined, after: Json): unknown {
    if (node !== undefined && isSame(before, after)) return node;
    if (isCollection(node)) spoiled.add(node.anchor);
    const wasEmpty = isCollection(node) && !node.items.length;
    if (isMap(node) && isObject(before) && isObject(after)) updateMap(node, before, after);
    else if (isSeq(node) && Array.isArray(before) && Array.isArray(after)) updateList(node, before, after);
    else return replace(node, after);
    const hasGrown = JSON.stringify(after).length > Math.max(MAX_FLOW_LENGTH, JSON.stringify(before).length + 20);
    if (node.flow && (hasGrown || (wasEmpty && isMap(node)))) {
      const commentBefore = [node.commentBefore, node.comment].filter(Boolean).join("\n");
      Object.assign(node, { flow: false, commentBefore, comment: null });
    }
    return node;
  }

  function replace(node: unknown, value: unknown): Node {
    const fresh = create(value);
    if (!isNode(node)) return fresh;
    drop(node);
    const isQuoted = isScalar(node) && node.type?.startsWith("QUOTE");
    if (isQuoted && isScalar(fresh) && typeof value === "string" && !value.includes("\n")) fresh.type = node.type;
    return Object.assign(fresh, {
      comment: node.comment,
      commentBefore: node.commentBefore,
      spaceBefore: node.spaceBefore,
    });
  }

  // An alias is known by where it stands in the text, which a clone keeps.
  function writeOutAliases(): void {
    const values = new Map<number | undefined, unknown>();
    visit(untouched, {
      Alias(_, alias) {
        if (spoiled.has(alias.source)) values.set(alias.range?.[0], alias.toJS(untouched));
      },
    });
    visit(document, {
      Alias: (_, alias) => (spoiled.has(alias.source) ? replace(alias, values.get(alias.range?.[0])) : undefined),
    });
  }

  document.contents = update(document.contents, before, after) as Node;
  spoiled.delete(undefined);
  if (spoiled.size) writeOutAliases();
}
