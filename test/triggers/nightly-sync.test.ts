/** examples/nightly-sync, on a real server, with a stand-in for the CRM, its OAuth server and the warehouse. */
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { Remote } from "../support/remote.ts";
import { serve } from "../support/stepwell.ts";

const FOLDER = resolve("examples/nightly-sync");
const env = { CRM_CLIENT_SECRET: "made-up-client-secret", WAREHOUSE_TOKEN: "made-up-warehouse-token" };
const read = (file) => readFileSync(`${FOLDER}/${file}`, "utf8");

test("it stores each contact once, page by page, and the next run goes on where a failed one stopped", async () => {
  const remote = await Remote.start();
  const contacts = Array.from({ length: 250 }, (_, index) => ({ id: index + 1 }));
  const stored = [];
  let capacity = 100;
  remote.on("/oauth/token", (response, { headers }) =>
    headers.authorization === `Basic ${btoa(`stepwell:${env.CRM_CLIENT_SECRET}`)}`
      ? response.end(JSON.stringify({ access_token: "made-up-access", token_type: "Bearer", expires_in: 3600 }))
      : response.writeHead(401).end(),
  );
  remote.on("/api/contacts/changes", (response, { headers, query }) => {
    if (headers.authorization !== "Bearer made-up-access") return response.writeHead(401).end();
    const page = contacts.filter(({ id }) => id > Number(query.after)).slice(0, Number(query.limit));
    const cursor = page.at(-1)?.id ?? Number(query.after);
    response.end(JSON.stringify({ contacts: page, cursor, has_more: cursor < contacts.length }));
  });
  remote.on("/v1/contacts/upsert", (response, { headers, body }) => {
    if (headers.authorization !== `Bearer ${env.WAREHOUSE_TOKEN}`) return response.writeHead(401).end();
    if (stored.length >= capacity) return response.writeHead(507).end();
    stored.push(...body);
    response.end();
  });

  const { connectors } = parse(read("stepwell.yaml").replace(/https:\/\/\w+\.example\.com/g, remote.url));
  for (const connector of Object.values(connectors)) connector.allow_private = true;
  const workflow = parse(read("sync.yaml"));
  workflow.retry.backoff = "1ms";
  const served = await serve({ connectors, workflows: [workflow] }, { env });
  onTestFinished(() => Promise.all([served.dispose(), remote.close()]));

  const { starts } = await served.ok("GET", "/v1/workflows/nightly-sync");
  const local = new Date(starts[0].next_at).toLocaleTimeString("en-GB", { timeZone: "America/New_York" });
  // On the night that clocks go forward, there is no 02:30.
  expect(["02:30:00", "03:00:00"]).toContain(local);
  await served.ok("POST", "/v1/workflows/nightly-sync/disarm");
  const night = () => served.ok("POST", "/v1/workflows/nightly-sync/runs?wait=40s", { start: "nightly" });

  expect(await night()).toMatchObject({ status: "failed", error: expect.stringContaining("507") });
  capacity = Infinity;
  expect((await night()).output).toEqual({ contacts: 150, cursor: 250 });
  expect((await served.run("nightly-sync")).output).toEqual({ contacts: 0, cursor: 250 });
  contacts.push({ id: 251 });
  expect((await night()).output).toEqual({ contacts: 1, cursor: 251 });
  expect(stored).toEqual(contacts);
  expect(remote.callsTo("/oauth/token")).toHaveLength(1);
}, 120_000);
