/** The approval that one call of a tool waits at. */
import type { GateTerms } from "../../protocol/gates.ts";
import { type Action, definePart, done, fail } from "../kind.ts";
import type { GateNotify } from "../waits/gate-notify.ts";

type Request = { terms: GateTerms; notify?: GateNotify };

/** The step's `onPart` gets a failure for anything but an approval. */
export const askApproval = <Memo>(request: Request, memo: Memo): Extract<Action<Memo>, { type: "part" }> => ({
  type: "part",
  part: "askApproval",
  input: request,
  memo,
});

export const approving = definePart<Request, null>({
  begin: (request) => ({ type: "gate", ...request }),
  onVotes(votes) {
    const denial = votes.find(({ type }) => type === "deny");
    if (denial?.type !== "deny") return done(null);
    return fail(`the call was denied by ${denial.by}${denial.comment ? `: ${denial.comment}` : ""}`);
  },
});
