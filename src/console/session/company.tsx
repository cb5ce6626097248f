/** Signing in at the company's provider. The browser leaves the console, and comes back to the same address. */
import { queryOptions } from "@tanstack/react-query";
import { type ReactNode, useEffect, useState } from "react";
import { Button } from "../components/button.tsx";
import { Notice } from "../components/states.tsx";

type Provider = { name: string; url: string };

export const offer = queryOptions({
  queryKey: ["session", "provider"],
  queryFn: async (): Promise<{ provider?: Provider | null }> =>
    (await fetch("/console/oidc", { signal: AbortSignal.timeout(5000) })).json(),
});

const FAILURES = new Map([
  ["forbidden", "That account has no access to Stepwell. Ask whoever runs this server, or try another account."],
  ["unauthenticated", "The sign-in was cancelled or refused. The server’s log says why."],
  ["conflict", "The sign-in took too long, or began in another tab. Try again."],
  ["unavailable", "The sign-in provider cannot be reached. Try again in a moment."],
]);

export function CompanySignIn({ name, url }: Provider): ReactNode {
  const [failure] = useState(() => /^#sign-in-failed=(\w+)$/.exec(location.hash)?.[1] ?? "");
  const to = location.pathname + location.search;
  useEffect(() => {
    if (failure) history.replaceState(null, "", location.origin + to);
  }, [failure, to]);
  // Or the provider would send the same account straight back.
  const query = new URLSearchParams({ to, ...(failure === "forbidden" && { afresh: "true" }) });
  return (
    <>
      {FAILURES.has(failure) && <Notice tone="waiting">{FAILURES.get(failure)}</Notice>}
      <Button look="primary" autoFocus onClick={() => location.assign(`${url}?${query}`)}>
        Sign in with {name}
      </Button>
    </>
  );
}
