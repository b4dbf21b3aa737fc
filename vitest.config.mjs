import { defineConfig } from "vitest/config"

export default defineConfig({
  test: {
    include: ["test/**/*.test.mjs"],
    setupFiles: ["test/vendors/support/guard-setup.mjs"],
    testTimeout: 120_000,
    hookTimeout: 180_000,
    maxWorkers: 2,
    // The tests load the built package, as users do.
    server: { deps: { external: [/\/dist\//] } },
  },
})
