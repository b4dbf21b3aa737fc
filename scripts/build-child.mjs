// Puts the supervised child into one file. Every command waits for it to load, and each file adds to that.
import { join } from "node:path"
import { root } from "./steps.mjs"

/** It is larger than all the code, and only `npm ci` reads it. */
const LOCKFILE = { path: "../workloads/npm/workload-lock.json", external: true }

export async function buildChild() {
  const { build } = await import("esbuild")
  await build({
    entryPoints: [join(root, "lib", "runner", "child-entry.ts")],
    // As deep in the package as engine/installation.js, which finds the package's root from its own folder.
    outfile: join(root, "dist", "runner", "child-entry.js"),
    absWorkingDir: root,
    bundle: true,
    packages: "external",
    platform: "node",
    target: "node18",
    format: "cjs",
    plugins: [
      { name: "lockfile", setup: (build) => build.onResolve({ filter: /workload-lock\.json$/ }, () => LOCKFILE) },
    ],
  })
}
