/** Drives a run that is not durable through its calls, with no journal. All of it happens inside one `ctx.run`. */
import type { Run, Snapshot } from "../src/engine/run.ts";
import type { Command } from "../src/engine/state.ts";
import type { CallRequest } from "../src/protocol/calls.ts";
import type { Ambient } from "../src/protocol/catalog.ts";
import type { Caller, QuickOutcome } from "./caller.ts";

type Tried = { request: CallRequest; outcome: QuickOutcome };

export interface Burst {
  snapshot: Snapshot;
  /** What only the slice can carry out. */
  commands: Command[];
  /** The calls that an `Effect` must make or adopt. */
  unanswered: Tried[];
}

/** It starts no more calls after `forMs`, or once it has a command for the slice, and lets those in flight land. */
export async function burst(run: Run, caller: Caller, ambient: Ambient, forMs: number): Promise<Burst> {
  const until = Date.now() + forMs;
  const commands: Command[] = [];
  const flying = new Map<string, Promise<Tried>>();
  const unanswered = new Map<string, Tried>();

  function carryOut(command: Command): void {
    if (command.type === "call" && !run.isDurable) {
      const { request } = command;
      const trying = caller.tryQuick(request, true).then((outcome) => ({ request, outcome }));
      flying.set(request.ticket, trying);
      return;
    }
    commands.push(command);
    if (command.type !== "abort") return;
    caller.abort(run.state.id, command.ticket);
    if (!run.awaitsReportOf(command.ticket)) for (const calls of [flying, unanswered]) calls.delete(command.ticket);
  }

  async function work(): Promise<void> {
    for (let before = -1; before < flying.size; ) {
      before = flying.size;
      await run.work(commands.length || run.isDurable || Date.now() >= until ? 0 : 1);
      run.takeCommands().forEach(carryOut);
    }
  }

  for (await work(); flying.size; await work()) {
    const tried = await Promise.race(flying.values());
    const { request, outcome } = tried;
    const { ticket } = request;
    const moment = { now: outcome.at, ambient };
    flying.delete(ticket);
    if (outcome.type === "answered") await run.apply({ type: "result", ticket, result: outcome.result }, moment);
    else {
      unanswered.set(ticket, tried);
      await run.apply({ type: "continue" }, moment);
    }
  }
  return { snapshot: run.takeSnapshot(), commands, unanswered: [...unanswered.values()] };
}
