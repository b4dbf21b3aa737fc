import type { Progress } from "../../directory/options"
import { digestOf } from "../../options/digest"
import { commandDigests, type Settings, type TrialSettings } from "../../options/settings"
import type { DirectoryResult, Mode } from "../../result/directory-schema"
import { METRICS } from "../../result/metrics"
import { redactedOutput } from "../../result/redact"
import { HIDDEN } from "../../result/redactor"
import type { BenchOptions, Mount } from "../core/mount"
import type { StoreRecorder } from "./store-recorder"
import type { Trial } from "./trial"
import { trialWarnings } from "./warnings"

export interface TurnOptions extends Omit<BenchOptions, "settings"> {
  settings?: Partial<TrialSettings>
  turn?: Pick<Progress, "run" | "runs">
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
  for (const program of new Set(programs)) {
    const failure = await manager.provideProgram(mount.sandbox, program, options.signal ?? signal)
    if (failure) recorder.warn(trialWarnings.notInstalled(failure.message))
  }
  const output = redactedOutput(trial.output)
  const turnSettings = { ...settings, ...options.settings }
  const running = mount.bench(mode, {
    signal,
    ...options,
    settings: turnSettings,
    onEvent: (event) => {
      if (options.onEvent) options.onEvent(event)
      else if ("progress" in event) {
        const { phase, runs, unit } = event.progress
        const turn = (runs || unit) && options.turn
        trial.progress({ ...event.progress, ...turn, phase: `${recorder.store.name}: ${phase}` })
      }
      if ("output" in event) output.write(event.output)
    },
  })
  const result = await running.finally(output.end)
  signal.throwIfAborted()
  recorder.copyFacts(result, { ...trial.asked, ...hiddenCommands(mount, turnSettings, result.settings) })
  return result
}
