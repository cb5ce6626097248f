/**
 * The steps that wait for a message on one name.
 * A timeout comes through here too, which puts it in one order with the messages.
 */
import { type Addressee, heardOf, type MessageWait } from "../../protocol/conversations.ts";
import { letter } from "../../protocol/letters.ts";
import { admits, type Principal } from "../../protocol/principals.ts";
import { defineObject } from "../keeper.ts";
import { addName, listNames, removeName } from "../names.ts";

function fits(pattern: string, text: string): boolean {
  const [first = "", ...pieces] = pattern.split("*");
  const last = pieces.pop();
  if (last === undefined) return text === first;
  let from = first.length;
  for (const piece of pieces) {
    const at = text.indexOf(piece, from);
    if (at < 0) return false;
    from = at + piece.length;
  }
  return text.startsWith(first) && text.slice(from).endsWith(last);
}

/** A principal's id may itself begin with its role, as in `agent:reviewer`. */
const isNamed = ({ role, id = "*", labels }: Addressee, sender: Principal): boolean =>
  admits({ roles: role && [role], labels }, sender) && (fits(id, sender.id) || fits(`${role}:${id}`, sender.id));

const counts = ({ from, owner }: MessageWait, sender: Principal | null): boolean =>
  from ? sender !== null && isNamed(from, sender) : !sender || sender.role === "operator" || sender.id === owner;

export const inbox = defineObject("Inbox", {
  async listen(ctx, wait) {
    const hasRoom = await addName(ctx, JSON.stringify(wait));
    return hasRoom ? null : { refusal: "too many steps wait for a message on this conversation" };
  },

  async leave(ctx, { wait, expired }) {
    const { run, ticket } = wait.waiter;
    await removeName(ctx, JSON.stringify(wait));
    if (expired) ctx.send(letter("Run", run, "event", { type: "expired", ticket }));
    return null;
  },

  async offer(ctx, { message, onlyRun, onlyOf, except }) {
    const names = (await listNames(ctx)).sort();
    if (!names.length) return null;
    // After an outage, a late message can be here before the run's own alarm.
    const now = await ctx.once(({ now }) => now);
    const [oldest] = names
      .map((name) => ({ name, ...(JSON.parse(name) as MessageWait) }))
      .filter((wait) => counts(wait, message.sender) && now <= (wait.deadlineAt ?? now))
      .filter(({ waiter, owner }) => waiter.run === (onlyRun ?? waiter.run) && owner === (onlyOf ?? owner))
      .filter(({ waiter }) => waiter.run !== except?.run || waiter.ticket !== except.ticket)
      .sort((a, b) => a.armedAt - b.armedAt);
    if (!oldest) return null;
    await removeName(ctx, oldest.name);
    const { run, ticket } = oldest.waiter;
    ctx.send(letter("Run", run, "event", { type: "heard", ticket, value: heardOf(message) }));
    return run;
  },
});
