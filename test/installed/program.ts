/** A user's program, which is compiled against the installed package's types. It runs the starter workflow. */
import { readFileSync } from "node:fs";
import { Client, type RunRecord, validate } from "stepwell";

const kept = (file: string): string => readFileSync(`.stepwell/${file}`, "utf8").trim();
const client = new Client({ url: process.argv[2] as string, token: kept("operator-token") });

const { id } = await client.start("expense", { inputs: { what: "Train", amount: 240 } });
for await (const event of client.events(id)) {
  if (event.type === "gate.opened") await client.answer(event.gate, { decision: "approve" });
}
const { status }: RunRecord = await client.run(id);
// @ts-expect-error: it is no status of a run
status satisfies "approved";

const { errors } = validate("name: slip\nsteps:\n  start: {kind: manul}\n");
console.log(JSON.stringify({ status, line: errors.find(({ message }) => message.includes("manul"))?.line }));
