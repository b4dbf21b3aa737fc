import type { Progress } from "../../directory/options"
import { MODES } from "../../directory/runner/modes"
import { digestOf } from "../../options/digest"
import { COMMAND_KEYS, commandDigests, type Settings, type TrialSettings } from "../../options/settings"
import { notePause } from "../../process/pauses"
import type { DirectoryResult, Mode } from "../../result/directory-schema"
import { Failure } from "../../result/failure"
import { METRICS } from "../../result/metrics"
import { hideKnownSecrets, redactedOutput } from "../../result/redact"
import { HIDDEN } from "../../result/redactor"
import type { BenchEvent } from "../agent/bench"
import type { Mount } from "../core/mount"
import type { StoreRecorder } from "./store-recorder"
import type { Trial } from "./trial"
import { trialWarnings } from "./warnings"
import { projectFor } from "./workspace"

export interface TurnOptions {
  settings?: Partial<TrialSettings>
  turn?: Pick<Progress, "run" | "runs">
  name?: string
  /** A folder under the mount's `dir` to work in. */
  folder?: string
  /** For `load`: the folder for the files that signal the timed loop to start, and the run to continue after it. */
  barrier?: string
  signal?: AbortSignal
  onEvent?(event: BenchEvent): void
}

/** The digests of a turn's commands. The commit command of a store file is hidden whole, as it may hold any secret. */
function hiddenCommands(mount: Mount, settings: TrialSettings, saved: Settings): Partial<Settings> {
  const commit = (saved.commit && mount.commit(settings.commit)) || null
  const isFromFile = mount.store.recipe.cwd !== undefined && mount.store.commit !== undefined
  return {
    ...commandDigests({ ...settings, commit }),
    ...(commit && isFromFile && { commit: HIDDEN, commit_digest: digestOf(commit) }),
  }
}

/** The sandbox does not know which of its variables are secret, and a mount's source or an error may quote one. */
function withoutSecrets(result: DirectoryResult): DirectoryResult {
  const hide = (value: unknown): unknown => (typeof value === "string" ? hideKnownSecrets(value) : value)
  return JSON.parse(JSON.stringify(result), (key, value: unknown) => {
    if (key === "options" && Array.isArray(value)) return value.map(hide)
    return ["source", "mount_root", "message", "error", ...COMMAND_KEYS].includes(key) ? hide(value) : value
  }) as DirectoryResult
}

async function runInSandbox(
  mount: Mount,
  mode: Mode,
  settings: TrialSettings,
  options: TurnOptions,
): Promise<DirectoryResult> {
  if (mount.lost) throw mount.lost
  const { name, folder, barrier, signal, onEvent } = options
  const { tuning } = mount.store
  const writes = mode === "write" || MODES[mode].writes
  const input = {
    dir: folder ? `${mount.dir}/${folder}` : mount.dir,
    mount: mount.record,
    mode,
    name,
    barrier,
    // `Mount.confirm` has checked the type.
    settings: {
      ...settings,
      expect_fs: undefined,
      traced: settings.traced && mode === "write",
      tuning: tuning && { ...tuning, root: `${mount.sandbox.root}/${mount.use.id}` },
      commit: (writes && mount.commit(settings.commit)) || null,
      // The entries are sent once, as a file.
      project: settings.project && { ...settings.project, entries: [] },
    },
  }
  const result = await mount.sandbox
    .ask("bench", input, { ...mount.variables, signal, onEvent })
    .catch((error: unknown) => Promise.reject(mount.explain(error)))
  if (result.error?.code === "MOUNT_CHANGED") throw mount.explain(new Failure(result.error))
  if (result.error?.code === "PAUSED" || result.warnings.some(({ code }) => code === "paused")) notePause()
  return withoutSecrets(result)
}

/**
 * Runs the directory benchmark on a mount with the trial's settings, and forwards its progress. After an abort of
 * `options.signal` alone, it returns the rows that had ended.
 */
export async function bench(
  trial: Trial,
  recorder: StoreRecorder,
  mount: Mount,
  mode: Mode,
  options: TurnOptions = {},
): Promise<DirectoryResult> {
  const { manager, settings, signal } = trial
  const programs = (options.settings?.only ?? []).flatMap((row) => METRICS[row].program ?? [])
  if (mode === "checkout") programs.push("git")
  for (const program of new Set(programs)) {
    const failure = await manager.provideProgram(mount.sandbox, program, options.signal ?? signal)
    if (failure) recorder.warn(trialWarnings.notInstalled(failure.message))
  }
  const output = redactedOutput(trial.output)
  const turnSettings = { ...settings, project: projectFor(trial), ...options.settings }
  const running = runInSandbox(mount, mode, turnSettings, {
    signal,
    ...options,
    onEvent: (event) => {
      if (options.onEvent) options.onEvent(event)
      else if ("progress" in event) {
        const { phase, runs, unit } = event.progress
        const turn = (runs || unit) && options.turn
        trial.progress({ ...event.progress, ...turn, phase: `${recorder.store.name}: ${phase}` })
      }
      if ("output" in event) output.write(event.output)
      if ("trace" in event) recorder.trace = event.trace
    },
  })
  const result = await running.finally(output.end)
  signal.throwIfAborted()
  if (result.fill_s !== undefined) recorder.fills.push(result.fill_s)
  recorder.copyFacts(result, { ...trial.asked, ...hiddenCommands(mount, turnSettings, result.settings) })
  return result
}
