/** The panel of one step: an instance, or all the instances of a step in a body. */
import { ArrowLeft, CircleDot } from "lucide-react";
import type { ReactNode } from "react";
import { hasEnded } from "../../../protocol/runs.ts";
import type { StepRecord } from "../../api/records.ts";
import { Button, CopyButton } from "../../components/button.tsx";
import { formatCount } from "../../components/format.ts";
import type { OutlineStep } from "../../components/graph/outline.ts";
import { Facts } from "../../components/page.tsx";
import { Notice } from "../../components/states.tsx";
import { StatusBadge } from "../../components/status.tsx";
import { Elapsed, formatTime, Time } from "../../components/time.tsx";
import { toastFault } from "../../components/toasts.tsx";
import { Section, StepDefinition, StepPanel } from "../../components/workbench.tsx";
import { usePrincipal } from "../../session/session.ts";
import { Votes } from "../approvals/votes.tsx";
import { useOrder } from "./actions.tsx";
import { Data } from "./data.tsx";
import { siteOf } from "./history.ts";
import { Instances } from "./instances.tsx";
import { describe } from "./log.tsx";
import { RunLink } from "./overview.tsx";
import type { RunView } from "./view.ts";

const MAX_LISTED = 50;

type StepProps = RunView & { id: string };

function Attempted({ run, history, id, step, onSelect }: StepProps & { step: StepRecord }): ReactNode {
  const { kind, status, attempt, error, started_at, finished_at, tokens, child, url } = step;
  const instance = history.byId.get(id);
  const failures = instance?.failures.filter((one) => one.attempt < attempt) ?? [];
  const votes = history.votes.filter((vote) => vote.step === id).map(({ step: _, ...vote }) => vote);
  const notes = history.notes.filter((note) => "step" in note && note.step === id && note.type !== "gate.decided");
  const related = (name: string, words: string): ReactNode =>
    history.byId.has(`${id}.${name}`) && (
      <button type="button" className="link" onClick={() => onSelect(`${id}.${name}`)}>
        {words}
      </button>
    );
  const isCallback = url && kind !== "approval" && kind !== "human" && !finished_at && !hasEnded(run.status);
  const facts = {
    Kind: <code>{kind}</code>,
    Started: started_at && formatTime(started_at),
    Duration: started_at && <Elapsed from={started_at} to={finished_at} />,
    Attempts: attempt,
    Tokens: tokens && formatCount(tokens),
    "Child run": child && <RunLink id={child} />,
    Outcome: step.kept && run.retry_of && (
      <>
        kept from <RunLink id={run.retry_of} />
      </>
    ),
    Guard: related("when", "Show its answer"),
    Compensation: related("compensate", "Show how it was undone"),
  };
  return (
    <>
      <div className="section">
        {error && <Notice tone={status === "suspended" || status === "done" ? "waiting" : "bad"}>{error}</Notice>}
        <Facts of={facts} />
      </div>
      {isCallback && (
        <Section title="Callback URL" action={<CopyButton what="the URL" text={() => url} />}>
          <p className="value prose">{url}</p>
        </Section>
      )}
      {instance?.input && <Data title="Input" value={instance.input} />}
      {(step.output !== null || status === "done") && <Data title="Output" value={step.output} />}
      {votes.length > 0 && (
        <Section title="Decisions">
          <Votes votes={votes.slice(-MAX_LISTED)} />
        </Section>
      )}
      {failures.length > 0 && (
        <Section title="Earlier attempts">
          {failures.slice(-MAX_LISTED).map(({ attempt, at, error }) => (
            <p key={attempt} className="small prose">
              <span className="faint">
                Attempt {attempt}, <Time at={at} />:
              </span>{" "}
              {error}
            </p>
          ))}
        </Section>
      )}
      {notes.length > 0 && (
        <Section title="Events">
          {notes.slice(-MAX_LISTED).map((note) => (
            <p key={note.seq} className="soft small prose">
              {describe(note)}
            </p>
          ))}
        </Section>
      )}
    </>
  );
}

function Breakpoint({ run, id }: Pick<StepProps, "run" | "id">): ReactNode {
  const { mutate, isPending } = useOrder(run.id, "pause");
  if (usePrincipal().role === "agent" || hasEnded(run.status) || run.breakpoint === id) return null;
  return (
    <Button
      compact
      icon={CircleDot}
      busy={isPending}
      onClick={() => mutate({ before_step: id }, { onError: toastFault })}
    >
      Pause before this step
    </Button>
  );
}

const isInside = (id: string, owner: string): boolean => id.startsWith(owner) && /[.[{]/.test(id.charAt(owner.length));

export function StepDetail({ sites, ...props }: StepProps & { sites: Map<string, OutlineStep> }): ReactNode {
  const { run, history, id, onSelect } = props;
  const site = siteOf(id);
  const written = sites.get(site);
  const step = Object.hasOwn(run.steps, id) ? run.steps[id] : history.byId.get(id)?.latest;
  const all = step ? [] : [...history.byId.values()].filter((one) => one.site === id);
  const inner = written?.bodies.length && step ? [...history.byId.values()].filter((one) => isInside(one.id, id)) : [];
  return (
    <StepPanel
      id={id}
      kind={step?.kind ?? written?.kind ?? ""}
      badge={step && <StatusBadge status={step.status} />}
      onClose={() => onSelect(undefined)}
    >
      {site !== id && (
        <button type="button" className="panel-back row link small" onClick={() => onSelect(site)}>
          <ArrowLeft /> All instances
        </button>
      )}
      {step && <Attempted {...props} step={step} />}
      {all.length > 0 && <Instances title="Instances" instances={all} onSelect={onSelect} />}
      {inner.length > 0 && <Instances title="Body steps" instances={inner} onSelect={onSelect} />}
      {!step && !all.length && (
        <p className="section soft small">
          {written ? "The run has not come to this step." : "The run has no such step."}
        </p>
      )}
      {written && (
        <StepDefinition
          step={written}
          action={(!step || step.status === "pending") && <Breakpoint run={run} id={id} />}
        />
      )}
    </StepPanel>
  );
}
