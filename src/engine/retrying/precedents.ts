/** A precedent is what became of one step instance, or of one body, in the runs before a retry. */
import type { Inheritance, Trace } from "../../protocol/retries.ts";
import type { HistoryEntry, StepView } from "../../protocol/runs.ts";
import type { Stored } from "../../protocol/stored.ts";
import { sha256 } from "../../values/text.ts";
import type { Data } from "../data.ts";
import type { RunState } from "../state.ts";

const SHELF_BYTES = 256 * 1024;

export type Outcome = Pick<StepView, "status" | "attempt" | "output" | "error" | "child"> &
  Pick<Trace, "shown" | "write" | "goto" | "asked">;

export interface Precedent extends Pick<Trace, "items"> {
  /** Such as `each[3]/get#2`. A body's ends in its slash, and `get?3` is the third time that a guard declined. */
  instance: string;
  /** The places in the history of its last entry and of its first. A retry goes over instances in that order. */
  order: number;
  enteredAt?: number;
  ranIn: number;
  keyedIn: number;
  /** Without it, the step runs again. */
  outcome?: Outcome;
  began?: true;
  /** A container that goes by its list as that is now. */
  rendersAgain?: true;
  /** How many of a fan-out's first elements are finished. */
  finished?: number;
  /** For a body that is finished: the steps that gave its result. */
  sinks?: string[];
}

/** A ticket or a scope's key, less its attempts and first passes. */
export const instanceOf = (ticket: string): string => ticket.replaceAll(/@\d+|#1(?!\d)/g, "");

export function shelve(precedents: Iterable<Precedent>): Pick<Inheritance, "shelves"> & { pages: [string, string][] } {
  const groups: { first: string; texts: string[]; length: number }[] = [];
  for (const precedent of [...precedents].sort((a, b) => (a.instance < b.instance ? -1 : 1))) {
    const text = JSON.stringify(precedent);
    const last = groups.at(-1);
    if (last && last.length < SHELF_BYTES) {
      last.texts.push(text);
      last.length += text.length;
    } else groups.push({ first: precedent.instance, texts: [text], length: text.length });
  }
  const shelves: Inheritance["shelves"] = [];
  const pages = groups.map(({ first, texts }): [string, string] => {
    const text = `[${texts}]`;
    const page = sha256(text).slice(0, 32);
    shelves.push([first, { page, size: Buffer.byteLength(text) }]);
    return [page, text];
  });
  return { shelves, pages };
}

const readShelf = (data: Data, page: Stored): Promise<Precedent[]> =>
  data.load(() => data.read(page) as unknown as Precedent[]);

const indexes = new WeakMap<Precedent[], Map<string, Precedent>>();

export async function lookUp(data: Data, { shelves }: Inheritance, instance: string): Promise<Precedent | undefined> {
  const page = shelves.findLast(([first]) => first <= instance)?.[1];
  if (!page) return undefined;
  const shelf = await readShelf(data, page);
  if (!indexes.has(shelf)) indexes.set(shelf, new Map(shelf.map((precedent) => [precedent.instance, precedent])));
  return indexes.get(shelf)?.get(instance);
}

/** All that an ended run did, and what it had inherited and never came to. They are in order, and the caller's own. */
export async function precedentsOf(
  run: RunState,
  history: AsyncIterable<HistoryEntry> | Iterable<HistoryEntry>,
  data: Data,
): Promise<{ precedents: Map<string, Precedent>; undone: string[] }> {
  const inherited = new Map<string, Precedent>();
  for (const [, page] of run.inheritance?.shelves ?? [])
    for (const precedent of await readShelf(data, page)) inherited.set(precedent.instance, precedent);
  const last = new Map(run.scopes[""]?.steps.map(({ id, pass, output }) => [instanceOf(`${id}#${pass}`), output]));

  const precedents = new Map<string, Precedent>();
  const undone: string[] = [];
  let isUnwinding = false;
  let order = 0;
  for await (const entry of history) {
    isUnwinding ||= entry.type === "compensating";
    if (entry.type !== "step" || !entry.trace) continue;
    const { status, attempt, error, child, output: listed } = entry.step;
    const { ticket, output: traced, shown, write, goto, asked, declined, ranIn = 0, keyedIn = 0 } = entry.trace;
    const instance = instanceOf(ticket) + (declined ? `?${declined}` : "");
    if (isUnwinding) {
      if (status === "done" && error === undefined && instance.endsWith("/compensate"))
        undone.push(instance.slice(0, instance.lastIndexOf("/")));
      continue;
    }
    // A step that never began has changed nothing of what it inherited.
    if (!attempt && !declined && (status === "cancelled" || inherited.has(instance))) continue;
    order++;
    const { items: earlier, enteredAt = order } = precedents.get(instance) ?? {};
    const items = entry.trace.items ?? earlier;
    const output = traced ?? listed ?? last.get(instance);
    const outcome = { status, attempt, output, shown, error, child, write, goto, asked };
    precedents.delete(instance);
    precedents.set(instance, {
      instance,
      order,
      enteredAt,
      ranIn,
      keyedIn,
      outcome,
      items,
      began: attempt ? true : undefined,
    });
  }
  for (const { enteredAt = 0, ...precedent } of [...inherited.values()].sort((a, b) => a.order - b.order))
    if (!precedents.has(precedent.instance))
      precedents.set(precedent.instance, {
        ...precedent,
        order: order + precedent.order,
        enteredAt: order + enteredAt,
      });
  return { precedents, undone };
}
