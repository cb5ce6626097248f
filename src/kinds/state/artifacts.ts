import { z } from "zod";
import { PathExpression } from "../../expressions/path.ts";
import { ARTIFACT_ID, type Artifact } from "../../protocol/artifacts.ts";
import { letter } from "../../protocol/letters.ts";
import { isSettled, type StepStatus } from "../../protocol/runs.ts";
import { asText, type Json } from "../../values/json.ts";
import { inMib, MAX_LETTER_BYTES, MAX_VALUE_BYTES } from "../../values/limits.ts";
import { json, oneLine, name as stepName } from "../../values/shapes.ts";
import { bounded, checkSize } from "../../values/size.ts";
import { sha256, shorten } from "../../values/text.ts";
import { atMostOneOf } from "../fields.ts";
import { type Action, defineKind, done, fail, type StepContext } from "../kind.ts";
import { ASKS, asking } from "./asking.ts";

const id = z.string().regex(ARTIFACT_ID, {
  error: ({ input }) => `"${shorten(String(input), 60)}" is not the id of an artifact that artifact.create made`,
});

const mime = z
  .string()
  .max(255)
  .regex(/^[\w.+-]+\/[\w.+-]+( *; *[\w-]+=([\w.+-]+|"[\w .+/:-]*"))*$/, {
    error: 'it must be a media type, such as "text/csv"',
  });

async function outputOf(step: string, { evaluate }: StepContext): Promise<Json> {
  const status = (await evaluate(new PathExpression(`steps.${step}.status`))) as StepStatus;
  if (!isSettled(status)) throw new Error(`from_step names "${step}", which has not ended; add it to depends_on`);
  return evaluate(new PathExpression(`steps.${step}.output`));
}

type Receipt = Pick<Artifact, "name" | "size" | "sha256"> & { id: string };

const create = defineKind({
  ...ASKS,
  name: "artifact.create",
  summary: "Keeps a text or a value as a file that can be downloaded",
  output: ["id", "name", "size", "sha256"],
  fields: {
    name: oneLine.max(255),
    mime: mime.optional(),
    content: json.optional(),
    from_step: stepName.optional(),
    sensitive: z.boolean().default(false),
  },
  check: (written) =>
    "content" in written || "from_step" in written
      ? atMostOneOf(written, "content", "from_step")
      : [{ path: [], message: 'kind "artifact.create" requires field "content" or "from_step"' }],
  async begin({ name, mime: type, from_step, sensitive, content: given = null }, context): Promise<Action<Receipt>> {
    const { run, idempotencyKey } = context;
    const content = from_step === undefined ? given : await outputOf(from_step, context);
    const text = asText(bounded(content));
    const size = Buffer.byteLength(text);
    if (size > MAX_VALUE_BYTES) return fail(`the content is over the limit of ${inMib(MAX_VALUE_BYTES)}`);
    checkSize("as JSON, the content", content, MAX_LETTER_BYTES);
    // A purged run's id can be given to a new one.
    const id = `art_${sha256(`${run.createdAt} ${idempotencyKey}`).slice(0, 32)}`;
    const about = { name, size, sha256: sha256(text) };
    const mime = type ?? (typeof content === "string" ? "text/plain" : "application/json");
    const keeping = { run: run.id, principal: run.principal, retentionMs: run.settings.retentionMs };
    const ask = letter("Artifact", id, "create", { ...about, mime, sensitive, content, ...keeping });
    return { type: "wait", ask, memo: { id, ...about } };
  },
  onHeard: (_: Json, receipt: Receipt) => done(receipt),
});

const get = defineKind({
  ...ASKS,
  name: "artifact.get",
  summary: "Reads an artifact",
  output: ["id", "name", "mime", "content", "size", "sha256"],
  gathers: true,
  fields: { id },
  begin: ({ id }, { run }): Action<string> => ({
    type: "wait",
    ask: letter("Artifact", id, "get", { principal: run.principal }),
    memo: id,
  }),
  onHeard(answer: Json, id: string): Action<string> {
    if (!answer) return fail(`there is no artifact "${id}" that this run's principal may read`);
    const { name, mime, content, size, sha256, sensitive } = answer as Artifact & { content: Json };
    const output = { id, name, mime, content, size, sha256 };
    return { ...done(output), shown: sensitive ? { ...output, content: "[sensitive]" } : undefined };
  },
});

const remove = defineKind({
  ...ASKS,
  name: "artifact.delete",
  summary: "Deletes an artifact; `ok` is false if there is none",
  output: ["ok"],
  fields: { id },
  begin: ({ id }, { run }) => asking(letter("Artifact", id, "delete", { principal: run.principal })),
  onHeard: (ok) => done({ ok }),
});

export const ARTIFACT_KINDS = [create, get, remove];
