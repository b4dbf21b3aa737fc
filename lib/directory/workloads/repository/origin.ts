/** The bare repository that is cloned. It is built once, in the temporary folder, and checked once by each process. */
import { createHash } from "node:crypto"
import { createReadStream, promises as fs } from "node:fs"
import { join } from "node:path"
import { Readable } from "node:stream"
import type { RunOptions } from "../../../process/spawn"
import { Failure, hasCode } from "../../../result/failure"
import { METHOD } from "../../../result/metrics"
import { removeTree } from "../../target/remove-tree"
import { openTemporaryFolder, runScratchPath } from "../../target/temporary-folder"
import { listFiles } from "../../target/tree"
import { endOfOutput, runInGroup } from "../sampling/programs"
import type { Session } from "../sampling/session"
import { AUTHOR, EDIT_MESSAGE, gitCommand } from "./git"
import { contentOf, differsIn, sourceFiles, type Version } from "./source"

export interface Origin {
  path: string
  /** The hash that HEAD must have in each version. */
  commits: Record<Version, string>
}

interface Manifest {
  commits: Origin["commits"]
  sha256: string
}

/** A clone fetches only the branches, so it must make the edited commit itself. */
const REFS: Record<Version, string> = {
  main: "refs/heads/main",
  edited: "refs/expected/edited",
  other: "refs/heads/other",
}

/** The input of `git fast-import`. */
function* importStream({ report, settings }: Session): Generator<string | Buffer> {
  const person = `${AUTHOR.name} <${AUTHOR.email}> ${AUTHOR.date}`
  for (const version of Object.keys(REFS) as Version[]) {
    const message = `${version === "edited" ? EDIT_MESSAGE : version}\n`
    yield `commit ${REFS[version]}\nauthor ${person}\ncommitter ${person}\ndata ${message.length}\n${message}`
    if (version !== "main") yield `from ${REFS.main}\n`
    for (const file of sourceFiles(settings.files)) {
      if (version === "main") report.advance(file.index)
      else if (!differsIn(version, file)) continue
      const content = contentOf(file, version)
      yield Buffer.concat([Buffer.from(`M 100644 inline ${file.path}\ndata ${content.length}\n`), content])
    }
  }
  yield "done\n"
}

/** Reading the repository also puts it in the page cache, so that no clone waits for the disk that holds it. */
async function hashRepository({ files, signal }: Session, path: string): Promise<string> {
  const hash = createHash("sha256")
  for (const file of (await listFiles(files, path, signal)).sort()) {
    hash.update(file.slice(path.length))
    for await (const chunk of createReadStream(file, { signal })) hash.update(chunk)
  }
  return hash.digest("hex")
}

async function build(session: Session, folder: string): Promise<void> {
  const { files, report, settings } = session
  const path = join(folder, "origin.git")
  const git = async (args: string[], input?: RunOptions["input"]): Promise<string> => {
    const [argv, options] = gitCommand([`--git-dir=${path}`, ...args])
    const exit = await runInGroup(session, argv, { ...options, input })
    if (exit.code === 0) return exit.stdout
    const message = `Could not build the repository in ${folder}, before anything was timed. TMPDIR chooses the folder. git said: ${endOfOutput(exit)}`
    throw new Failure({ code: "GIT_SETUP", path: folder, message })
  }
  report.phase({ phase: "building the repository", total: settings.files, unit: "files" })
  await files.mkdir(folder)
  await git(["init", "--bare", "--quiet"])
  await git(["symbolic-ref", "HEAD", REFS.main])
  // Without deltas, as the neighbouring files of the stream have nothing in common.
  await git(
    ["-c", "fastimport.unpackLimit=0", "fast-import", "--quiet", "--done", "--depth=0"],
    Readable.from(importStream(session)),
  )
  const [main = "", edited = "", other = ""] = (await git(["rev-parse", ...Object.values(REFS)])).split("\n")
  const manifest: Manifest = { commits: { main, edited, other }, sha256: await hashRepository(session, path) }
  await files.writeNew(join(folder, "manifest.json"), JSON.stringify(manifest))
}

/** By folder: the hash that this process has already confirmed. */
const confirmed = new Map<string, string>()

/** Null if it is missing or damaged. A damaged repository would make the store look at fault. */
async function load(session: Session, folder: string): Promise<Origin | null> {
  const path = join(folder, "origin.git")
  try {
    const { commits, sha256 } = JSON.parse(
      (await session.files.readStart(join(folder, "manifest.json"), 1024)).toString(),
    ) as Manifest
    if (confirmed.get(folder) !== sha256 && sha256 !== (await hashRepository(session, path))) return null
    confirmed.set(folder, sha256)
    return { path, commits }
  } catch {
    session.signal.throwIfAborted()
    return null
  }
}

export async function openOrigin(session: Session): Promise<Origin> {
  const { files, report, runId, settings } = session
  const folder = join(await openTemporaryFolder(files), `repository-${METHOD}-${settings.files}`)
  report.phase({ phase: "checking the repository" })
  const cached = await load(session, folder)
  if (cached) return cached
  await removeTree(files, folder)
  // Built under this run's name, so that a killed run leaves no half of it, and two runs can build at once.
  const staged = runScratchPath(runId)
  try {
    await build(session, staged)
    await fs.rename(staged, folder).catch((error: unknown) => {
      if (!hasCode(error, "ENOTEMPTY", "EEXIST")) throw error
    })
  } finally {
    await removeTree(files, staged)
  }
  const built = await load(session, folder)
  if (built) return built
  throw new Failure({
    code: "GIT_SETUP",
    path: folder,
    message: `${folder} changed just after it was built. Run again.`,
  })
}
