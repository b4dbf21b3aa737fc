/** From a library call's options to a supervised run, and from its result to one measurement. */
import { resolve } from "node:path"
import { rowName } from "../options/rows"
import { checkLibraryOptions } from "../options/settings"
import type { Mode } from "../result/directory-schema"
import type { Measurement } from "../result/measurement-schema"
import { type MetricId, metricsIn } from "../result/metrics"
import { distinct } from "../result/warnings"
import { CALLBACKS, type Options } from "./options"
import { modeOf, parseSettings } from "./runner/modes"
import { checkDirectory, type Invocation, type Shared, type Supervised, supervise } from "./runner/supervisor"
import { withWorkspace } from "./workspace/open"

export function checkOptions(options: unknown = {}): Options {
  return checkLibraryOptions(options, ["directory"], CALLBACKS)
}

export async function run(
  dir: string,
  mode: Mode,
  options: Options | undefined,
  more?: Pick<Invocation, "name" | "shared">,
): Promise<Supervised> {
  const { signal, onProgress, onOutput, ...flags } = checkOptions(options)
  const settings = await withWorkspace(parseSettings(mode, flags), [resolve(checkDirectory(dir))], signal)
  const supervised = await supervise({
    dir,
    mode,
    settings,
    signal,
    onProgress,
    onOutput,
    ...more,
  })
  signal?.throwIfAborted()
  return supervised
}

/** One measurement of a result, with the engine, the context and the whole run's warnings added. */
export function pick(metric: MetricId, { result, general }: Supervised): Measurement {
  const own = result.measurements[metric] as Measurement
  const install = result.measurements.npm_ci
  // Without the install's measurement beside it, "there was no tree" would not say why.
  const cause = own.status !== "ok" && own.error.code === "NO_TREE" && install?.status !== "ok" && install?.error
  const measurement = cause
    ? { ...own, error: { ...own.error, message: `${own.error.message} ${cause.message}` } }
    : own
  const { method, run_id, started_at, dir, settings } = result
  const { real_path, fs_type, mount_point } = result.target
  return {
    ...measurement,
    ...(result.engine && { engine: result.engine }),
    warnings: distinct([...general, ...measurement.warnings]),
    context: { metric, method, run_id, started_at, dir, real_path, fs_type, mount_point, settings: { ...settings } },
  }
}

export async function measureRow(id: MetricId, dir: string, options?: Options, shared?: Shared): Promise<Measurement> {
  const row = rowName("directory", metricsIn("directory")).parse("the row", id)
  // `exec` would add its own row.
  const others = row === "exec" ? {} : { exec: undefined, prepare: undefined, workspace: undefined }
  const own = { ...checkOptions(options), ...others, only: [row] }
  return pick(row, await run(dir, modeOf(row), own, { shared }))
}
