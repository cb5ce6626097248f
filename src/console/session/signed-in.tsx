import { useMutation, useQuery } from "@tanstack/react-query";
import { type ReactNode, useEffect, useState } from "react";
import { isSignedOut } from "../api/request.ts";
import { useSignal } from "../api/signal.ts";
import { Loaded } from "../components/states.tsx";
import { PrincipalContext, session, signIn, takeLinkCode } from "./session.ts";
import { SignIn } from "./sign-in.tsx";

/** Shows the sign-in form in place of its children. The address stays, so a deep link survives. */
export function SignedIn({ children }: { children: ReactNode }): ReactNode {
  const [mayHaveLink, setMayHaveLink] = useState(true);
  const { mutate, reset, isPending, error } = useMutation({ mutationFn: signIn });
  const isWaiting = mayHaveLink || isPending;
  const query = useQuery({ ...session, enabled: !isWaiting });
  const isOut = useSignal(isSignedOut);

  useEffect(() => {
    const follow = (): void => {
      const code = takeLinkCode();
      if (code) mutate(code);
      setMayHaveLink(false);
    };
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, [mutate]);

  // An old link does no harm to someone who has a session.
  useEffect(() => {
    if (!error || !query.data) return;
    isSignedOut.set(false);
    reset();
  }, [error, query.data, reset]);

  if (isWaiting) return null;
  if (isOut) return <SignIn isLinkStale={error !== null} />;
  return (
    <Loaded query={query}>{(principal) => <PrincipalContext value={principal}>{children}</PrincipalContext>}</Loaded>
  );
}
