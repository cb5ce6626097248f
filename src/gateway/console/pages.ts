/** Serves the built console. Its files are public: all that it shows comes from the API. */
import files from "@fastify/static";
import type { FastifyPluginAsync } from "fastify";
import { inPackage } from "../../values/package.ts";

const BUILT = inPackage("dist/console");

/** The application has its own router under each of these. `kinds/webhook-fields.ts` keeps webhooks off them. */
const SECTIONS = ["/approvals", "/runs", "/workflows"];

const POLICY = [
  "default-src 'none'",
  ...["script", "style", "img", "font", "connect"].map((type) => `${type}-src 'self'`),
  ...["base-uri", "form-action", "frame-ancestors"].map((directive) => `${directive} 'none'`),
].join("; ");

const HEADERS = {
  "content-security-policy": POLICY,
  "cross-origin-opener-policy": "same-origin",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
};

export const consoleRoutes: FastifyPluginAsync = async (app) => {
  app.addHook("onRequest", async (_, reply) => void reply.headers(HEADERS));
  await app.register(files, { serve: false });
  // The name of each asset has a hash of its content.
  app.get<{ Params: { "*": string } }>("/console/assets/*", { schema: { hide: true } }, ({ params }, reply) =>
    reply.sendFile(params["*"], `${BUILT}/assets`, { immutable: true, maxAge: "1y" }),
  );
  for (const path of ["/", ...SECTIONS.flatMap((section) => [section, `${section}/*`])]) {
    app.get(path, { schema: { hide: true } }, (_, reply) =>
      reply.header("cache-control", "no-cache").sendFile("index.html", BUILT, { cacheControl: false }),
    );
  }
};
