import { basename, dirname, join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { retakeIfPaused } from "../../process/pauses"
import type { Harness, Target } from "../../result/directory-schema"
import { Failure, hasCode, systemFailure } from "../../result/failure"
import { median } from "../../result/statistics"
import { warnings } from "../../result/warnings"
import type { Engine } from "../engine/engine"
import { type Selection, selectEngine } from "../engine/select"
import { isLocal, locate, measureSpace, mountName, targetWarnings } from "../target/describe"
import { type Files, ifExists } from "../target/files"
import { birthOf, mountChanged, requireFileSystem } from "../target/mount-identity"
import { contains, findMount, readMounts } from "../target/mount-table"
import { WORK_FOLDER } from "../target/names"
import { temporaryFolderPath } from "../target/temporary-folder"
import { makeFolders } from "../target/work-folder"
import { npmBesideNode } from "../workloads/npm/program"
import { commit } from "../workloads/sampling/poll-task"
import type { Session } from "../workloads/sampling/session"
import { insideWorkspace } from "../workspace/open"
import type { Event, Request } from "./protocol"

type Tools = Pick<Session, "files" | "report">

/** A child that serves many requests finds these only once. */
const selections = new Map<string, Selection>()
const clockCosts = new Map<Engine, number>()
let realFolder: string | undefined
let npm: ReturnType<typeof npmBesideNode> | undefined

/** For `Files.localFolders`: in a session, the directory and the temporary folder, if they are on the kernel's own file systems. */
export function findLocalFolders({ dir }: Request): string[] {
  if (dir !== realFolder) return []
  const mounts = readMounts()
  const isOnLocal = (path: string): boolean => isLocal({ fs_type: findMount(mounts, path)?.type ?? null })
  return [dir, temporaryFolderPath()].filter((path) => isOnLocal(path) && isOnLocal(join(path, WORK_FOLDER)))
}

export async function loadEngine({ settings, dir }: Request, { files, report }: Tools): Promise<Engine> {
  // On a hung mount the engine still loads, so that the result can name it.
  const avoid = (): Promise<string> => Promise.race([files.realpath(dir).catch(() => dir), sleep(250, dir)])
  try {
    const selection = selections.get(settings.engine) ?? selectEngine(settings.engine, await avoid())
    selections.set(settings.engine, selection)
    const { engine, fallbackReason } = selection
    files.engine = engine
    report.facts({ engine: engine.name })
    const reason = fallbackReason === null ? "it was asked for" : `the addon did not load (${fallbackReason})`
    if (engine.name === "js") report.warn(warnings.jsEngine(reason))
    return engine
  } catch (error) {
    const message = `The native engine is not available: ${(error as Error).message}. Install a C++ compiler and reinstall, or use --engine js.`
    throw new Failure({ code: "NO_NATIVE_ENGINE", message })
  }
}

/** A directory on a dead mount, or a forbidden one, counts as found: that is an error to report, not a typo. */
export async function findDirectory(files: Files, dir: string): Promise<boolean> {
  try {
    return (await files.lstat(await files.realpath(dir))).isDirectory()
  } catch (error) {
    return !hasCode(error, "ENOENT", "ENOTDIR", "ENAMETOOLONG")
  }
}

/** The real path, and the deepest part of it that exists. */
async function resolve(files: Files, path: string): Promise<{ real: string; existing: string }> {
  const real = await ifExists(files.realpath(path))
  if (real !== null) return { real, existing: real }
  const parent = await resolve(files, dirname(path))
  return { ...parent, real: join(parent.real, basename(path)) }
}

export async function openTarget(
  { born: expectedBirth, dir, environment, keepAlive, mode, mount: expectedMount, settings }: Request,
  { files, report, mount, send }: Tools & Pick<Session, "mount"> & { send(event: Event): void },
  create: boolean,
): Promise<Target> {
  npm ??= npmBesideNode(files)
  report.facts({ npm: (await npm)?.version ?? null })
  const { real, existing } = await resolve(files, dir)
  report.facts({ target: locate(real, true) })
  const { project } = settings
  if (project && !project.isRemote && contains(project.root, real)) {
    throw new Failure({ code: "INSIDE_WORKSPACE", message: `${insideWorkspace(real, project.root)}.` })
  }
  if (!(await files.lstat(existing)).isDirectory()) throw systemFailure("ENOTDIR", "lstat", dir)
  // Asking for the space triggers an automount, so the mount is looked up again after it.
  const space = await measureSpace(files, existing)
  // Some stores cannot reload while a file is open, and a watcher may need that reload.
  if (mode !== "watch") await mount.pin(existing)
  const target = { ...locate(real, true), ...space }
  if (keepAlive && real === dir) realFolder = dir
  report.facts({ target })
  const identity = await mount.start(real, expectedMount)
  const born = expectedBirth === undefined ? undefined : await birthOf(files, target.mount_point)
  if (born && expectedBirth && born !== expectedBirth) throw mountChanged(dir)
  if (settings.expect_fs) requireFileSystem(dir, settings.expect_fs, target.fs_type)
  send({ type: "mount", identity, born })
  if (create && (await makeFolders(files, dir))) report.warn(warnings.createdDir(dir, mountName(target)))
  for (const warning of targetWarnings(target, environment)) report.warn(warning)
  return target
}

/** Measures the tool's own cost in every figure: reading the clock, and a commit command that does nothing. */
export async function measureHarness(session: Session): Promise<void> {
  const { engine, report, settings } = session
  const clock_ns = clockCosts.get(engine) ?? engine.clockCostNs()
  clockCosts.set(engine, clock_ns)
  const harness: Harness = { clock_ns, generator: engine.generator }
  if (settings.commit !== null) {
    const samples: number[] = []
    const take = (): Promise<number> => commit(session, ":")
    while (samples.length < 3) samples.push(await retakeIfPaused(take, () => undefined))
    harness.empty_commit_ms = median(samples) * 1000
  }
  report.facts({ harness })
}
