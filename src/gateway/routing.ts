/** What the route files share. */
import type { FastifyReply } from "fastify";
import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import { z } from "zod";
import type { Deployment } from "../operations/deployment.ts";
import type { Principal } from "../protocol/principals.ts";
import { duration } from "../values/duration.ts";
import { PROBLEM_TYPE, problem } from "./problems.ts";

declare module "fastify" {
  interface FastifyInstance {
    deployment: Deployment;
    /** Aborts when the gateway begins to close. */
    closing: AbortSignal;
  }
  interface FastifyRequest {
    principal: Principal;
  }
}

export type Routes<Options extends object = object> = FastifyPluginAsyncZod<Options>;

const MAX_WAIT_MS = 3_600_000;

export const withId = z.object({ id: z.string() });
export const withName = z.object({ name: z.string() });
export const failures = { default: { description: "A problem", content: { [PROBLEM_TYPE]: { schema: problem } } } };

export const waiting = z.strictObject({
  wait: duration
    .refine((ms) => ms <= MAX_WAIT_MS, "it is over the limit of 1h")
    .optional()
    .describe("How long to wait for the run's end, such as 30s"),
});

export const idempotent = z.looseObject({ "idempotency-key": z.string().min(1).max(512).optional() });

/** An empty parameter, as a form sends one, is as good as none. */
export const filter = <Value extends z.ZodType>(value: Value) =>
  z.preprocess((given) => given || undefined, value.optional());

export const flag = filter(z.stringbool());

export const paging = z.strictObject({
  limit: z.preprocess((given) => given || undefined, z.coerce.number().int().min(1).max(1000).default(50)),
  cursor: filter(z.string().max(2000)),
});

export const next = z.string().nullable().describe("The cursor of the next page");

/** A body that may be left out. */
export const optionalBody = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.preprocess((given) => given ?? {}, z.strictObject(shape));

/** Aborts when the client goes away or the gateway closes. */
export function untilGone({ raw, server: { closing } }: FastifyReply): AbortSignal {
  const gone = new AbortController();
  const abort = (): void => gone.abort();
  if (closing.aborted || raw.destroyed) return AbortSignal.abort();
  closing.addEventListener("abort", abort);
  raw.once("close", () => {
    closing.removeEventListener("abort", abort);
    if (!raw.writableFinished) abort();
  });
  return gone.signal;
}
