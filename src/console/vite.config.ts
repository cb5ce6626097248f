import { defineConfig } from "vite";

export default defineConfig(({ command }) => ({
  base: command === "build" ? "/console/" : "/",
  logLevel: command === "build" ? "warn" : "info",
  build: {
    outDir: "../../dist/console",
    emptyOutDir: true,
    // The content security policy allows no data: URL.
    assetsInlineLimit: 0,
    license: { fileName: "licenses.md" },
    // Libraries mark their modules "use client", which means nothing here.
    rolldownOptions: { checks: { moduleLevelDirective: false } },
    reportCompressedSize: false,
  },
  server: { proxy: { "^/(v1|readyz)": process.env.STEPWELL_URL ?? "http://127.0.0.1:7410" } },
}));
