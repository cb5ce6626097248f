import { createServer } from "node:http";
import { json } from "node:stream/consumers";

let calls = 0;
const server = createServer(async (request, response) => {
  if (request.method === "POST") calls++;
  const answer = request.method === "POST" ? { n: (await json(request)).n + 1 } : calls;
  response.setHeader("content-type", "application/json").end(JSON.stringify(answer));
});
server.keepAliveTimeout = 600_000;
server.listen(0, "127.0.0.1", () => process.send(`http://127.0.0.1:${server.address().port}`));
