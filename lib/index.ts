import { measureRow, pick, run } from "./directory/calls"
import type { Options } from "./directory/options"
import type { DirectoryResult } from "./result/directory-schema"
import type { Measurement } from "./result/measurement-schema"
import type { MetricId } from "./result/metrics"

export { openSession, type Session } from "./directory/open-session"
export type { Options, Progress } from "./directory/options"
export type { DirectoryResult } from "./result/directory-schema"
export { UsageError } from "./result/failure"
export type { Measurement, Warning } from "./result/measurement-schema"
export type { MetricId } from "./result/metrics"
export { parseResult, type Result } from "./result/parse"

/** Creates, the sequential write, `npm ci` and `rm -rf`, or the metrics in `only`. */
export async function runSuite(dir: string, options?: Options): Promise<DirectoryResult> {
  return (await run(dir, "write", options)).result
}

/** Measures any row of a directory, by its id. */
export function measure(id: MetricId, dir: string, options?: Options): Promise<Measurement> {
  return measureRow(id, dir, options)
}

/** Creates 4 KiB files, each with an fsync. In ms. */
export function timeCreate(dir: string, options?: Options): Promise<Measurement> {
  return measure("create", dir, options)
}

/** Writes one large file with one fsync, and leaves it for `timeRead`. In MB/s. */
export function timeWrite(dir: string, options?: Options): Promise<Measurement> {
  return measure("write", dir, options)
}

/** Evicts the file that `timeWrite` left, reads it and checks its sha256. In MB/s. */
export async function timeRead(dir: string, options?: Options): Promise<Measurement> {
  return measure("read", dir, options)
}

/** Installs the pinned project from a local cache. In s. */
export function timeNpmCi(dir: string, options?: Options): Promise<Measurement> {
  return measure("npm_ci", dir, options)
}

/** Installs a tree of its own in `dir` and times removing that tree. In s. */
export async function timeRemove(dir: string, options?: Options): Promise<Measurement> {
  return measure("rm_rf", dir, options)
}

/** Writes a marker for `watch`. The result has `written_at_ms` if it was written, and `error` if not. */
export async function mark(dir: string, name?: string, options?: Options): Promise<DirectoryResult> {
  return (await run(dir, "mark", options, { name })).result
}

/** Waits for a marker, and returns the time since it was written. In ms. */
export async function watch(dir: string, name?: string, options?: Options): Promise<Measurement> {
  return pick("visibility", await run(dir, "watch", options, { name }))
}

/** Tries which operations work on the store. The result has `capabilities`. */
export async function probe(dir: string, options?: Options): Promise<DirectoryResult> {
  return (await run(dir, "probe", options)).result
}

/** Removes what archil-bench left in `dir`, and nothing else. The result has `removed` and `kept`. */
export async function clean(dir: string, options?: Options): Promise<DirectoryResult> {
  return (await run(dir, "clean", options)).result
}
