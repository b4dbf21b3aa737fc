// Puts the plotting code and its libraries into one file, which only the HTML report loads.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { root } from "./steps.mjs"

const output = join(root, "dist", "report", "plots", "index.js")

function licenceOf(folder) {
  const { name, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"))
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry))
  return `${name}:\n${file ? readFileSync(join(folder, file), "utf8") : `${license}, by its package.json\n`}`
}

export async function buildPlots() {
  const { build } = await import("esbuild")
  const { outputFiles, metafile } = await build({
    entryPoints: [join(root, "lib", "report", "plots", "index.ts")],
    absWorkingDir: root,
    bundle: true,
    minify: true,
    platform: "node",
    target: "node18",
    format: "cjs",
    // linkedom tries this native package for <canvas>, and does without it.
    external: ["canvas"],
    write: false,
    metafile: true,
  })
  const [{ inputs }] = Object.values(metafile.outputs)
  const packages = Object.keys(inputs).flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [])
  const licences = [...new Set(packages)].map((folder) => licenceOf(join(root, folder))).join("\n")
  mkdirSync(dirname(output), { recursive: true })
  writeFileSync(output, `${outputFiles[0].text}/*\n${licences.replaceAll("*/", "* /")}*/\n`)
}
