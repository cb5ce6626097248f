import { CircleCheck, CircleX, MessageSquareText } from "lucide-react";
import type { ReactNode } from "react";
import type { VoteRecord } from "../../api/records.ts";
import { Time } from "../../components/time.tsx";

const LOOKS = {
  approve: { verb: "approved", tone: "good", Icon: CircleCheck },
  deny: { verb: "denied", tone: "bad", Icon: CircleX },
  answer: { verb: "answered", tone: "accent", Icon: MessageSquareText },
};

export const verbOf = ({ decision }: VoteRecord): string => LOOKS[decision].verb;

/** Who decided what. `step` names the gate, where the page does not. */
export const Votes = ({ votes }: { votes: (VoteRecord & { step?: string })[] }): ReactNode => (
  <ul className="stack small" aria-label="Votes">
    {votes.map(({ by, at, decision, comment, override, step }) => {
      const { verb, tone, Icon } = LOOKS[decision];
      return (
        <li key={`${step} ${by} ${at}`} className="vote" data-tone={tone}>
          <Icon className="toned" />
          <div className="prose">
            <strong>{by}</strong> {verb} {step && <code>{step} </code>}
            {override && "in someone else's place "}
            <span className="faint">
              <Time at={at} />
            </span>
            {comment && <p className="soft prose">{comment}</p>}
          </div>
        </li>
      );
    })}
  </ul>
);
