/** An agent's return to its checkout, from a new sandbox. Only `run` measures it. */
import { join } from "node:path"
import { succeeded } from "../../result/statistics"
import { isMemory } from "../target/describe"
import { listFiles } from "../target/tree"
import { digestSource } from "./repository/digest"
import { requireGit } from "./repository/git"
import { sourceFiles } from "./repository/source"
import { firstStatus } from "./repository/steps"
import { checkoutPath, requireTreeLoops, walkTree } from "./repository/work-tree"
import { COLD_SHARE, cacheState } from "./sampling/cache-state"
import { pollTask } from "./sampling/poll-task"
import { withRowTimeout } from "./sampling/programs"
import { sampleIndexes } from "./sampling/read-back"
import { Sampler } from "./sampling/sampler"
import type { Session } from "./sampling/session"

/** So few files that looking at them leaves the rest of a new mount cold. */
const INSPECTED_FILES = 4

/** Returns the share of the checkout in the page cache. If any of a few files is there, every file is evicted first. */
async function evict(session: Session, tree: string): Promise<number | null> {
  const { engine, files, settings, signal, target } = session
  const resident = async (paths: string[], evict: boolean): Promise<number | null> =>
    (await pollTask(session, engine.start({ kind: "cache", files: paths, evict }))).resident
  const indexes = sampleIndexes(settings.files, INSPECTED_FILES, 0)
  const sample: string[] = []
  for (const { index, path } of sourceFiles(settings.files)) if (indexes.includes(index)) sample.push(join(tree, path))
  const share = await resident(sample, false)
  if (share === null || share <= COLD_SHARE || settings.keep_cache || isMemory(target)) return share
  return resident(await listFiles(files, tree, signal), true)
}

export async function workload(session: Session): Promise<void> {
  const { report, settings, signal } = session
  requireTreeLoops(session)
  const program = await requireGit(session)
  const tree = checkoutPath(session)
  const digest = await digestSource(settings.files, signal)
  const sampler = new Sampler(session, "agent_resume")
  let share: number | null = null
  const prepare = async (): Promise<() => Promise<[number, number]>> => {
    share = await withRowTimeout(session, "evicting the checkout", (limited) => evict(limited, tree))
    report.phase({ phase: "resuming", metric: "agent_resume", total: settings.files, unit: "files" })
    return () =>
      withRowTimeout(session, "resuming", async (limited) => [
        await firstStatus(limited),
        await walkTree(limited, tree, true, digest),
      ])
  }
  const [status, read] = await sampler.take(prepare, { once: true })
  const parts = { git_status: [status], tree_read: [read] }
  sampler.report({
    ...succeeded("agent_resume", [status + read]),
    ...cacheState(session, [share]),
    parts,
    program,
    files: settings.files,
  })
}
