/** For each provider, the sandbox that has all its candidates mounted, or several where one cannot. */
import { uniq } from "es-toolkit"
import { METRICS } from "../../../result/metrics"
import { Mount, type Volume } from "../../core/mount"
import type { Sandbox } from "../../core/sandbox"
import { openSideBySide, type SideBySide } from "../side-by-side"
import type { Trial } from "../trial"
import { trialWarnings } from "../warnings"
import type { Budget } from "./budget"
import type { StoreCandidate } from "./store-candidate"
import { stopAfter } from "./sub-trial"

export class Sandboxes {
  private readonly opened = new Map<Trial, Promise<SideBySide>>()

  constructor(
    private readonly candidates: StoreCandidate[],
    private readonly budget: Budget,
  ) {}

  /** Starts them side by side. A failure is left for the turns to find. */
  async openFor(candidates: StoreCandidate[]): Promise<void> {
    await Promise.allSettled(uniq(candidates.map(({ trial }) => trial)).map((trial) => this.open(trial)))
  }

  async mountOf({ trial, volume }: StoreCandidate): Promise<Mount> {
    const mount = (await this.open(trial)).mounts.get(volume as Volume)
    if (mount instanceof Mount) return mount
    throw mount
  }

  async ifOpen({ trial, volume }: StoreCandidate): Promise<Sandbox | undefined> {
    const opened = await this.opened.get(trial)?.catch(() => undefined)
    const mount = opened?.mounts.get(volume as Volume)
    return mount instanceof Mount ? mount.sandbox : opened?.sandboxes[0]
  }

  async close(trial: Trial): Promise<void> {
    const opened = await this.opened.get(trial)?.catch(() => undefined)
    this.opened.delete(trial)
    for (const sandbox of opened?.sandboxes ?? []) await trial.manager.close(sandbox)
  }

  async closeAll(): Promise<void> {
    await Promise.all([...this.opened.keys()].map((trial) => this.close(trial)))
  }

  private open(trial: Trial): Promise<SideBySide> {
    const opening =
      this.opened.get(trial) ?? stopAfter(this.budget.leftS, trial.signal, ({ signal }) => this.start(trial, signal))
    this.opened.set(trial, opening)
    return opening
  }

  /** The programs of the rows are installed here, so that no turn's limit includes that. */
  private async start(trial: Trial, signal: AbortSignal): Promise<SideBySide> {
    const { manager, provider, settings } = trial
    const usable = this.candidates.filter((candidate) => candidate.trial === trial && !candidate.unusable)
    const samePath = settings.project !== undefined
    const wanted = usable.map((candidate) => ({
      volume: candidate.volume as Volume,
      role: "writer" as const,
      samePath,
    }))
    trial.progress({ phase: `starting a sandbox on ${provider.name}` })
    const opened = await openSideBySide(trial, wanted, signal)
    const programs = uniq(settings.only.filter((row) => row !== "attach").flatMap((row) => METRICS[row].program ?? []))
    for (const sandbox of opened.sandboxes) {
      for (const program of programs) {
        const failure = await manager.provideProgram(sandbox, program, signal)
        if (failure) for (const { recorder } of usable) recorder.warn(trialWarnings.notInstalled(failure.message))
      }
    }
    return opened
  }
}
