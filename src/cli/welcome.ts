/** What `serve` prints once it is ready. Scripts take the first URL in it for the gateway's. */
import { join } from "node:path";
import type { Configuration } from "../config/load.ts";
import { TOKEN_FILE } from "../embedded/data-folder.ts";
import type { Definition, Graph } from "../language/definition.ts";
import { valueAt } from "../values/json.ts";
import type { Stack } from "./stack.ts";
import { shortPathOf, suggesting } from "./terminal/commands.ts";
import { asJson, counted, printable, styleFor } from "./terminal/text.ts";

const MAX_STARTS_SHOWN = 5;

const waits = ({ steps }: Graph): boolean =>
  steps.some(({ kind, bodies }) => kind.group === "wait" || [...bodies.values()].some(waits));

/** The words that start it with inputs that its schema takes: one of the schema's `examples`, or none. */
function startOf({ name, starts, inputs, graph }: Definition): string[][] {
  const examples = valueAt(inputs?.source, ["examples"]);
  const example = [...(Array.isArray(examples) ? examples : []), {}].find((given) => !inputs?.mismatch(given, ""));
  if (example === undefined || !starts.some(({ kind }) => kind.name === "manual")) return [];
  const json = asJson(example, 0);
  return [["start", name, ...(json === "{}" ? [] : ["--input", json]), ...(waits(graph) ? [] : ["--wait"])]];
}

/** `url` is where the gateway listens. */
export function welcome(
  { folder, operatorToken, deployment: { listeners, sessions } }: Stack,
  { workflows }: Configuration,
  url: string,
): string {
  const style = styleFor(process.stdout);
  const suggest = suggesting(folder ? { dataDir: folder.path } : { url });
  const starts = workflows.flatMap(({ definition }) => startOf(definition)).slice(0, MAX_STARTS_SHOWN);
  const commands = [["workflows"], ...starts, ...(starts.length ? [["approvals"], ["runs"]] : [])];
  const token =
    folder && operatorToken
      ? `The operator's token is in ${printable(shortPathOf(join(folder.path, TOKEN_FILE)))}, where the commands below find it.`
      : "The commands below need the token of one of the configuration's principals in STEPWELL_TOKEN.";
  const link = operatorToken && `${url}/#sign-in=${sessions.linkCodeOf(operatorToken)}`;
  return [
    `Stepwell is ready at ${style("bold", url)} with ${counted(workflows.length, "workflow")}. Ctrl-C stops it.`,
    link ? `To sign in to the console, open this within an hour: ${link}` : "Open that address for the console.",
    `The API is described at ${url}/openapi.json`,
    ...(listeners.webhooks ? [`Webhooks are received at ${listeners.webhooks}`] : []),
    token,
    "",
    "Try these in another terminal, from this folder:",
    ...commands.map((words) => `  ${suggest(...words)}`),
    "",
  ].join("\n");
}
