import type { WorkflowRecord } from "../../operations/records.ts";
import { isObject, valueAt } from "../../values/json.ts";
import { shorten } from "../../values/text.ts";
import { printable, table } from "../terminal/text.ts";
import type { Remote } from "./remote.ts";

/** An optional one has a question mark. */
function inputNames({ input_schema: schema }: WorkflowRecord): string {
  const [properties, required] = [valueAt(schema, ["properties"]), [valueAt(schema, ["required"])].flat()];
  const described = isObject(properties) ? Object.keys(properties) : [];
  const names = [...new Set([...described, ...required.filter((name) => typeof name === "string")])];
  return shorten(names.map((name) => (required.includes(name) ? name : `${name}?`)).join(", "), 40);
}

export async function workflows({ client, print }: Remote): Promise<void> {
  const workflows = await client.workflows();
  const rows = workflows.map((workflow) => [
    workflow.name,
    workflow.starts.map(({ kind }) => kind).join(", ") + (workflow.armed ? "" : " (not armed)"),
    inputNames(workflow),
    shorten(workflow.description?.trim().split("\n", 1)[0] ?? "", 100),
  ]);
  print({ workflows }, () =>
    rows.length
      ? table([["NAME", "STARTS", "INPUTS", "DESCRIPTION"], ...rows.map((row) => row.map(printable))])
      : "No workflows.",
  );
}

export async function workflow({ client, print, style }: Remote, name: string): Promise<void> {
  const found = await client.workflow(name);
  const facts = [
    ["Workflow", `${found.name} (version ${found.hash.slice(0, 12)})`],
    ["About", found.description?.trim().split("\n", 1)[0]],
    ["Source", found.source],
    ["Armed", found.armed ? "yes" : "no"],
    ["Inputs", inputNames(found)],
  ].flatMap(([label = "", text]) => (text ? [[style("dim", label), printable(text)]] : []));
  const starts = found.starts.map(({ id, kind, next_at, url }) => [id, kind, next_at ?? url ?? ""].map(printable));
  print(found, () => `${table(facts)}\n\n${table([["START", "KIND", "NEXT OR URL"], ...starts])}`);
}

export async function arm({ client, print }: Remote, name: string): Promise<void> {
  const workflow = await client.arm(name);
  const firings = workflow.starts.flatMap(({ id, next_at }) => (next_at ? `${id} fires next at ${next_at}.` : []));
  print(workflow, () => printable([`Armed ${workflow.name}.`, ...firings].join(" ")));
}

export async function disarm({ client, print }: Remote, name: string): Promise<void> {
  const workflow = await client.disarm(name);
  print(workflow, () => `Disarmed ${printable(workflow.name)}. Its runs go on, and it can still be started by hand.`);
}
