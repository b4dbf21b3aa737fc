// Real git and ripgrep on a repository of real files, which has nothing to do with the generated one.
import { cpSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { root } from "../scripts/steps.mjs"
import { output, search, seconds } from "./tool.mjs"

/** Installed packages, about 2,000 files in all. */
const PACKAGES = [
  "ajv",
  "linkedom",
  "node-gyp",
  "simple-statistics",
  "@observablehq/plot",
  "@types/node",
  "fast-check",
  "csv-parse",
  "d3-array",
  "d3-geo",
  "d3-shape",
  "undici-types",
  "semver",
  "tar",
]

function git(tree, ...args) {
  const identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
  const env = { ...process.env, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" }
  return output(["git", ...identity, "-C", tree, ...args], { env })
}

function editEvery(nth, tree, files) {
  for (const name of files.filter((_, index) => index % nth === 0)) {
    writeFileSync(join(tree, name), `${readFileSync(join(tree, name), "latin1")}\n// ${nth}\n`, "latin1")
  }
}

/** Returns the repository's files. */
export async function makeRepository(origin) {
  for (const name of PACKAGES) {
    const filter = (path) => !/\.(gitignore|gitattributes|bin)$/.test(path)
    cpSync(join(root, "node_modules", name), join(origin, name), { recursive: true, filter })
  }
  await git(origin, "init", "--initial-branch=main")
  await git(origin, "add", "-A")
  await git(origin, "commit", "-m", "Packages")
  const files = (await git(origin, "ls-files", "-z")).split("\0").slice(0, -1)
  await git(origin, "checkout", "-b", "other")
  editEvery(10, origin, files)
  await git(origin, "commit", "-am", "Other")
  await git(origin, "checkout", "main")
  return files
}

export async function realPass(dir, origin, files) {
  // It goes with the store. rclone 1.60 cannot delete a folder in which git has just renamed a file.
  const tree = mkdtempSync(join(dir, "real-"))
  await git(dir, "clone", "--no-local", origin, tree)
  const tree_read = await seconds(() => search(tree))
  editEvery(100, tree, files)
  const git_status = await seconds(() => git(tree, "status"))
  await git(tree, "commit", "-am", "Edit")
  const git_checkout = await seconds(() => git(tree, "checkout", "other", "--"))
  return { tree_read, git_status, git_checkout }
}
