/** Opens the designer on a saved workflow, a copy of one, a build's draft, or an empty canvas. */
import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { useSearchParams } from "wouter";
import type { JsonObject } from "../../../values/json.ts";
import { reading } from "../../api/cache.ts";
import type { BuildRecord, KindListing, Palette, WorkflowText } from "../../api/records.ts";
import { ApiError, path, request } from "../../api/request.ts";
import { Loaded } from "../../components/states.tsx";
import { usePrincipal } from "../../session/session.ts";
import { Designer, type Origin } from "./designer.tsx";
import { Draft } from "./document/draft.ts";
import { putAfter } from "./document/values.ts";
import { ForOperators } from "./for-operators.tsx";

const EMPTY: Origin = { text: "steps:\n  start: {kind: manual}\n", selected: "start" };

type Source = Partial<Record<"name" | "copy" | "build" | "attempt", string>>;

/** A document that came through the API may have left its name to the address. */
function named(text: string, name: string, change = (document: JsonObject) => document): string {
  const draft = Draft.opened(text);
  const document = draft.value && change(putAfter(draft.value, null, "name", name));
  return document && JSON.stringify(document) !== JSON.stringify(draft.value) ? draft.with(document).text : text;
}

const textOf = (name: string): Promise<WorkflowText> => request("GET", path`/workflows/${name}/text`);

async function originOf({ name, copy, build, attempt }: Source): Promise<Origin> {
  if (name) {
    const { text, ...stored } = await textOf(name);
    return { text: named(text, name), stored: { name, ...stored } };
  }
  if (copy) {
    // Or its triggers would fire beside those of the original.
    const disarm = (document: JsonObject): JsonObject => putAfter(document, "name", "armed", false);
    return { text: named((await textOf(copy)).text, `${copy.slice(0, 59)}_copy`, disarm) };
  }
  if (!build) return EMPTY;
  const { attempts, text } = await request<BuildRecord>("GET", path`/builds/${build}`);
  const draft = attempt ? attempts.find(({ number }) => String(number) === attempt)?.text : text;
  if (!draft) throw new ApiError(404, "the build has no such draft");
  return { text: draft };
}

function Opened({ source }: { source: Source }): ReactNode {
  const { id } = usePrincipal();
  // Read once for each visit: the designer holds it from then on.
  const origin = useQuery({
    queryKey: ["origins", source],
    queryFn: () => originOf(source),
    gcTime: 0,
    enabled: ({ state }) => !state.data,
  });
  const listing = useQuery({ ...reading<KindListing>("/kinds"), staleTime: 600_000 });
  const palette = useQuery(reading<Palette>("/palette"));
  const storageKey = `draft ${JSON.stringify([id, source])}`;
  const data = origin.data &&
    listing.data &&
    palette.data && { ...origin.data, listing: listing.data, palette: palette.data };
  const { error, refetch } = [origin, listing, palette].find(({ error }) => error) ?? origin;
  return (
    <Loaded query={{ data, error, refetch }}>
      {(parts) => <Designer key={storageKey} {...parts} storageKey={storageKey} />}
    </Loaded>
  );
}

export default function DesignerPage({ params: { name } }: { params: { name?: string } }): ReactNode {
  const [parameters] = useSearchParams();
  const [copy, build, attempt] = ["copy", "build", "attempt"].map((key) => parameters.get(key) ?? undefined);
  return (
    <ForOperators>
      <Opened source={name ? { name } : { copy, build, attempt }} />
    </ForOperators>
  );
}
