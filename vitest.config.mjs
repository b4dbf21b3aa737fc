import { defineConfig } from "vitest/config"
import SlowFirst from "./test/support/sequencer.mjs"

const common = {
  testTimeout: 120_000,
  hookTimeout: 180_000,
  // Node loads the built package itself, as it does for users.
  server: { deps: { external: [/\/dist\//] } },
}

const e2e = {
  ...common,
  globalSetup: ["test/support/global-setup.mjs"],
  setupFiles: ["test/e2e/vendors/support/guard-setup.mjs"],
}

/** What `npm run test:slow` runs, and `npm test` leaves out. */
const SLOW = [
  "{package,node-versions,vendors}/**/*",
  "{fixtures,live}",
  "sandbox/providers/{docker,kubernetes/*}",
  "sandbox/trials/{persistence/podman,consistency/real-stores}",
].map((files) => `test/e2e/${files}.test.mjs`)

/** The HTML report loads its plots on first use, with `require`, which cannot load TypeScript source. */
const importPlots = {
  name: "import-plots",
  transform(code, id) {
    const [call, path] = (id.includes("/lib/report/") && /require\("(\.+\/plots)"\)/.exec(code)) || []
    return call ? `import * as plotModule from "${path}";${code.replace(call, "plotModule")}` : null
  },
}

export default defineConfig({
  test: {
    reporters: ["default", "./test/support/skip-reporter.mjs"],
    // Much of a test is waiting for a daemon or a limit, so two cores keep three busy.
    maxWorkers: 3,
    sequence: { sequencer: SlowFirst },
    projects: [
      {
        plugins: [importPlots],
        test: { ...common, name: "unit", include: ["test/**/*.test.mjs"], exclude: ["test/e2e/**"] },
      },
      { test: { ...e2e, name: "e2e", include: ["test/e2e/**/*.test.mjs"], exclude: [...SLOW, "**/node_modules/**"] } },
      { test: { ...e2e, name: "slow", include: SLOW } },
    ],
  },
})
