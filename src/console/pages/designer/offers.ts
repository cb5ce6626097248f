/** What the palette lists, and the step that each entry begins. */
import type { JsonObject } from "../../../values/json.ts";
import type { KindListing, Offer, Palette } from "../../api/records.ts";
import type { Point } from "../../components/graph/layout.ts";
import { addStep, connect, interpose } from "./document/edits.ts";
import { pin, positionsOf } from "./document/positions.ts";
import { freeKey, mapAt } from "./document/values.ts";
import { type Editor, endsOf, kindOf } from "./editor.ts";

/** `hint` is for a section with nothing in it. */
export type Shelf = { title: string; offers: Offer[]; hint?: string };

const FIXED: Record<string, Record<string, string>> = {
  "Control Flow": {
    Branch: "branch",
    Parallel: "parallel",
    Loop: "iterate",
    "For Each": "foreach",
    Notify: "notify",
    End: "finish",
  },
  "Wait States": { Approval: "approval", Pause: "pause", Schedule: "schedule.wait", Webhook: "webhook.wait" },
  Starts: { "By hand": "manual", "On a schedule": "schedule", "On a webhook": "webhook" },
};

export function shelvesOf({ kinds }: KindListing, palette: Palette, search: string): Shelf[] {
  const summaryOf = (kind: string): string => kinds.find(({ name }) => name === kind)?.summary ?? "";
  const shelves: Shelf[] = [
    { title: "Agents", offers: palette.agents, hint: "Add intelligence to the configuration." },
    {
      title: "Capabilities",
      offers: palette.capabilities,
      hint: "Add connectors or MCP servers to the configuration.",
    },
    { title: "Workflows", offers: palette.workflows, hint: "Saved workflows appear here." },
    ...Object.entries(FIXED).map(([title, entries]) => ({
      title,
      offers: Object.entries(entries).map(([title, kind]) => ({ title, description: summaryOf(kind), step: { kind } })),
    })),
  ];
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return shelves;
  const others = kinds
    .filter(({ variant }) => !variant)
    .map(
      ({ name, form, summary }): Offer => ({
        title: form ? `${name} on ${form}` : name,
        description: summary,
        step: { kind: name, ...(form && { on: form }) },
      }),
    );
  const has = (text: string): boolean => words.every((word) => text.toLowerCase().includes(word));
  const found = (offers: Offer[]): Offer[] => [
    ...new Set([
      ...offers.filter(({ title }) => has(title)),
      ...offers.filter(({ title, description }) => has(`${title} ${description}`)),
    ]),
  ];
  return [{ title: "Kinds", offers: others }, ...shelves]
    .map(({ title, offers }) => ({ title, offers: found(offers) }))
    .filter(({ offers }) => offers.length);
}

/** A body has no start and no end. */
export const fits = ({ listing, scope }: Editor, { step }: Offer): boolean =>
  !scope.holder || (step.kind !== "finish" && kindOf(listing, step)?.group !== "start");

const EMPTY_BODY = { steps: {} };
const CONTENTS: Record<string, JsonObject> = {
  body: { body: EMPTY_BODY },
  branches: { branches: { first: EMPTY_BODY, second: EMPTY_BODY } },
};

/** Expressions name it, so it has no hyphen. */
const idOf = ({ title, step }: Offer): string =>
  String(step.action ?? title)
    .toLowerCase()
    .replace(/\W+/g, "_")
    .replace(/^[\d_]+/, "")
    .slice(0, 60) || "step";

/** Dropped, it stands where it fell. Else it follows the selected step, or goes into the selected link. */
export function take(editor: Editor, offer: Offer, at?: Point): void {
  const { document, scope, outline, selection, listing, edit, select } = editor;
  const kind = kindOf(listing, offer.step);
  const id = freeKey(mapAt(document, scope.path), idOf(offer));
  const step = { ...offer.step, ...CONTENTS[kind?.contains ?? ""] };
  const link = selection.links[0] === undefined ? undefined : endsOf(selection.links[0]);
  const leader = outline.steps.find(({ id }) => id === selection.steps[0]);
  const leads = leader && kindOf(listing, leader.written)?.name !== "finish";
  edit((document) => {
    if (at)
      return pin(addStep(document, scope, id, step), scope, new Map([...positionsOf(document, outline), [id, at]]));
    const added = addStep(document, scope, id, step, link?.from ?? leader?.id);
    if (kind?.group === "start") return added;
    if (link)
      return kind?.name === "finish"
        ? connect(added, scope, { from: link.from, to: id })
        : interpose(added, scope, link, id);
    return leads ? connect(added, scope, { from: leader.id, to: id }) : added;
  });
  select({ steps: [id] });
}
