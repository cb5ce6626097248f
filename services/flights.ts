/** What a slice waits for: its quick calls, and its questions to keepers. This is the one place where it races. */
import * as restate from "@restatedev/restate-sdk";
import type { CallRequest } from "../src/protocol/calls.ts";
import type { Json } from "../src/values/json.ts";
import type { QuickOutcome } from "./caller.ts";
import { Former } from "./former.ts";
import type { Gathered, Gatherer } from "./gathering.ts";
import { mismatch } from "./redo.ts";

const CALLS = "calls";

type Ending = { at: number } & ({ request: CallRequest; outcome: QuickOutcome } | { reply: Json });
export type Landing = { ticket: string } & Ending;

/** A question has no request. */
type Flight = { ticket: string; request?: CallRequest; ending?: Ending };

/** One journal entry that the slice waits for. */
interface Entry {
  flights: Flight[];
  promise: restate.RestatePromise<unknown>;
  land(value: unknown): Flight[];
  /** The promise as it runs in a race. Most entries are awaited alone, which costs the SDK less. */
  racer?: restate.RestatePromise<[Entry, unknown]>;
}

/** Neither a call nor a question fails but by a fault of Restate's, which the slice passes on. */
function racerOf(entry: Entry): restate.RestatePromise<[Entry, unknown]> {
  entry.racer ??= entry.promise.map((value, failure): [Entry, unknown] => {
    if (failure) throw failure;
    return [entry, value];
  });
  return entry.racer;
}

export class Flights {
  /** Neither taken nor dropped yet, by ticket. */
  readonly #open = new Map<string, Flight>();
  #awaited: Entry[] = [];
  /** Calls that no journal entry covers yet. */
  readonly #ungathered: Flight[] = [];
  readonly #landed: Flight[] = [];
  /** What came of the calls that another build made in this slice, by ticket. */
  readonly #former: Map<string, QuickOutcome>;

  constructor(
    private readonly ctx: restate.ObjectContext,
    private readonly gatherer: Gatherer,
  ) {
    this.#former = new Map(Former.takeResults<Gathered>(ctx, CALLS).flat());
  }

  get isEmpty(): boolean {
    return !this.#open.size;
  }

  call(request: CallRequest): void {
    this.#ungathered.push(this.#add({ ticket: request.ticket, request }));
  }

  ask(ticket: string, asking: restate.RestatePromise<Json>): void {
    const flight = this.#add({ ticket });
    this.#await([flight], restate.RestatePromise.all([asking, this.ctx.run("clock", Date.now)]), ([reply, at]) => [
      Object.assign(flight, { ending: { at, reply } }),
    ]);
  }

  /** For a question that has its reply already. */
  hear(ticket: string, reply: Json, at: number): void {
    this.#landed.push(this.#add({ ticket, ending: { at, reply } }));
  }

  drop(ticket: string): void {
    this.#open.delete(ticket);
  }

  /** Only while it is not empty. */
  async next(): Promise<Landing> {
    for (;;) {
      const flight = this.#landed.shift();
      if (!flight) await this.#arrive();
      else if (this.#isOpen(flight)) {
        this.drop(flight.ticket);
        return { ticket: flight.ticket, ...(flight.ending as Ending) };
      }
    }
  }

  readonly #isOpen = (flight: Flight): boolean => this.#open.get(flight.ticket) === flight;

  #add(flight: Flight): Flight {
    this.#open.set(flight.ticket, flight);
    return flight;
  }

  async #arrive(): Promise<void> {
    const calls = this.#ungathered.splice(0).filter(this.#isOpen);
    if (calls.length) this.#gather(calls);
    const awaited = this.#awaited.filter(({ flights }) => flights.some(this.#isOpen));
    const [first, second] = awaited;
    const [entry, value] =
      first && !second ? [first, await first.promise] : await restate.RestatePromise.race(awaited.map(racerOf));
    this.#awaited = awaited.filter((other) => other !== entry);
    this.#landed.push(...entry.land(value));
    this.#ungathered.push(...entry.flights.filter(({ ending }) => !ending));
  }

  #gather(calls: Flight[]): void {
    const { ctx, gatherer } = this;
    // A replay may come to this only after one of the calls has been dropped.
    const wanted = (): CallRequest[] => calls.filter(this.#isOpen).map(({ request }) => request as CallRequest);
    const gathering = ctx.run(CALLS, () => gatherer.gather(ctx.request().id, wanted(), this.#former));
    this.#await(calls, gathering, (gathered) =>
      gathered.map(([ticket, outcome]) => {
        const flight = calls.find((call) => call.ticket === ticket) as Required<Flight> | undefined;
        if (!flight) throw mismatch(`the journal has a result for ${ticket}, which is not under way`);
        return Object.assign(flight, { ending: { at: outcome.at, request: flight.request, outcome } });
      }),
    );
  }

  #await<Value>(flights: Flight[], promise: restate.RestatePromise<Value>, land: (value: Value) => Flight[]): void {
    this.#awaited.push({ flights, promise, land });
  }
}
