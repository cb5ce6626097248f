/** The HTTP API and the files that users write may grow, and may lose nothing that a release has published. */
import { pino } from "pino";
import { describe, expect, test } from "vitest";
import { SCHEMAS } from "../../src/cli/schema.ts";
import { buildGateway } from "../../src/gateway/gateway.ts";
import { Deployment } from "../../src/operations/deployment.ts";
import { breaksInApi, breaksInSchema } from "./breaks.ts";
import { IS_RECORDING, record, recorded } from "./recording.ts";

const gateway = await buildGateway(new Deployment(undefined), pino({ level: "silent" }));
const openapi = (await gateway.inject("/openapi.json")).json();
await gateway.close();
const schemas = Object.fromEntries(Object.entries(SCHEMAS).map(([name, make]) => [name, make()]));

if (IS_RECORDING) record("surface", { openapi, schemas });

describe.for(recorded("surface"))("what release %s published still holds:", ([, read]) => {
  const published = read();
  test("the HTTP API", () => expect(breaksInApi(published.openapi, openapi)).toEqual([]));
  test.for(Object.keys(published.schemas))("the schema of a %s file", (name) =>
    expect(breaksInSchema(published.schemas[name], schemas[name])).toEqual([]),
  );
});

function changed(document, change) {
  const copy = JSON.parse(JSON.stringify(document));
  change(copy);
  return copy;
}

const start = ({ paths }) => paths["/v1/workflows/{name}/runs"].post;
const order = (api) => start(api).requestBody.content["application/json"].schema;
const formOf = (schema) => schema.anyOf?.[0] ?? schema;
const run = ({ components }) => components.schemas.Run;
const kind = ({ $defs }, name) => $defs[`kind.${name}`];
const limit = ({ paths }) => paths["/v1/runs"].get.parameters.find(({ name }) => name === "limit");

test.for([
  ["a route that is gone", (api) => delete api.paths["/v1/signals"], "POST /v1/signals: is gone"],
  ["a status that is gone", (api) => delete start(api).responses[202], "/202: is gone"],
  ["a reply's field that is gone", (api) => delete run(api).properties.hash, "/hash: is gone"],
  ["a reply's field that may be missing", (api) => (run(api).required = []), "/id: may now be missing"],
  ["a reply's field that may be null", (api) => (run(api).properties.id.type = ["string", "null"]), "may now be null"],
  ["a request's field that is required", (api) => (formOf(order(api)).required = ["start"]), "/start: is now required"],
  ["a parameter that is required", (api) => (limit(api).required = true), "query limit: is now required"],
  ["a lower limit", (api) => (limit(api).schema.maximum = 5), "maximum was"],
  ["a route that is no longer open", (api) => delete api.paths["/readyz"].get.security, "now needs a token"],
])("%s breaks the API", ([, change, fault]) => {
  expect(breaksInApi(openapi, changed(openapi, change))).toContainEqual(expect.stringContaining(fault));
});

test.for([
  ["a kind that is gone", ({ $defs }) => $defs.step.properties.kind.enum.shift(), '" is gone'],
  ["a kind's field that is gone", (schema) => delete kind(schema, "sleep").properties.duration, "/duration: is gone"],
  ["a field that is required", (schema) => kind(schema, "sleep").required.push("when"), "/when: is now required"],
  ["a type that is gone", ({ properties }) => (properties.name = { type: "number" }), "string is no longer allowed"],
  ["another pattern", ({ $defs }) => ($defs.template.pattern = "x"), "pattern was"],
])("%s breaks the workflow schema", ([, change, fault]) => {
  const { workflow } = schemas;
  expect(breaksInSchema(workflow, changed(workflow, change))).toContainEqual(expect.stringContaining(fault));
});

test("another default breaks the configuration's schema", () => {
  const later = changed(schemas.config, ({ properties }) => (formOf(properties.revision).default = 7));
  expect(breaksInSchema(schemas.config, later)).toEqual(["#/revision: default was 0, and is 7"]);
});

test("an addition breaks nothing", () => {
  const api = changed(openapi, (api) => {
    api.paths["/v1/new"] = { post: start(api) };
    run(api).properties.colour = { type: "string", description: "New" };
    run(api).required.push("colour");
    formOf(order(api)).properties.colour = { type: "string" };
    start(api).parameters.push({ name: "colour", in: "query", schema: { type: "string" } });
    limit(api).schema.maximum *= 2;
  });
  expect(breaksInApi(openapi, api)).toEqual([]);
  const workflow = changed(schemas.workflow, (schema) => {
    const { step } = schema.$defs;
    step.properties.kind.enum.push("paint");
    step.allOf.unshift({ ...step.allOf.at(-1), if: { properties: { kind: { enum: ["paint"] } } } });
    kind(schema, "sleep").properties.colour = { type: "string" };
    kind(schema, "sleep").required = [];
    schema.properties.name = { anyOf: [{ type: "number" }, schema.properties.name] };
  });
  expect(breaksInSchema(schemas.workflow, workflow)).toEqual([]);
});
