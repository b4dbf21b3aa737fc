import { createHash } from "node:crypto"
import { join } from "node:path"
import { setTimeout as sleep, setImmediate as yieldToLoop } from "node:timers/promises"
import { CHUNK_BYTES, type Lane, SEED_BYTES } from "../engine/engine"
import { Failure, hasCode } from "../result/failure"
import type { TransferRun } from "../result/measurement-schema"
import { STANDARD_SIZE } from "../result/metrics"
import { warnings } from "../result/warnings"
import { ifExists } from "../target/files"
import { machineId } from "../target/identity"
import { SEQUENTIAL_NAME } from "../target/names"
import { commit, follow } from "./follow"
import { newSeed, writerOf } from "./seed"
import { concurrentRun, type Note, sequentialFiles } from "./sequential-file"
import type { Session, Workload } from "./session"
import { Direct, describeRun, measureRuns } from "./transfer"
import { activeRuns } from "./verify"

/** Digests go first, so that no reader is ever promised a file that is gone. */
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

/** Another run's id, if that run's file now stands at `path`. */
async function otherWriter({ files, runId }: Session, path: string): Promise<string | null> {
  const writer = await files.readStart(path, SEED_BYTES).then(writerOf, () => null)
  return writer === runId ? null : writer
}

/** Who else is at `path`: the run whose data is there, or else one that has claimed the folder. */
async function rivalAt(session: Session, path: string): Promise<string | null> {
  return (await otherWriter(session, path)) ?? (await activeRuns(session))[0] ?? null
}

/** The name was free a moment ago, so a file that has it now is another run's, and not ours to remove. */
async function explainTaken(session: Session, error: Failure): Promise<never> {
  if (!hasCode(error, "EEXIST")) throw error
  const path = error.detail.path as string
  session.work.disown(path)
  throw concurrentRun(path, await rivalAt(session, path))
}

/** Some stores return success and keep nothing. Others show the size only a moment after close. */
async function confirmSize(session: Session, path: string): Promise<void> {
  const { files, settings, work, signal } = session
  const expected = settings.size_bytes
  let found: number | null = null
  for (let wait = 10; wait < 2000; wait *= 2) {
    found = (await ifExists(files.lstat(path)))?.size ?? null
    if (found === expected) return
    await sleep(wait)
    signal.throwIfAborted()
  }
  const rival = await rivalAt(session, path)
  if (rival) {
    work.disown(path)
    throw concurrentRun(path, rival)
  }
  const message = `The store accepted ${expected} bytes for ${path} and now has ${found ?? "no file"}.`
  throw new Failure({ code: "SIZE_MISMATCH", path, message, expected_bytes: expected, found_bytes: found })
}

async function writeOnce(session: Session, lanes: Lane[], direct: boolean, run: number): Promise<TransferRun> {
  const { engine, environment, report, settings, signal, work } = session
  const { size_bytes: size, runs, jobs } = settings
  const paths = lanes.map((lane) => lane.path)
  report.phase({ phase: "removing the previous file", metric: "write" })
  await removePrevious(session, paths)
  signal.throwIfAborted()

  for (const path of paths) work.own(path)
  report.phase({ phase: "writing", metric: "write", run, runs, total: size * jobs, unit: "bytes" })
  const fillAhead = environment.usable_cpus >= 2 * jobs
  const task = engine.start({ kind: "write", lanes, size, direct, commit: settings.commit, fillAhead })
  const written = await follow(session, task).catch((error: Failure) => explainTaken(session, error))
  for (const path of paths) await confirmSize(session, path)
  return describeRun(written)
}

/** Hashes the data by making it again, so the digest is of what was sent and not of what the store gives back. */
async function publish(session: Session, lanes: Lane[]): Promise<void> {
  const { files, report, runId, settings, work } = session
  const written = sequentialFiles(session)
  for (const [index, file] of written.entries()) {
    report.phase({ phase: "hashing", metric: "write", total: settings.size_bytes, unit: "bytes" })
    const sha256 = await hashStream(session, (lanes[index] as Lane).seed)
    const rival = await otherWriter(session, file.data)
    if (rival) {
      work.disown(file.data)
      throw concurrentRun(file.data, rival)
    }
    report.phase({ phase: "saving the digest", metric: "write" })
    const note: Note = { sha256, size_bytes: settings.size_bytes, run_id: runId, machine: machineId() }
    work.own(file.note)
    await files.writeNew(file.note, JSON.stringify(note)).catch((error: Failure) => explainTaken(session, error))
    work.own(file.digest)
    await files.writeNew(file.digest, sha256).catch((error: Failure) => explainTaken(session, error))
  }
  await commit(session)
  for (const path of written.flatMap(Object.values)) work.disown(path)
}

async function run(session: Session): Promise<void> {
  const { report, runId, settings } = session
  const direct = new Direct(session, "write")
  const runs: TransferRun[] = []
  let lanes: Lane[] = []
  while (runs.length < settings.runs) {
    const attempt = (on: boolean): Promise<TransferRun> => {
      lanes = sequentialFiles(session).map((file) => ({ path: file.data, seed: newSeed(runId) }))
      return writeOnce(session, lanes, on, runs.length + 1)
    }
    const wasDirect = direct.on
    const timed = await direct.attempt(attempt)
    // Runs with and without O_DIRECT are not samples of one thing.
    if (wasDirect !== direct.on) runs.length = 0
    runs.push(timed)
  }
  await publish(session, lanes)
  const measurement = measureRuns("write", runs, settings.size_bytes, direct)
  if (settings.size_bytes !== STANDARD_SIZE) measurement.warnings.push(warnings.nonstandardSize(settings.size_bytes))
  report.measured("write", measurement)
}

export const write: Workload = { metrics: ["write"], run }
