/** Finds what a CEL expression reads. */
import type { parse } from "@bufbuild/cel";
import type { Reading } from "./expression.ts";

type Node = ReturnType<typeof parse>["expr"];

/** Names of the language itself: its types and its namespaces. */
const BUILT_IN = "bool bytes double dyn google int list map null_type string strings type uint".split(" ");

/** For `a.b` and `a["b"]`. */
function selectionOf({ exprKind }: Node): { operand?: Node; key: string } | undefined {
  if (exprKind.case === "selectExpr") return { operand: exprKind.value.operand, key: exprKind.value.field };
  if (exprKind.case !== "callExpr" || exprKind.value.function !== "_[_]") return undefined;
  const [operand, index] = exprKind.value.args;
  const constant = index?.exprKind.case === "constExpr" ? index.exprKind.value.constantKind : undefined;
  return constant?.case === "stringValue" || constant?.case === "int64Value"
    ? { operand, key: String(constant.value) }
    : undefined;
}

/** `keys` are those that the nodes above this one go on to follow. */
export function readingsIn(node: Node | undefined, bound = BUILT_IN, keys: string[] = []): Reading[] {
  if (!node) return [];
  const { exprKind } = node;
  const selection = selectionOf(node);
  if (selection) {
    const readings = readingsIn(selection.operand, bound, [selection.key, ...keys]);
    const isTest = exprKind.case === "selectExpr" && exprKind.value.testOnly;
    return isTest ? readings.map((reading) => ({ ...reading, mayBeMissing: true })) : readings;
  }
  const within = (nodes: (Node | undefined)[], names = bound): Reading[] =>
    nodes.flatMap((child) => readingsIn(child, names));
  switch (exprKind.case) {
    case "identExpr":
      return bound.includes(exprKind.value.name) ? [] : [{ keys: [exprKind.value.name, ...keys] }];
    case "listExpr":
      return within(exprKind.value.elements);
    case "structExpr":
      return within(
        exprKind.value.entries.flatMap(({ keyKind, value }) =>
          keyKind.case === "mapKey" ? [keyKind.value, value] : [value],
        ),
      );
    case "callExpr":
      return within([exprKind.value.target, ...exprKind.value.args]);
    case "comprehensionExpr": {
      const { iterRange, iterVar, iterVar2, accuVar, loopStep } = exprKind.value;
      return [...within([iterRange]), ...within([loopStep], [...bound, iterVar, iterVar2, accuVar])];
    }
    default:
      return [];
  }
}
