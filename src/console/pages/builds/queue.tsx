/** Generate with AI: the one field that starts a build, and the queue. */
import "./builds.css";
import { useInfiniteQuery, useMutation } from "@tanstack/react-query";
import { Sparkles } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link, useLocation } from "wouter";
import { listing } from "../../api/cache.ts";
import type { BuildRecord, BuildSummaryRecord } from "../../api/records.ts";
import { path, request } from "../../api/request.ts";
import { Button } from "../../components/button.tsx";
import { Field } from "../../components/field.tsx";
import { sentence } from "../../components/format.ts";
import { Page } from "../../components/page.tsx";
import { Fault, Loaded, Notice, ShowMore } from "../../components/states.tsx";
import { StatusBadge } from "../../components/status.tsx";
import { YamlText } from "../../components/yaml-text.tsx";
import { submitOnCommandEnter } from "../../forms/controls.tsx";
import { BUILDS } from "../designer/addresses.ts";
import { ForOperators } from "../designer/for-operators.tsx";
import { BuildFacts, isLive, POLL_MS } from "./parts.tsx";

const IDLE_POLL_MS = 10_000;

const EXAMPLE = `intelligence:
  endpoints: https://api.anthropic.com
  dialect: anthropic
  token: "{{secret:ANTHROPIC_API_KEY}}"
  model: the-provider's-name-for-it`;

function Order(): ReactNode {
  const [, navigate] = useLocation();
  const [description, setDescription] = useState<string>(history.state?.description ?? "");
  // Sending the same words again after a lost reply starts no second build.
  const [visit] = useState(() => crypto.getRandomValues(new Uint32Array(4)).join("-"));
  const [edits, setEdits] = useState(0);
  const starting = useMutation({
    mutationFn: () =>
      request<BuildRecord>("POST", "/builds", {
        body: { description },
        headers: { "idempotency-key": `${visit}-${edits}` },
      }),
    onSuccess: ({ id }) => navigate(BUILDS + path`/${id}`),
  });
  return (
    <form
      className="card card-body stack"
      onSubmit={(event) => {
        event.preventDefault();
        starting.mutate();
      }}
    >
      <Field label="What should the workflow do?">
        {(control) => (
          <textarea
            {...control}
            className="input tall"
            required
            placeholder="Take an order and an amount. Over 500, ask an operator to approve. Then post the refund to our billing API."
            value={description}
            onChange={({ target }) => {
              setDescription(target.value);
              setEdits(edits + 1);
            }}
            onKeyDown={submitOnCommandEnter}
          />
        )}
      </Field>
      <Fault error={starting.error} />
      <div className="row">
        <p className="field-hint grow">The result opens in the designer. Nothing is saved or armed until you do it.</p>
        <Button type="submit" look="primary" icon={Sparkles} busy={starting.isPending}>
          Generate
        </Button>
      </div>
    </form>
  );
}

const NoModel = ({ reason }: { reason: string }): ReactNode => (
  <div className="card card-body stack">
    <h2>Add a model first</h2>
    <Notice tone="waiting">{sentence(reason)}</Notice>
    <p className="soft">
      Name one in <code>stepwell.yaml</code>. For a server that speaks OpenAI's API, a local one too, leave out the
      dialect.
    </p>
    <YamlText text={EXAMPLE} />
  </div>
);

function Builds(): ReactNode {
  const query = useInfiniteQuery({
    ...listing<{ builds: BuildSummaryRecord[]; unavailable: string | null }>("/builds", { limit: 20 }),
    staleTime: 0,
    refetchInterval: ({ state }) =>
      state.data?.pages.some(({ builds }) => builds.some(isLive)) ? 2 * POLL_MS : IDLE_POLL_MS,
  });
  return (
    <Loaded query={query}>
      {({ pages }) => (
        <>
          {pages[0]?.unavailable ? <NoModel reason={pages[0].unavailable} /> : <Order />}
          <section className="card clipped" aria-label="Build queue">
            <h2 className="card-head">Build queue</h2>
            {!pages[0]?.builds.length && <p className="card-body faint">No builds yet.</p>}
            <ul>
              {pages
                .flatMap(({ builds }) => builds)
                .map((build) => (
                  <li key={build.id} className="build row">
                    <div className="grow">
                      <Link className="row-link clip" href={BUILDS + path`/${build.id}`}>
                        {build.description.slice(0, 200)}
                      </Link>
                      <p className="faint small clip">
                        <BuildFacts build={build} />
                      </p>
                    </div>
                    <StatusBadge status={build.status} />
                  </li>
                ))}
            </ul>
          </section>
          <ShowMore query={query} />
        </>
      )}
    </Loaded>
  );
}

export default function Queue(): ReactNode {
  return (
    <ForOperators>
      <Page
        title="Generate with AI"
        trail={[["Workflows", "/workflows"]]}
        about="A model drafts the workflow, and repairs it until it loads."
        width="narrow"
      >
        <Builds />
      </Page>
    </ForOperators>
  );
}
