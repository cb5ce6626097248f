/** What the console has read, and how it is kept fresh. A key begins with its section: runs, workflows or approvals. */
import { infiniteQueryOptions, QueryClient, queryOptions } from "@tanstack/react-query";
import { isLost, type RequestParts, request } from "./request.ts";

const PROBE_MS = 1500;

export const cache = new QueryClient({
  defaultOptions: {
    // A gateway on this machine is within reach even when the browser says that it is offline.
    queries: { networkMode: "always", retry: false, staleTime: 1000 },
    mutations: { networkMode: "always" },
  },
});

/** Reads again all that is shown from under this key. */
export const refresh = (...queryKey: string[]): Promise<void> => cache.invalidateQueries({ queryKey });

const keyOf = (route: string, query: RequestParts["query"]): unknown[] => [...route.slice(1).split("/"), { ...query }];

/** Options for `useQuery` that GET a route. */
export const reading = <Reply>(route: string, query?: RequestParts["query"]) =>
  queryOptions({
    queryKey: keyOf(route, query),
    queryFn: ({ signal }) => request<Reply>("GET", route, { query, signal }),
  });

/** Options for `useInfiniteQuery` that GET a listing. */
export const listing = <Page>(route: string, query?: RequestParts["query"]) =>
  infiniteQueryOptions({
    queryKey: [...keyOf(route, query), "pages"],
    queryFn: ({ signal, pageParam: cursor }) =>
      request<Page & { next: string | null }>("GET", route, { query: { ...query, cursor }, signal }),
    initialPageParam: "",
    getNextPageParam: ({ next }) => next,
  });

async function probe(): Promise<void> {
  const reply = await fetch("/readyz", { signal: AbortSignal.timeout(5000) }).catch(() => undefined);
  if (!reply?.ok) return void setTimeout(probe, PROBE_MS);
  isLost.set(false);
  await refresh();
}

isLost.subscribe(() => isLost.get() && setTimeout(probe, PROBE_MS));
