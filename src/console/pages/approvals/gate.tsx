/** An open gate, with the means to answer it. The inbox, a gate's own page and a run's page all show this. */
import "./gate.css";
import { useMutation } from "@tanstack/react-query";
import { Check, Clock, Send, X } from "lucide-react";
import { type ReactNode, useId, useState } from "react";
import { Link } from "wouter";
import { isObject, type Json } from "../../../values/json.ts";
import { type Answer, answerGate } from "../../api/approvals.ts";
import { refresh } from "../../api/cache.ts";
import type { GateRecord } from "../../api/records.ts";
import { path, statusOf } from "../../api/request.ts";
import { Button } from "../../components/button.tsx";
import { Fault, Notice } from "../../components/states.tsx";
import { Badge } from "../../components/status.tsx";
import { Time, useNow } from "../../components/time.tsx";
import { toast, toastFault } from "../../components/toasts.tsx";
import { LongText, Value } from "../../components/value.tsx";
import { initialValue } from "../../forms/schema.ts";
import { ValueEditor } from "../../forms/value-editor.tsx";
import { useIsOperator, usePrincipal } from "../../session/session.ts";
import { Votes, verbOf } from "./votes.tsx";

const MAX_COMMENT_LENGTH = 2000;
const MAX_LISTED_DETAILS = 40;
const SOON_MS = 3_600_000;

function useAnswering({ id, required, workflow }: GateRecord) {
  return useMutation({
    mutationFn: (answer: Answer) => answerGate(id, answer),
    onSuccess({ decided, votes }) {
      const vote = votes.at(-1);
      const standing = decided ? "" : ` It needs ${required - votes.length} more.`;
      if (vote) toast(`You ${verbOf(vote)} a request from ${workflow}.${standing}`);
    },
    // The gate has closed, so its card is about to go.
    onError: (error) => statusOf(error) === 409 && toastFault(error),
    onSettled: () => Promise.all([refresh("approvals"), refresh("runs")]),
  });
}

/** As a reader would want them, where they are simple enough. */
function Details({ details }: { details: Json }): ReactNode {
  const asProse = (value: Json): ReactNode =>
    typeof value === "object" && value ? <Value value={value} /> : <LongText text={String(value)} />;
  if (!isObject(details) || Object.keys(details).length > MAX_LISTED_DETAILS)
    return <div className="soft prose">{asProse(details)}</div>;
  return (
    <dl className="gate-details">
      {Object.entries(details).map(([name, value]) => (
        <div key={name}>
          <dt className="prose">{name}</dt>
          <dd className="prose">{asProse(value)}</dd>
        </div>
      ))}
    </dl>
  );
}

function Decision({ gate }: { gate: GateRecord }): ReactNode {
  const [comment, setComment] = useState("");
  const { id: me } = usePrincipal();
  const { mutate, isPending, variables, error } = useAnswering(gate);
  const hasApproved = gate.votes.some(({ by }) => by === me);
  const button = (decision: "approve" | "deny") => ({
    disabled: isPending || (hasApproved && decision === "approve"),
    busy: isPending && "decision" in variables && variables.decision === decision,
    onClick: () => mutate({ decision, comment: comment.trim() || undefined }, { onSuccess: () => setComment("") }),
  });
  return (
    <div className="gate-decision">
      <Fault error={error} />
      <textarea
        className="input"
        rows={1}
        aria-label="Comment"
        placeholder="Add a comment (optional)"
        maxLength={MAX_COMMENT_LENGTH}
        value={comment}
        onChange={({ target }) => setComment(target.value)}
      />
      <Button look="danger" icon={X} {...button("deny")}>
        Deny
      </Button>
      <Button look="primary" icon={Check} {...button("approve")}>
        Approve
      </Button>
    </div>
  );
}

function Reply({ gate }: { gate: GateRecord }): ReactNode {
  const schema = gate.schema ?? { type: "string" };
  const [answer, setAnswer] = useState(() => initialValue(schema, schema));
  const { mutate, isPending, error } = useAnswering(gate);
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        mutate({ answer: answer ?? null });
      }}
    >
      <ValueEditor label="Answer" schema={schema} value={answer} onChange={setAnswer} />
      <Fault error={error} />
      <Button type="submit" look="primary" className="gate-send" icon={Send} busy={isPending}>
        Send answer
      </Button>
    </form>
  );
}

const Deadline = ({ at }: { at: string }): ReactNode => (
  <Badge tone={Date.parse(at) - useNow() < SOON_MS ? "bad" : "plain"}>
    <Clock />
    <span>
      Closes <Time at={at} />
    </span>
  </Badge>
);

/** Someone who was only asked cannot open the run, so the link is for operators. */
export const GateOrigin = ({ gate: { run, workflow, step } }: { gate: GateRecord }): ReactNode => (
  <>
    {useIsOperator() ? (
      <Link className="link" href={path`/runs/${run}`}>
        {workflow}
      </Link>
    ) : (
      workflow
    )}
    {" · "}
    <code>{step}</code>
  </>
);

export function Gate({ gate, isInRun }: { gate: GateRecord; isInRun?: boolean }): ReactNode {
  const { id, kind, step, question, details, deadline, required, votes } = gate;
  const heading = useId();
  return (
    <article className="gate stack" aria-labelledby={heading}>
      <div className="row wrap">
        <p className="gate-origin faint small prose">
          {isInRun ? <code>{step}</code> : <GateOrigin gate={gate} />}
          {" · "}
          <Link href={path`/approvals/${id}`}>
            asked <Time at={gate.opened_at} />
          </Link>
        </p>
        {required > 1 && (
          <Badge tone="busy">
            {votes.length} of {required} approvals
          </Badge>
        )}
        {deadline && <Deadline at={deadline} />}
      </div>
      <h3 id={heading} className="prose">
        <LongText text={question} />
      </h3>
      {details !== null && <Details details={details} />}
      {votes.length > 0 && <Votes votes={votes} />}
      {!gate.may_answer && <Notice>This is for someone else to answer.</Notice>}
      {gate.may_answer && (kind === "approval" ? <Decision gate={gate} /> : <Reply gate={gate} />)}
    </article>
  );
}
