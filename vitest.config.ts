import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: "test/support/bundling.ts",
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Tests on a real server mostly wait, so a small machine can run more files than it has cores.
    maxWorkers: Math.max(3, availableParallelism() - 1),
    // Loading the modules afresh for each file would take longer than most files' tests.
    isolate: false,
    expect: { poll: { timeout: 20_000, interval: 25 } },
  },
});
