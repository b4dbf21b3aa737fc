/** The user's project in a trial: where it may be used, and how it reaches a sandbox. */
import { createReadStream, promises as fs } from "node:fs"
import { resolve } from "node:path"
import { uniq } from "es-toolkit"
import { withWorkspace } from "../../directory/workspace/open"
import type { TrialSettings } from "../../options/settings"
import { toBytes, toByteText, toText, type Workspace } from "../../options/workspace"
import { runProgram } from "../../process/spawn"
import { asClause, Failure, hasCode, UsageError } from "../../result/failure"
import { safeFailure } from "../../result/redact"
import { formatBytes } from "../../result/units"
import type { Provider } from "../core/provider"
import type { Sandbox } from "../core/sandbox"
import type { Store } from "../core/store"
import { LARGEST_FILE_BYTES } from "../transfer/limit"
import type { Trial } from "./trial"

const PIECE_BYTES = 1 << 20
const LOOKUP_S = 5

/** Whether its sandboxes cannot read the user's files. */
export function isRemote({ host, disposable }: Provider): boolean {
  return disposable || !host?.local
}

/** The folders of this machine under which a store and its sandboxes are written. */
function localFolders({ store: { recipe }, provider }: { store: Store; provider: Provider }): string[] {
  if (!provider.host?.local) return []
  const paths = [/^dir:(.*)/s.exec(recipe.spec)?.[1], recipe.parent, provider.options.scratch]
  return paths.flatMap((path) => (typeof path === "string" ? resolve(path) : []))
}

/** The real path of the folder, or of its nearest parent that exists. A shell finds it, as a store may hang. */
async function realFolder(path: string): Promise<string> {
  const script = 'until cd -P "$1" 2>/dev/null; do set -- "$(dirname "$1")"; done; pwd -P'
  const { stdout } = await runProgram(["/bin/sh", "-c", script, "sh", path], { limitSeconds: LOOKUP_S })
  return stdout.replace(/\n$/, "") || path
}

/** Adds the list of the workspace, if there is one. It contacts nothing, and throws a UsageError if it cannot be used. */
export async function withTrialWorkspace<Settings extends TrialSettings>(
  settings: Settings,
  placed: { store: Store; provider: Provider }[],
  signal?: AbortSignal,
): Promise<Settings> {
  const folders = settings.workspace === undefined ? [] : uniq(placed.flatMap(localFolders))
  const listed = await withWorkspace(settings, [...folders, ...(await Promise.all(folders.map(realFolder)))], signal)
  const bytes = listed.project?.summary.bytes ?? 0
  if (bytes > LARGEST_FILE_BYTES && placed.some(({ provider }) => isRemote(provider))) {
    throw new UsageError(`--workspace has ${formatBytes(bytes)}, and at most 5 GB can be sent to a sandbox`)
  }
  return listed
}

/** The bytes of all files, in their order. */
async function* dataOf({ root, entries }: Workspace): AsyncGenerator<Buffer> {
  for (const { name, size, seconds, nanoseconds } of entries.filter((entry) => entry.size > 0)) {
    const path = toBytes(toByteText(root) + name)
    yield* size > PIECE_BYTES
      ? createReadStream(path, { highWaterMark: PIECE_BYTES, end: size - 1 })
      : [await fs.readFile(path)]
    const stats = await fs.lstat(path, { bigint: true })
    if (Number(stats.size) !== size || stats.mtimeNs !== BigInt(seconds) * 1_000_000_000n + BigInt(nanoseconds)) {
      const message = `The workspace's file ${root}${toText(name)} changed during the run. Run again.`
      throw new Failure({ code: "WORKSPACE_CHANGED", message })
    }
  }
}

const sentTo = new WeakSet<Sandbox>()

/** Puts what the copy needs on the sandbox's own disk, once. Returns the project as the sandbox finds it. */
export async function sendWorkspace(trial: Trial, sandbox: Sandbox): Promise<Workspace> {
  const { signal } = trial
  const project = projectFor(trial) as Workspace
  const names = { entries: "workspace.json", data: "workspace.data" }
  const send = async (): Promise<void> => {
    await sandbox.files.write(names.entries, JSON.stringify(project.entries), { signal })
    if (!project.isRemote) return
    const total = project.summary.bytes
    const onProgress = (done: number): void =>
      trial.progress({ phase: "sending the workspace", done, total, unit: "bytes" })
    await sandbox.files.upload(names.data, dataOf(project), { size: total, signal, onProgress })
  }
  if (!sentTo.has(sandbox)) {
    await send().catch((error: unknown) => {
      signal.throwIfAborted()
      if (hasCode(error, "WORKSPACE_CHANGED")) throw error
      const message = `The workspace could not be sent to the sandbox's own disk: ${asClause(safeFailure(error).message)}.`
      throw new Failure({ code: "WORKSPACE_NOT_SENT", message })
    })
    sentTo.add(sandbox)
  }
  return { ...project, sent: { entries: `${sandbox.root}/${names.entries}`, data: `${sandbox.root}/${names.data}` } }
}

export function projectFor({ settings: { project }, provider }: Trial): Workspace | undefined {
  return project && { ...project, isRemote: isRemote(provider) }
}
