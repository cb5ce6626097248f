/** The `stepwell` command as a few files. Finding and reading some 400 modules took most of `validate`'s time. */
import { chmod } from "node:fs/promises";
import { defineConfig } from "vite";

/** The libraries that every command loads. The others stay in node_modules, and load when they are needed. */
const BUNDLED = [
  "commander",
  "csv-parse",
  "fastest-levenshtein",
  "fastify-type-provider-zod",
  "fdir",
  "ipaddr.js",
  "lossless-json",
  "lru-cache",
  "picomatch",
  "tinyglobby",
  "yaml",
  "zod",
];

export default defineConfig({
  logLevel: "warn",
  // `npm link` sets the mode only once, and each build writes a new file.
  plugins: [{ name: "executable", writeBundle: ({ dir }) => chmod(`${dir}/stepwell.js`, 0o755) }],
  ssr: { noExternal: BUNDLED },
  build: {
    ssr: true,
    outDir: "dist/bin",
    assetsDir: "",
    target: "node20",
    license: { fileName: "licenses.md" },
    rolldownOptions: { input: { stepwell: "src/cli/main.ts" } },
  },
});
