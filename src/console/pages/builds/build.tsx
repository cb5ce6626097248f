/** One build, with each attempt's draft and what was wrong with it. */
import "./builds.css";
import { useMutation, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { reading, refresh } from "../../api/cache.ts";
import type { AttemptRecord, BuildRecord } from "../../api/records.ts";
import { path, request } from "../../api/request.ts";
import { Button } from "../../components/button.tsx";
import { counted, sentence } from "../../components/format.ts";
import { Page } from "../../components/page.tsx";
import { Loaded, Notice } from "../../components/states.tsx";
import { type Status, StatusBadge, StatusIcon } from "../../components/status.tsx";
import { toastFault } from "../../components/toasts.tsx";
import { YamlText } from "../../components/yaml-text.tsx";
import { BUILDS, NEW_WORKFLOW } from "../designer/addresses.ts";
import { ForOperators } from "../designer/for-operators.tsx";
import { ProblemList } from "../designer/panels/problem-list.tsx";
import { BuildFacts, isLive, POLL_MS } from "./parts.tsx";

const LOOKS: Record<AttemptRecord["status"], [Status, string]> = {
  drafting: ["running", "The model is writing"],
  valid: ["done", "It loads"],
  invalid: ["failed", "It does not load"],
  stopped: ["cancelled", "No draft came"],
};

function Attempt({ build, attempt }: { build: BuildRecord; attempt: AttemptRecord }): ReactNode {
  const { number, status, text, errors, warnings, tokens } = attempt;
  const [look, words] = LOOKS[status];
  const problems = [...errors, ...warnings].map((one) => ({ ...one, message: `Line ${one.line}: ${one.message}` }));
  return (
    <section className="card attempt" aria-label={`Attempt ${number}`}>
      <div className="card-head">
        <StatusIcon status={look} />
        <h2>Attempt {number}</h2>
        <span className="faint small grow clip">
          {words}
          {tokens > 0 && ` · ${counted(tokens, "token")}`}
        </span>
        {status === "invalid" && (
          <Link className="link small" href={NEW_WORKFLOW + path`?build=${build.id}&attempt=${String(number)}`}>
            Mend by hand
          </Link>
        )}
      </div>
      {text !== null && (
        <div className="card-body stack">
          {problems.length > 0 && <ProblemList problems={problems} />}
          <details open={status === "valid"}>
            <summary className="soft small">Draft</summary>
            <YamlText text={text} />
          </details>
        </div>
      )}
    </section>
  );
}

function Build({ build }: { build: BuildRecord }): ReactNode {
  const { id, status, description, error, attempts, text } = build;
  const cancelling = useMutation({
    mutationFn: () => request("POST", path`/runs/${id}/cancel`),
    onSuccess: () => refresh("builds"),
    onError: toastFault,
  });
  const actions = isLive(build) ? (
    <Button look="danger" busy={cancelling.isPending} onClick={() => cancelling.mutate()}>
      Cancel
    </Button>
  ) : (
    <>
      <Link className="button" href={BUILDS} state={{ description }}>
        Reword and try again
      </Link>
      {text && (
        <Link className="button primary" href={NEW_WORKFLOW + path`?build=${id}`}>
          Open in the designer
        </Link>
      )}
    </>
  );
  return (
    <Page
      title="Build"
      trail={[
        ["Workflows", "/workflows"],
        ["Generate with AI", BUILDS],
      ]}
      badges={<StatusBadge status={status} />}
      about={<BuildFacts build={build} />}
      actions={actions}
      width="narrow"
    >
      <p className="card card-body prose build-description">{description}</p>
      {error && status !== "cancelled" && <Notice tone="bad">{sentence(error)}</Notice>}
      {attempts.map((attempt) => (
        <Attempt key={attempt.number} {...{ build, attempt }} />
      ))}
    </Page>
  );
}

function Followed({ id }: { id: string }): ReactNode {
  const query = useQuery({
    ...reading<BuildRecord>(path`/builds/${id}`),
    refetchInterval: ({ state: { data } }) => data !== undefined && isLive(data) && POLL_MS,
  });
  return <Loaded query={query}>{(build) => <Build build={build} />}</Loaded>;
}

export default function BuildPage({ params: { id } }: { params: { id: string } }): ReactNode {
  return (
    <ForOperators>
      <Followed id={id} />
    </ForOperators>
  );
}
