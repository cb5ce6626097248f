/** A definition as a Mermaid flowchart. */
import { type Definition, everyStepOf, type Graph, type Step } from "./definition.ts";

const MAX_LABEL_LENGTH = 60;

/** A label is read as HTML and as Markdown, so all that could be markup is written as an entity. */
function escaped(text: string): string {
  const letters = [...text.replaceAll(/\s+/g, " ").trim()];
  const short = letters.length > MAX_LABEL_LENGTH ? [...letters.slice(0, MAX_LABEL_LENGTH - 1), "…"] : letters;
  return short
    .join("")
    .replaceAll(/[^\p{L}\p{N} _.,'?/=()…-]|(?<![a-z\d])_|_(?![a-z\d])/giu, (mark) => `#${mark.codePointAt(0)};`);
}

const label = (...lines: string[]): string => `"${lines.map(escaped).join("<br>")}"`;

function shapeOf({ kind }: Step): [open: string, close: string] {
  if (kind.group === "start" || kind.name === "finish") return ["([", "])"];
  if (kind.group === "wait") return ["[/", "/]"];
  return kind.group === "control" && kind.routes ? ["{{", "}}"] : ["[", "]"];
}

function linesOf({ id, kind, when, guard }: Step): string[] {
  const title = kind.form ? `${kind.name} on ${kind.form}` : kind.name;
  return [id, title, ...(when && !guard ? [`when ${when.source}`] : [])];
}

type Edge = { target: string; text: string; isChoice: boolean };

function edgesOf({ kind, literals, onError }: Step): Edge[] {
  const routes = (kind.routes?.(literals) ?? []).map(({ target, path: [field, key], choice = false }) => {
    const condition = Array.isArray(literals.cases) ? literals.cases[Number(key)]?.when.source : undefined;
    return { target, text: String(condition ?? key ?? field) || '""', isChoice: choice };
  });
  return typeof onError === "object"
    ? [...routes, { target: onError.goto, text: "on_error", isChoice: false }]
    : routes;
}

const indented = (lines: string[]): string[] => lines.map((line) => `  ${line}`);
const box = (id: string, title: string, lines: string[]): string[] => [
  `subgraph ${id} [${title}]`,
  ...indented(["direction TB", ...lines]),
  "end",
];

export function mermaidOf({ graph }: Definition): string {
  // A step's own id may be a word of Mermaid's, such as `end`.
  const ids = new Map(everyStepOf(graph).map((step, index) => [step, `s${index}`]));

  function drawStep(step: Step): string[] {
    const id = ids.get(step) ?? "";
    const [open, close] = shapeOf(step);
    const bodies = [...step.bodies].flatMap(([name, body], index) =>
      name ? box(`${id}b${index}`, label(name), drawGraph(body)) : drawGraph(body),
    );
    // Mermaid leaves room for one line above a box.
    const [name, ...rest] = linesOf(step);
    const own = bodies.length
      ? box(id, label(`${name} (${rest.join(", ")})`), bodies)
      : [`${id}${open}${label(...linesOf(step))}${close}`];
    const undo = step.compensation?.graph.steps.at(-1);
    return step.compensation && undo
      ? [...own, ...drawGraph(step.compensation.graph), `${id} -.- ${ids.get(undo)}`]
      : own;
  }

  function drawEdges(step: Step, { byId }: Graph): string[] {
    const entryOf = (id: string): Step | undefined => byId.get(id)?.guard ?? byId.get(id);
    const edges = edgesOf(step);
    const routed = edges.map(({ target }) => entryOf(target));
    const plain = step.followers.filter((follower) => !routed.includes(follower));
    return [
      ...plain.map((follower) => `--> ${ids.get(follower)}`),
      ...edges.map(
        ({ text, isChoice }, index) => `${isChoice ? "-->" : "-.->"}|${label(text)}| ${ids.get(routed[index] as Step)}`,
      ),
    ].map((arrow) => `${ids.get(step)} ${arrow}`);
  }

  const drawGraph = (graph: Graph): string[] => [
    ...graph.steps.flatMap(drawStep),
    ...graph.steps.flatMap((step) => drawEdges(step, graph)),
  ];

  return ["flowchart TB", ...indented(drawGraph(graph))].join("\n");
}
