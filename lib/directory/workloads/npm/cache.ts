import { createHash } from "node:crypto"
import { join } from "node:path"
import { Failure, hasCode } from "../../../result/failure"
import { type Files, ifExists } from "../../target/files"
import { shortHash } from "../../target/identity"
import { removeTree } from "../../target/remove-tree"
import { openTemporaryFolder, runScratchPath } from "../../target/temporary-folder"
import type { Session } from "../sampling/session"
import { NO_REGISTRY, neededPackages, type Package, type Project, sliceProject, timedProject } from "./lockfile"
import { type Invocation, installArguments, type Npm, offlineInstall, runNpm } from "./process"
import { findNpm } from "./program"
import { readRegistries } from "./registry"

const SETUP_LIMIT_S = 900

/** The whole tree is 82 MB. In slices, with the one big package alone, the temporary folder stays under 50 MB. */
const SLICE = 100

/** How many packages the offline check installs. */
const CHECKED_PACKAGES = 10

/** Overrides the settings of a user that would keep npm from fetching. */
const FETCH_ARGUMENTS = [
  "--no-offline",
  "--no-dry-run",
  "--no-global",
  "--location=project",
  "--package-lock",
  "--no-package-lock-only",
  "--no-engine-strict",
  "--no-bin-links",
  "--install-strategy=hoisted",
  "--replace-registry-host=never",
  "--fetch-retries=2",
  "--fetch-retry-mintimeout=250",
  "--fetch-retry-maxtimeout=1000",
]

/** Plain writes: some FUSE stores refuse the copy_file_range behind `copyFile`. */
export async function writeProject(files: Files, folder: string, project: Project): Promise<void> {
  for (const [name, text] of Object.entries(project)) await files.writeNew(join(folder, name), text)
}

async function removeSymlinks(files: Files, path: string): Promise<void> {
  const stats = await ifExists(files.lstat(path))
  if (stats && !stats.isDirectory()) return files.unlink(path)
  for (const entry of stats ? ((await ifExists(files.list(path))) ?? []) : []) {
    if (!entry.isFile()) await removeSymlinks(files, join(path, entry.name))
  }
}

/** Whether the cache holds this package intact. A damaged copy is removed, as npm would not replace it. */
async function isCached(files: Files, npm: Npm, { integrity }: Package): Promise<boolean> {
  const hex = Buffer.from(integrity.slice("sha512-".length), "base64").toString("hex")
  const path = join(npm.cache, "_cacache", "content-v2", "sha512", hex.slice(0, 2), hex.slice(2, 4), hex.slice(4))
  const stats = await ifExists(files.lstat(path)).catch((error: unknown) => {
    if (hasCode(error, "ENOTDIR")) return null
    throw error
  })
  if (!stats) return false
  const content = stats.isFile() && stats.size < 1 << 24 ? await files.readStart(path, stats.size) : ""
  if (createHash("sha512").update(content).digest("hex") === hex) return true
  await removeTree(files, path)
  return false
}

function slices(packages: Package[]): Package[][] {
  const small = packages.filter(({ name }) => name !== "typescript")
  const count = Math.ceil(small.length / SLICE)
  const parts = Array.from({ length: count }, (_, index) => small.slice(index * SLICE, (index + 1) * SLICE))
  return [packages.filter(({ name }) => name === "typescript"), ...parts].filter((part) => part.length > 0)
}

function sliceFolder(npm: Npm): string {
  return join(npm.scratch, "slice")
}

async function installUntimed(
  session: Session,
  npm: Npm,
  phase: string,
  project: Project,
  invocation: Invocation,
): Promise<void> {
  const { files } = session
  const folder = sliceFolder(npm)
  await files.mkdir(folder)
  await writeProject(files, folder, project)
  const { ok, timedOut, errorText } = await runNpm(session, npm, invocation)
  await removeTree(files, folder)
  if (errorText.includes("ENOSPC")) {
    throw new Failure({ code: "ENOSPC", path: npm.cache, message: `npm ran out of space while ${phase}.` })
  }
  if (ok) return
  const message = `npm failed while ${phase}, before anything was timed. Check its registry settings and the network, or leave npm_ci out with --only. ${timedOut ? `It took over ${SETUP_LIMIT_S} s.` : errorText}`
  throw new Failure({ code: "NPM_SETUP", message })
}

async function fetchAll(session: Session, npm: Npm, packages: Package[]): Promise<void> {
  const registries = await readRegistries(session, npm)
  const invocation: Invocation = {
    args: [...installArguments(npm, sliceFolder(npm)), ...FETCH_ARGUMENTS, ...registries.args],
    env: { ...process.env, ...registries.env, NODE_DISABLE_COMPILE_CACHE: "1" },
    limitSeconds: SETUP_LIMIT_S,
  }
  const phase = "filling the npm cache"
  session.report.phase({ phase, metric: "npm_ci", total: packages.length, unit: "packages" })
  let done = 0
  for (const slice of slices(packages)) {
    await installUntimed(session, npm, phase, sliceProject(slice, registries.of), invocation)
    done += slice.length
    session.report.advance(done)
  }
}

/**
 * An offline install plans the tree, then finds each package by its hash. The hashes are already checked. This checks
 * that npm plans the real project with no registry, and that it installs from this cache.
 */
async function checkOffline(session: Session, npm: Npm, sample: Package[]): Promise<void> {
  const phase = "proving the npm cache offline"
  session.report.phase({ phase, metric: "npm_ci", run: 1, runs: 1 })
  const offline = offlineInstall(npm, sliceFolder(npm), SETUP_LIMIT_S)
  await installUntimed(session, npm, phase, timedProject(), { ...offline, args: [...offline.args, "--dry-run"] })
  await installUntimed(
    session,
    npm,
    phase,
    sliceProject(sample, () => NO_REGISTRY),
    offline,
  )
}

async function missingFrom({ files, signal }: Session, npm: Npm, packages: Package[]): Promise<Package[]> {
  const missing: Package[] = []
  for (const one of packages) {
    signal.throwIfAborted()
    if (!(await isCached(files, npm, one))) missing.push(one)
  }
  return missing
}

function unless(code: string): (error: unknown) => void {
  return (error) => {
    if (!hasCode(error, code)) throw error
  }
}

async function fill(session: Session, npm: Npm, packages: Package[]): Promise<void> {
  // An index entry for lost content would keep npm from fetching it. Another run may be adding entries meanwhile.
  await removeTree(session.files, join(npm.cache, "_cacache", "index-v5")).catch(unless("ENOTEMPTY"))
  await fetchAll(session, npm, packages)
  const [absent] = await missingFrom(session, npm, packages)
  if (!absent) return
  const message = `npm reported success but did not put ${absent.name}@${absent.version} into its cache, so nothing was timed. Use the npm that comes with Node, or leave npm_ci out with --only.`
  throw new Failure({ code: "NPM_SETUP", path: npm.cache, message })
}

/** Makes sure that the cache holds every package, and that this npm can install them with no network. */
async function prepareCache(session: Session, npm: Npm): Promise<void> {
  const { files, report } = session
  report.phase({ phase: "checking the npm cache", metric: "npm_ci" })
  await removeSymlinks(files, npm.cache)
  await files.mkdir(npm.cache)
  const packages = neededPackages()
  const missing = await missingFrom(session, npm, packages)
  const proof = join(npm.cache, `proved-${shortHash(JSON.stringify([npm.argv, npm.version, timedProject()]))}`)
  if (missing.length > 0) await fill(session, npm, missing)
  else if (await ifExists(files.lstat(proof))) return

  await checkOffline(session, npm, (missing.length > 0 ? missing : packages).slice(0, CHECKED_PACKAGES))
  await files.writeNew(proof, "").catch(unless("EEXIST"))
}

/** Finds npm and fills its cache. Nothing here is timed. */
export async function prepareNpm(session: Session): Promise<Npm> {
  const { files, report, runId } = session
  const program = await findNpm(files)
  if (!program) {
    const message = "npm was not found beside node or on PATH. Install it, or leave npm_ci out with --only."
    throw new Failure({ code: "NPM_SETUP", message })
  }
  const npm = { ...program, cache: join(await openTemporaryFolder(files), "npm-cache"), scratch: runScratchPath(runId) }
  await files.mkdir(npm.scratch)
  if (npm.version === null) {
    const { ok, stdout } = await runNpm(session, npm, { args: ["--version"], env: process.env, limitSeconds: 60 })
    npm.version = ok ? stdout.trim().slice(0, 40) : null
  }
  report.facts({ npm: npm.version })
  await prepareCache(session, npm)
  return npm
}
