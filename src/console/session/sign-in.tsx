import "./sign-in.css";
import { useMutation, useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import logo from "../app/logo.svg";
import { Button } from "../components/button.tsx";
import { Field } from "../components/field.tsx";
import { useTitle } from "../components/page.tsx";
import { Fault, Notice } from "../components/states.tsx";
import { CompanySignIn, offer } from "./company.tsx";
import { signIn } from "./session.ts";

export function SignIn({ isLinkStale }: { isLinkStale: boolean }): ReactNode {
  const [token, setToken] = useState("");
  const { mutate, isIdle, isPending, error } = useMutation({ mutationFn: signIn });
  const { data, isFetched } = useQuery(offer);
  const provider = data?.provider;
  useTitle("Sign in");
  if (!isFetched) return null;
  return (
    <main className="sign-in">
      <img src={logo} alt="" width={44} height={44} />
      <h1>Sign in to Stepwell</h1>
      <form
        className="card stack"
        onSubmit={(event) => {
          event.preventDefault();
          mutate(token);
        }}
      >
        {isLinkStale && isIdle && <Notice tone="waiting">That link no longer works. Use your token instead.</Notice>}
        {provider && (
          <>
            <CompanySignIn {...provider} />
            <p className="or faint small">or</p>
          </>
        )}
        <Field label="Token">
          {(control) => (
            <input
              {...control}
              className="input"
              type="password"
              autoComplete="current-password"
              // biome-ignore lint/a11y/noAutofocus: without a provider, it is all that the page has
              autoFocus={!provider}
              required
              value={token}
              onChange={(event) => setToken(event.target.value)}
            />
          )}
        </Field>
        <Fault error={error} />
        <Button type="submit" look={provider ? undefined : "primary"} busy={isPending}>
          Sign in
        </Button>
      </form>
      <p className="faint small" hidden={Boolean(provider)}>
        Whoever runs this server has a token for you. If that is you, <code>stepwell serve</code> says where it is.
      </p>
    </main>
  );
}
