/** Waits for the deployment to come to rest, and reads what is left in it. */
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "./client.js";

const READERS = 8;
const LEFTOVERS = [
  `SELECT 'a slot is still taken: ' || service_key || ' ' || key AS what FROM state
   WHERE service_name IN ('StepwellPool', 'StepwellQueue')`,
  `SELECT 'an invocation is still ' || status || ': ' || target AS what FROM sys_invocation_status
   WHERE status NOT IN ('completed', 'scheduled') AND target_handler_name NOT IN ('follow', 'watch')`,
];

async function leftoversAt(adminUrl) {
  const found = [];
  for (const query of LEFTOVERS) {
    const { rows } = await until("Restate's admin API", () =>
      fetch(`${adminUrl}/query`, {
        method: "POST",
        headers: { accept: "application/json", "content-type": "application/json" },
        body: JSON.stringify({ query }),
      })
        .then((reply) => reply.ok && reply.json())
        .catch(() => false),
    );
    found.push(...rows.map(({ what }) => what));
  }
  return found;
}

/** What has not settled after `patienceMs` is given as it stands, for the checker to name. */
export async function aftermath({ client, adminUrl, patienceMs }) {
  let listed, leftovers;
  async function isAtRest() {
    const before = listed?.length;
    leftovers = await leftoversAt(adminUrl);
    listed = await client.list("runs");
    return !leftovers.length && listed.length === before && listed.every((run) => run.finished_at);
  }
  for (const giveUpAt = Date.now() + patienceMs; !(await isAtRest()) && Date.now() < giveUpAt; ) await sleep(1000);
  const runs = [];
  async function read() {
    for (let run = listed.pop(); run; run = listed.pop()) {
      const { steps, ...record } = (await client.insist(`/v1/runs/${run.id}`)).json;
      runs.push(record);
    }
  }
  await Promise.all(Array.from({ length: READERS }, read));
  const gates = (await client.list("approvals")).map(({ id }) => `the gate ${id} is still open`);
  return { runs, leftovers: [...leftovers, ...gates] };
}
