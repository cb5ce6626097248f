/**
 * One stream: its events in order, the offset of each start that reads it, and the steps that wait on it.
 * It only sends, so its readers and any slice may call it.
 */
import { letter } from "../../protocol/letters.ts";
import { type Appended, patternsFor, type StreamRefusal, subject, undeclaredStream } from "../../protocol/streams.ts";
import { inMib, MAX_BATCH_BYTES, MAX_EVENT_BYTES } from "../../values/limits.ts";
import { check } from "../../values/shapes.ts";
import { defineObject } from "../keeper.ts";
import {
  dropOldest,
  eventOf,
  findById,
  type Head,
  holderOf,
  type Reader,
  readEvents,
  readHead,
  readStubs,
  type Stub,
  settle,
  sweep,
  writeEvent,
  writeHead,
} from "./events.ts";
import { addWait, removeWait, tellWaits } from "./waits.ts";

/** How many events one `take` looks at. */
const MAX_SCANNED = 100;

/** A start may be armed on a stream that the configuration has dropped. It reads on if the stream comes back. */
const unused = (): Head => ({
  declared: false,
  retention: { maxEvents: 0, maxAgeMs: 0 },
  first: 1,
  next: 1,
  lastTs: 0,
  readers: [],
});

const undeclared = (name: string): StreamRefusal => ({ type: "undeclared", message: undeclaredStream(name) });

const full = (name: string, { retention }: Head, { workflow }: Reader): StreamRefusal => ({
  type: "full",
  message:
    `stream "${name}" is full: it has its retention.max_events of ${retention.maxEvents}, ` +
    `and workflow "${workflow}" has yet to read the oldest`,
});

const isFor = ({ workflow, patterns }: Reader, { emitter, subject }: Stub): boolean =>
  emitter !== workflow && patternsFor(subject).some((pattern) => patterns.includes(pattern));

export const stream = defineObject(
  "Stream",
  {
    async declare(ctx, retention) {
      const head = (await readHead(ctx)) ?? unused();
      Object.assign(head, { declared: retention !== null, retention: retention ?? head.retention });
      await sweep(ctx, head);
      writeHead(ctx, head);
      return null;
    },

    async append(ctx, { data, ...event }): Promise<Appended> {
      const head = await readHead(ctx);
      if (!head?.declared) return undeclared(ctx.key);
      const [fault] = check(subject, event.subject, "subject").findings ?? [];
      if (fault) return { type: "unfit", message: fault.message };
      const bytes = Buffer.byteLength(JSON.stringify(data));
      if (bytes > MAX_EVENT_BYTES)
        return { type: "unfit", message: `the event's data is over the limit of ${inMib(MAX_EVENT_BYTES)}` };
      const earlier = await findById(ctx, event.id);
      if (earlier) return { type: "duplicate", ...earlier };
      if (head.next - head.first >= head.retention.maxEvents) {
        const holder = holderOf(head);
        if (holder) return full(ctx.key, head, holder);
        for (const oldest of await readStubs(ctx, head.first, 1)) dropOldest(ctx, head, oldest);
      }

      // Replicas' clocks differ, and windows and retention count on time never going back.
      head.lastTs = Math.max(head.lastTs, await ctx.once(({ now }) => now));
      const stub = { ...event, seq: head.next++, ts: head.lastTs, bytes };
      writeEvent(ctx, stub, data);
      for (const reader of head.readers.filter(({ state }) => state === "asleep")) {
        if (isFor(reader, stub)) {
          reader.state = "reading";
          ctx.send(letter("StreamReader", reader.key, "wake", null));
        } else reader.offset = head.next;
      }
      await settle(ctx, head);
      await tellWaits(ctx, eventOf(ctx.key, stub, data));
      return { type: "appended", seq: stub.seq, ts: stub.ts };
    },

    async sweep(ctx) {
      const head = (await readHead(ctx)) ?? unused();
      delete head.sweep;
      await settle(ctx, head);
      return null;
    },

    async join(ctx, { reader: key, from, ...terms }) {
      const head = (await readHead(ctx)) ?? unused();
      const known = head.readers.find((reader) => reader.key === key);
      const offset = known?.offset ?? (from === "new" ? head.next : head.first);
      if (offset < head.first) {
        const missed = `${head.first - offset} events that it had not read`;
        ctx.log("warn", `while workflow "${terms.workflow}" was disarmed, stream "${ctx.key}" dropped ${missed}`);
      }
      const joined: Reader = { key, ...terms, offset: Math.max(offset, head.first), state: "reading" };
      writeHead(ctx, { ...head, readers: [...head.readers.filter((reader) => reader !== known), joined] });
      return null;
    },

    async leave(ctx, { reader: key, gone }) {
      const head = (await readHead(ctx)) ?? unused();
      for (const reader of head.readers) if (reader.key === key) reader.state = "disarmed";
      if (gone) head.readers = head.readers.filter((reader) => reader.key !== key);
      await settle(ctx, head);
      return null;
    },

    async take(ctx, { reader: key, limit }) {
      const head = await readHead(ctx);
      const reader = head?.readers.find((other) => other.key === key && other.state !== "disarmed");
      if (!head || !reader) return { events: [], more: false };
      const taken: Stub[] = [];
      let bytes = 0;
      const hasRoom = (): boolean => taken.length < limit && bytes < MAX_BATCH_BYTES;
      // A reader that is held to a rate pays for what it takes, not for a look at a hundred events each time.
      for (let count = limit, scanned = 0; hasRoom() && scanned < MAX_SCANNED; count *= 2) {
        const stubs = await readStubs(ctx, reader.offset, Math.min(count, head.next - reader.offset));
        if (!stubs.length) break;
        scanned += stubs.length;
        for (const stub of stubs) {
          if (!hasRoom()) break;
          reader.offset++;
          if (!isFor(reader, stub)) continue;
          taken.push(stub);
          bytes += stub.bytes;
        }
      }
      const more = reader.offset < head.next;
      reader.state = more ? "reading" : "asleep";
      const events = await readEvents(ctx, taken);
      await settle(ctx, head);
      return { events, more };
    },

    async watch(ctx, wait) {
      if (!(await readHead(ctx))?.declared) return undeclared(ctx.key);
      await addWait(ctx, wait);
      return null;
    },

    async forget(ctx, { waiter, expired }) {
      await removeWait(ctx, waiter);
      if (expired) ctx.send(letter("Run", waiter.run, "event", { type: "expired", ticket: waiter.ticket }));
      return null;
    },
  },
  { exposed: true },
);
