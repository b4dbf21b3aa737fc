import { createHash } from "node:crypto"
import { join } from "node:path"
import { setImmediate as yieldToLoop } from "node:timers/promises"
import { type Failure, hasCode } from "../../result/failure"
import type { TransferRun, Warning } from "../../result/measurement-schema"
import { oneOfEachCode } from "../../result/warnings"
import { CHUNK_BYTES, SEED_BYTES, type WorkerInput, type Written } from "../engine/engine"
import { ifExists } from "../target/files"
import { bootTime, machineId } from "../target/identity"
import { SEQUENTIAL_NAME } from "../target/names"
import { Direct } from "./sampling/direct"
import { commit, pollTask } from "./sampling/poll-task"
import {
  BLOCK_BYTES,
  checkBlocks,
  checkSize,
  checkText,
  eventually,
  readBlocks,
  sampleIndexes,
} from "./sampling/read-back"
import { Sampler } from "./sampling/sampler"
import { newSeed, writerOf } from "./sampling/seed"
import type { Session } from "./sampling/session"
import { activeRuns, concurrentRun, type FileInfo, type SequentialFile, sequentialFiles } from "./sequential/file"
import { burstWarnings, dataWarnings, describeRun, hasSpareCpus, measureRuns } from "./sequential/throughput"

/** How many blocks of each file are read back. */
const CHECKED_BLOCKS = 8

/** Deletes the digests first, so that a reader never finds a digest without its file. */
async function removePrevious({ files, work }: Session, known: string[]): Promise<void> {
  const listed = ((await ifExists(files.list(work.path))) ?? []).filter((entry) => SEQUENTIAL_NAME.test(entry.name))
  const paths = [...new Set([...listed.map((entry) => join(work.path, entry.name)), ...known])]
  const digests = paths.filter((path) => path.endsWith(".sha256"))
  for (const path of new Set([...digests, ...paths])) await files.unlink(path)
  await work.ensure()
  // Keeps the delete out of the next timed fsync. Not every store can sync a folder.
  await files.syncFolder(work.path).catch(() => undefined)
}

async function hashStream({ engine, settings, signal, report }: Session, seed: Uint8Array): Promise<string> {
  const hash = createHash("sha256")
  const buffer = Buffer.alloc(CHUNK_BYTES)
  for (let index = 0; index * CHUNK_BYTES < settings.size_bytes; index++) {
    const chunk = buffer.subarray(0, Math.min(CHUNK_BYTES, settings.size_bytes - index * CHUNK_BYTES))
    engine.fill(seed, index, chunk)
    hash.update(chunk)
    if (index % 16 !== 15) continue
    report.advance(index * CHUNK_BYTES)
    await yieldToLoop()
    signal.throwIfAborted()
  }
  return hash.digest("hex")
}

/** Another run's id, if the file at `path` holds that run's data. */
async function otherWriter(session: Session, path: string): Promise<string | null> {
  const [start] = await readBlocks(session, path, [{ offset: 0, length: SEED_BYTES }]).catch(() => [])
  const writer = start ? writerOf(start) : null
  return writer === session.runId ? null : writer
}

/** The other run whose data is at `path`, or else one that has claimed the folder. */
async function otherRunAt(session: Session, path: string): Promise<string | null> {
  return (await otherWriter(session, path)) ?? (await activeRuns(session))[0] ?? null
}

/** The name was free a moment ago, so the file is another run's, and must not be removed. */
async function explainExisting(session: Session, error: Failure): Promise<never> {
  if (!hasCode(error, "EEXIST")) throw error
  const path = error.detail.path as string
  session.work.disown(path)
  throw concurrentRun(path, await otherRunAt(session, path))
}

/** If a read-back failed because another run wrote `data`, then `paths` are that run's, and must not be removed. */
async function explainMismatch(session: Session, error: unknown, data: string, paths: string[]): Promise<never> {
  session.signal.throwIfAborted()
  const otherRun = await otherRunAt(session, data)
  if (!otherRun) throw error
  for (const path of paths) session.work.disown(path)
  throw concurrentRun(data, otherRun)
}

/** Checks the file's size and a sample of its blocks, too few to warm a cache for the read. */
async function checkFile(session: Session, worker: WorkerInput, run: number): Promise<void> {
  const { size_bytes: size } = session.settings
  const blocks = sampleIndexes(Math.ceil(size / BLOCK_BYTES), CHECKED_BLOCKS, run).map((index) => ({
    offset: index * BLOCK_BYTES,
    length: Math.min(BLOCK_BYTES, size - index * BLOCK_BYTES),
  }))
  try {
    await eventually(session, () => checkSize(session, worker.path, size))
    await eventually(session, () => checkBlocks(session, worker, blocks))
  } catch (error) {
    await explainMismatch(session, error, worker.path, [worker.path])
  }
}

async function prepare(
  session: Session,
  direct: boolean,
  run: number,
): Promise<() => Promise<[WorkerInput[], Written[]]>> {
  const { committing, engine, report, runId, settings, work } = session
  const { size_bytes: size, runs, jobs } = settings
  const workers = sequentialFiles(session).map((file) => ({ path: file.data, seed: newSeed(runId) }))
  const paths = workers.map((worker) => worker.path)
  report.phase({ phase: "removing the previous file", metric: "write" })
  await removePrevious(session, paths)
  return async () => {
    for (const path of paths) work.own(path)
    report.phase({ phase: "writing", metric: "write", run, runs, total: size * jobs, unit: "bytes" })
    const task = engine.start({ kind: "write", workers, size, direct, fillAhead: hasSpareCpus(session), ...committing })
    return [workers, await pollTask(session, task).catch((error: Failure) => explainExisting(session, error))]
  }
}

/** Saves the digests. The data is generated again for this, so a digest does not depend on what the store returns. */
async function publish(session: Session, workers: WorkerInput[]): Promise<void> {
  const { files, report, runId, settings, work } = session
  const written = sequentialFiles(session)
  const saved: { file: SequentialFile; path: string; text: string }[] = []
  for (const [index, file] of written.entries()) {
    report.phase({ phase: "hashing", metric: "write", total: settings.size_bytes, unit: "bytes" })
    const sha256 = await hashStream(session, (workers[index] as WorkerInput).seed)
    const otherRun = await otherWriter(session, file.data)
    if (otherRun) {
      work.disown(file.data)
      throw concurrentRun(file.data, otherRun)
    }
    await session.mount.check()
    report.phase({ phase: "saving the digest", metric: "write" })
    const info: FileInfo = {
      sha256,
      size_bytes: settings.size_bytes,
      run_id: runId,
      machine: machineId(),
      booted_at: bootTime(),
    }
    for (const [path, text] of [
      [file.info, JSON.stringify(info)],
      [file.digest, sha256],
    ] as const) {
      work.own(path)
      await files.writeNew(path, text).catch((error: Failure) => explainExisting(session, error))
      saved.push({ file, path, text })
    }
  }
  await commit(session)
  for (const { file, path, text } of saved) {
    await eventually(session, () => checkText(session, path, text)).catch((error: unknown) =>
      explainMismatch(session, error, file.data, Object.values(file)),
    )
  }
  for (const path of written.flatMap(Object.values)) work.disown(path)
}

export async function workload(session: Session): Promise<void> {
  const { report, settings } = session
  const direct = new Direct(session, "write")
  const sampler = new Sampler(session, "write")
  const runs: TransferRun[] = []
  let workers: WorkerInput[] = []
  const notes: Warning[] = []
  while (runs.length < settings.runs) {
    const wasDirect = direct.on
    const run = runs.length + 1
    const [inputs, written] = await direct.attempt((on) => sampler.take(() => prepare(session, on, run)))
    workers = inputs
    report.phase({ phase: "checking the file", metric: "write" })
    for (const worker of workers) await checkFile(session, worker, run)
    // Runs with and without O_DIRECT must not be pooled.
    if (wasDirect !== direct.on) runs.length = 0
    runs.push(describeRun(written))
    notes.push(...dataWarnings(session, written), ...burstWarnings("write", written))
  }
  await publish(session, workers)
  const measurement = measureRuns("write", runs, settings.size_bytes, direct)
  measurement.warnings.push(...oneOfEachCode(notes))
  sampler.report(measurement)
}
