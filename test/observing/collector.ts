/** An OTLP/HTTP collector on loopback. The field numbers are those of OpenTelemetry's trace.proto. */

import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";

/** Each field's values, by its number. */
function fieldsOf(bytes = new Uint8Array()) {
  const fields = {};
  for (const reader = new BinaryReader(bytes); reader.pos < reader.len; ) {
    const [number, type] = reader.tag();
    const read = { [WireType.Varint]: "uint64", [WireType.Bit64]: "fixed64", [WireType.Bit32]: "fixed32" }[type];
    fields[number] = [...(fields[number] ?? []), reader[read ?? "bytes"]()];
  }
  return fields;
}

const text = ([bytes = []] = [], encoding = "utf8") => Buffer.from(bytes).toString(encoding);
const ms = ([nanoseconds]) => Number(nanoseconds / 1_000_000n);

const attributesOf = (pairs = []) =>
  Object.fromEntries(
    pairs.map(fieldsOf).map((pair) => {
      const value = fieldsOf(pair[2][0]);
      return [text(pair[1]), value[3] ? Number(value[3][0]) : text(value[1])];
    }),
  );

function* spansIn(request) {
  for (const ofResource of fieldsOf(request)[1].map(fieldsOf)) {
    const service = attributesOf(fieldsOf(ofResource[1][0])[1])["service.name"];
    for (const span of ofResource[2].flatMap((scope) => fieldsOf(scope)[2]).map(fieldsOf)) {
      const status = fieldsOf(span[15]?.[0]);
      yield {
        ...{ service, trace: text(span[1], "hex"), id: text(span[2], "hex"), parent: text(span[4], "hex") },
        ...{ name: text(span[5]), from: ms(span[7]), to: ms(span[8]), attributes: attributesOf(span[9]) },
        error: status[3]?.[0] === 2n ? text(status[2]) : undefined,
      };
    }
  }
}

export async function startCollector() {
  const spans = [];
  const bodies = [];
  const server = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    if (!body || request.url !== "/v1/traces") return void response.writeHead(404).end();
    bodies.push(body);
    if (request.headers["content-type"] === "application/x-protobuf") spans.push(...spansIn(body));
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  /** The names from the trace's first span that is here down to each of the others, sorted. */
  function pathsIn(trace) {
    const all = spans.filter((span) => span.trace === trace);
    const pathTo = ({ name, parent }) => {
      const above = all.find(({ id }) => id === parent);
      return above ? `${pathTo(above)} > ${name}` : name;
    };
    return all.map(pathTo).sort();
  }

  function close() {
    server.closeAllConnections();
    server.close();
  }
  return { url: `http://127.0.0.1:${server.address().port}`, spans, bodies, pathsIn, close };
}
