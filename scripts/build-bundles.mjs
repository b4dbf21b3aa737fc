// The parts of dist/ that esbuild makes. tsc makes the rest.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import { build } from "esbuild"
import { root } from "./steps.mjs"

const { version, dependencies, devDependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"))

function licenceOf(folder) {
  const { name, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"))
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry))
  return `${name}:\n${file ? readFileSync(join(folder, file), "utf8") : `${license}, by its package.json\n`}`
}

/** Bundles a file of lib/ into a file of dist/, and appends the licences of the packages inside. */
async function bundle(source, output, options, ownLicence = []) {
  const { outputFiles, metafile } = await build({
    entryPoints: [join(root, "lib", source)],
    absWorkingDir: root,
    bundle: true,
    platform: "node",
    target: "node18",
    format: "cjs",
    write: false,
    metafile: true,
    // The package's build for Node needs Node 20. Its build for browsers needs only TextDecoder.
    alias: { "@exodus/bytes/encoding-browser.js": "./node_modules/@exodus/bytes/encoding-browser.browser.js" },
    ...options,
  })
  const [{ inputs }] = Object.values(metafile.outputs)
  const packages = Object.keys(inputs).flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [])
  const licences = [...ownLicence, ...new Set(packages)].map((folder) => licenceOf(join(root, folder))).join("\n")
  const path = join(root, "dist", output)
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(path, `${outputFiles[0].text}/*\n${licences.replaceAll("*/", "* /")}*/\n`)
}

const plugin = (setup) => ({ name: "archil-bench", setup })

/** Node 18 cannot require a package that is ESM only. Such a package is a devDependency, inlined where it is imported. */
export async function inlineDevDependencies() {
  const keepOwnImports = plugin((build) =>
    build.onResolve({ filter: /^\./ }, ({ path, importer }) =>
      importer.includes("node_modules") ? undefined : { path, external: true },
    ),
  )
  const dist = join(root, "dist")
  for (const output of readdirSync(dist, { recursive: true }).filter((name) => name.endsWith(".js"))) {
    const required = [...readFileSync(join(dist, output), "utf8").matchAll(/\brequire\("((?:@[^/"]+\/)?[^/"]+)/g)]
    if (!required.some(([, name]) => name in devDependencies)) continue
    await bundle(output.replace(/\.js$/, ".ts"), output, {
      external: Object.keys(dependencies),
      plugins: [keepOwnImports],
    })
  }
}

/**
 * The supervised child as one file, with its dependencies. Every command waits for it to load, and it runs
 * without the loader that Yarn Plug'n'Play needs to find a package.
 */
export function buildChild() {
  // Seen from the child. The lockfile is larger than all the code, and only npm ci reads it.
  const outside = {
    "workload-lock.json": "../workloads/npm/workload-lock.json",
    "package.json": "../../../package.json",
  }
  const leaveOutJson = plugin((build) =>
    build.onResolve({ filter: /(workload-lock|package)\.json$/ }, ({ path }) => ({
      path: outside[basename(path)],
      external: true,
    })),
  )
  // It lies as deep in the package as engine/installation.js, which finds the package's root from its own folder.
  return bundle("directory/runner/child-entry.ts", "directory/runner/child-entry.js", { plugins: [leaveOutJson] })
}

/** The plotting code and its libraries as one file, which only the HTML report loads. */
export function buildPlots() {
  // linkedom tries the native package canvas, and does without it.
  return bundle("report/plots/index.ts", "report/plots/index.js", { minify: true, external: ["canvas"] })
}

/** A string is skipped over faster than an object literal, and is parsed only if it is used. */
function asJsonText({ path }) {
  const text = JSON.stringify(JSON.parse(readFileSync(path, "utf8")))
  return { contents: `module.exports = JSON.parse(${JSON.stringify(text)})` }
}

/** The code of the one-file bundle. `archil-bench bundle` puts the addons before it. */
export function buildStandalone() {
  const head = `import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
const require = createRequire(import.meta.url);
const BUNDLE_PATH = fileURLToPath(import.meta.url);`
  const replace = plugin((build) => {
    build.onResolve({ filter: /\/installation$/ }, () => ({ path: join(root, "lib/directory/engine/bundled.ts") }))
    build.onResolve({ filter: /\/plots$/ }, ({ path }) => ({ path, external: true }))
    build.onLoad({ filter: /\.json$/ }, asJsonText)
  })
  const options = {
    format: "iife",
    // Both processes of every command parse the whole file.
    minifyWhitespace: true,
    banner: { js: head },
    define: { BUNDLE_VERSION: JSON.stringify(version) },
    plugins: [replace],
  }
  return bundle("cli/bundle-entry.ts", "standalone.txt", options, ["."])
}
