/** Who is signed in. The token is traded for a cookie that no script can read, and is kept nowhere. */
import { createContext, use } from "react";
import { cache, reading } from "../api/cache.ts";
import type { Principal } from "../api/records.ts";
import { ApiError, isSignedOut, request, statusOf } from "../api/request.ts";

export const session = reading<Principal>("/session");

export const PrincipalContext = createContext<Principal | undefined>(undefined);
export const usePrincipal = (): Principal => use(PrincipalContext) as Principal;
export const useIsOperator = (): boolean => usePrincipal().role === "operator";

/** Takes a token as it is pasted: with space around it, in quotes, or after the word Bearer. */
export async function signIn(pasted: string): Promise<void> {
  const token = pasted
    .trim()
    .replace(/^(["'])(.*)\1$/, "$2")
    .replace(/^Bearer\s+/i, "");
  if (!/^[!-~]+$/.test(token)) throw new ApiError(401, "a token has no spaces or special characters; copy it again");
  await request("POST", "/session", { headers: { authorization: `Bearer ${token}` } });
  const principal = await request<Principal>("GET", "/session").catch((error) => {
    throw statusOf(error) === 401 ? new ApiError(401, "this browser did not keep the cookie; allow cookies") : error;
  });
  cache.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== "session" });
  cache.setQueryData(session.queryKey, principal);
  isSignedOut.set(false);
}

export async function signOut(): Promise<void> {
  await request("DELETE", "/session");
  isSignedOut.set(true);
}

/** The code of the link that `serve` prints. It is taken out of the address, and so out of the history. */
export function takeLinkCode(): string | undefined {
  const code = /^#sign-in=(.+)/.exec(location.hash)?.[1];
  if (code) history.replaceState(null, "", location.pathname + location.search);
  return code;
}
