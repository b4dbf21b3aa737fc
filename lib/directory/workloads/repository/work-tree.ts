/** The source tree on the store: writing it without git, editing it, walking it and checking it. */
import { constants } from "node:fs"
import { dirname, join } from "node:path"
import { Failure } from "../../../result/failure"
import { formatCount } from "../../../result/units"
import { CREATE } from "../../target/files"
import { CHECKOUT_FOLDER } from "../../target/names"
import { inThreadPool, listFiles } from "../../target/tree"
import { commit, pollTask } from "../sampling/poll-task"
import { BLOCK_BYTES, checkSize, dataMismatch, eventually, readBlocks, sampleIndexes } from "../sampling/read-back"
import type { Session } from "../sampling/session"
import type { TreeDigest } from "./digest"
import { contentOf, differsIn, type SourceFile, sourceFiles, type Version } from "./source"

/** How many unchanged files, and how many changed ones, have their content read back. */
const CHECKED_FILES = 12

/** Where the mode `checkout` leaves its working tree. */
export function checkoutPath({ work }: Session): string {
  return join(work.path, CHECKOUT_FOLDER)
}

export function requireTreeLoops({ engine }: Session): void {
  if (engine.name === "native") return
  const message =
    "Only the native engine has the tree loops. Leave out --engine js if you gave it. Otherwise, install a C++ compiler and reinstall."
  throw new Failure({ code: "UNSUPPORTED", message }, "unsupported")
}

export function changedFiles(count: number, version: Version): SourceFile[] {
  const changed: SourceFile[] = []
  for (const file of sourceFiles(count)) if (differsIn(version, file)) changed.push(file)
  return changed
}

function write({ files, signal }: Session, path: string, flags: number, content: Buffer): Promise<void> {
  signal.throwIfAborted()
  return files.withFile(path, flags, (file) => file.write(content))
}

/** Writes the branch `main` with only mkdir and new files, which an object store allows too. */
export async function writeTree(session: Session, tree: string): Promise<void> {
  const { files, report, settings } = session
  await files.mkdir(tree)
  let folder = "."
  // A folder's first file follows that of its parent.
  for (const { path } of sourceFiles(settings.files)) {
    session.signal.throwIfAborted()
    if (dirname(path) !== folder) await files.mkdir(join(tree, dirname(path)))
    folder = dirname(path)
  }
  await inThreadPool(sourceFiles(settings.files), async (file) => {
    await write(session, join(tree, file.path), CREATE, contentOf(file, "main"))
    report.advance(file.index)
  })
  // An object store may refuse a file just after it was closed, also by a reader. So the wait is for a file outside the tree.
  const last = `${tree}.last`
  await write(session, last, CREATE, Buffer.from("last"))
  await commit(session)
  await eventually(session, async () => void (await files.readStart(last, 4)))
}

/** Saves over the files one after the other, as an editor does. Returns the seconds, without generating the text. */
export async function editFiles(session: Session, tree: string, edited: SourceFile[]): Promise<number> {
  let ms = 0
  for (const file of edited) {
    const content = contentOf(file, "edited")
    const began = performance.now()
    await write(session, join(tree, file.path), constants.O_WRONLY | constants.O_TRUNC, content)
    ms += performance.now() - began
  }
  return ms / 1000
}

function treeMismatch(tree: string, what: string): Failure {
  return new Failure({
    code: "TREE_MISMATCH",
    path: tree,
    message: `The store lost or changed files in ${tree}: ${what}.`,
  })
}

/** Times the tree loop, and checks what it found. The time for the checksums is left out. */
export async function walkTree(session: Session, tree: string, read: boolean, expected: TreeDigest): Promise<number> {
  const paths = Array.from({ length: session.settings.jobs }, () => tree)
  const workers = await pollTask(session, session.engine.start({ kind: "tree", paths, read }))
  const sum = (key: "files" | "bytes" | "digest"): number => workers.reduce((total, worker) => total + worker[key], 0)
  for (const key of ["files", "bytes"] as const) {
    if (sum(key) !== expected[key])
      throw treeMismatch(tree, `it has ${formatCount(sum(key))} ${key}, not ${formatCount(expected[key])}`)
  }
  if (sum("digest") % 2 ** 32 !== (read ? expected.contents : expected.sizes)) {
    throw treeMismatch(tree, `the files' ${read ? "contents" : "names or sizes"} are not those that were written`)
  }
  const end = Math.max(...workers.map(({ endNs, checkNs }) => endNs - checkNs))
  return (end - Math.min(...workers.map(({ startNs }) => startNs))) / 1e9
}

async function checkContent(session: Session, tree: string, file: SourceFile, version: Version): Promise<void> {
  const [path, content] = [join(tree, file.path), contentOf(file, version)]
  const last = Math.floor((content.length - 1) / BLOCK_BYTES) * BLOCK_BYTES
  const blocks = [...new Set([0, last])].map((offset) => ({
    offset,
    length: Math.min(BLOCK_BYTES, content.length - offset),
  }))
  const found = await readBlocks(session, path, blocks)
  const wrong = blocks.find(({ offset, length }, at) => !found[at]?.equals(content.subarray(offset, offset + length)))
  if (wrong) throw dataMismatch(path, wrong.offset)
}

/** Checks the count and the size of the files, and a sample of their contents, past the page cache. */
export async function checkTree(session: Session, tree: string, version: Version): Promise<void> {
  const { files, report, settings, signal } = session
  await eventually(session, async () => {
    const { length } = await listFiles(files, tree, signal, join(tree, ".git"))
    if (length !== settings.files)
      throw treeMismatch(tree, `it has ${formatCount(length)} files, not ${formatCount(settings.files)}`)
  })
  const changed = changedFiles(settings.files, version)
  const sampled = new Set([
    ...sampleIndexes(settings.files, CHECKED_FILES, 0),
    ...sampleIndexes(changed.length, CHECKED_FILES, 0).map((at) => changed[at]?.index),
  ])
  const sample: SourceFile[] = []
  await inThreadPool(sourceFiles(settings.files), async (file) => {
    signal.throwIfAborted()
    if (sampled.has(file.index)) sample.push(file)
    await eventually(session, () => checkSize(session, join(tree, file.path), contentOf(file, version).length))
    report.advance(file.index)
  })
  for (const file of sample) await eventually(session, () => checkContent(session, tree, file, version))
}
