import { inParallel } from "../../../process/parallel"
import { unlessPaused } from "../../../process/pauses"
import { Failure, failed, isFinding } from "../../../result/failure"
import type { Warning } from "../../../result/measurement-schema"
import { METRICS, type MetricId } from "../../../result/metrics"
import { safeFailure } from "../../../result/redact"
import type { LoadStep } from "../../../result/trial-schemas/load"
import { onOneMachine, type Volume } from "../../core/mount"
import { sh } from "../../core/shell"
import { forSharing, type Store } from "../../core/store"
import { bench } from "../bench"
import { roomNeeded } from "../rows"
import type { Attempt, Outcome } from "../schedule"
import { orFailure } from "../steps"
import type { StoreRecorder } from "../store-recorder"
import { ioSettings } from "../store-run"
import type { Trial } from "../trial"
import { rowOf } from "./curve"
import { closeSandboxes, forEachSandbox, openSandboxes, type Participant, runTogether } from "./participants"

export const ONE_MACHINE: Warning = {
  code: "one-machine",
  message:
    "The sandboxes share one machine, so the curve may flatten at its CPUs or its link and not at the store. Use several ssh hosts, several nodes or a vendor to tell.",
}

/** New sandboxes do the reading if the writers have no neighbour's file, or cannot see it while they run. */
export function readsInNewSandboxes({ sharing, whyNoVisibility }: Store, count: number): boolean {
  return sharing !== "private" && (sharing !== "shared" || count === 1 || whyNoVisibility !== undefined)
}

function ownFolder(index: number): string {
  return `load-${index + 1}`
}

/** One count of sandboxes on one store. */
export class Step {
  private volumes: Volume[] = []
  private participants: Participant[] = []
  private readonly rows: LoadStep["rows"] = {}
  private readonly io: NonNullable<Outcome<LoadStep>["io"]> = []

  constructor(
    private readonly trial: Trial,
    private readonly recorder: StoreRecorder,
    private readonly count: number,
    private readonly earlier: LoadStep[],
    private readonly attempt: Attempt,
  ) {}

  /** A failure fails the rows that have no outcome yet. A retake or the next count starts afresh. */
  async run(): Promise<Outcome<LoadStep>> {
    const { trial, rows, count, io } = this
    let failure: Failure | undefined
    try {
      await this.measureAll()
    } catch (error) {
      failure = safeFailure(trial.signal.reason ?? error)
      for (const metric of trial.settings.only) rows[metric] ??= { status: failure.status, error: failure.detail }
    }
    if (!trial.signal.aborted) await this.removeAll()
    return { sample: { sandboxes: count, rows }, failure, io }
  }

  private async measureAll(): Promise<void> {
    const { only } = this.trial.settings
    const reading = only.filter((metric) => METRICS[metric].readOnly)
    await this.createAll()
    for (const metric of only) if (!reading.includes(metric)) await this.measure(metric, ownFolder)
    if (reading.length > 0 && !only.includes("write")) await this.writeUntimed()
    for (const metric of reading) await this.measure(metric, await this.prepareReaders())
  }

  private async removeAll(): Promise<void> {
    const { manager, settings } = this.trial
    await closeSandboxes(this.trial, this.participants.splice(0))
    await inParallel(new Set(this.volumes.splice(0)), settings.concurrency, (volume) => manager.deleteStore(volume))
  }

  private async createAll(): Promise<void> {
    const { trial, count } = this
    const { store } = this.recorder
    const room = roomNeeded(trial.settings)
    const ofForm = await trial.manager.createSharedForm(store, room * count)
    if (ofForm) this.volumes.push(ofForm)
    const shared = forSharing(store).sharing === "shared"
    const missing = (shared ? 1 : count) - this.volumes.length
    await inParallel(Array.from({ length: missing }), trial.settings.concurrency, async () => {
      this.volumes.push((await trial.manager.createStore(store, shared ? room * count : room)).volume)
    })
    if (shared) this.volumes = Array.from({ length: count }, () => this.volumes[0] as Volume)
    this.participants = await openSandboxes(trial, this.volumes, shared ? "peer" : "writer")
    const mounts = this.participants.map(({ mount }) => mount)
    if (count > 1 && onOneMachine(trial.provider, mounts)) trial.warn(ONE_MACHINE)
  }

  /** A finding about the store, such as that it cannot run git, is the outcome of this row alone. */
  private async measure(metric: MetricId, folderOf: (index: number) => string): Promise<void> {
    const { recorder, participants } = this
    const settings = ioSettings([metric], this.attempt)
    this.trial.announce(`${recorder.store.name}: ${metric} in ${this.count} at once`)
    const shares = await orFailure(this.trial, () =>
      unlessPaused(() => runTogether(this.trial, recorder, participants, metric, { folderOf, settings })),
    )
    if (shares instanceof Failure) {
      if (!isFinding(failed(metric, shares))) throw shares
      this.rows[metric] = { status: shares.status, error: shares.detail }
      return
    }
    for (const { direct } of shares) if (direct !== undefined) this.io.push({ row: metric, direct })
    this.rows[metric] = rowOf(metric, shares, this.earlier)
  }

  private async writeUntimed(): Promise<void> {
    await forEachSandbox(this.participants, this.count, async ({ mount }, index) => {
      const { error } = await bench(this.trial, this.recorder, mount, "write", {
        settings: { only: ["write"], runs: 1 },
        folder: ownFolder(index),
      })
      if (error) throw new Failure(error)
    })
  }

  /** Returns each reader's folder, once the reader can see the complete file there. */
  private async prepareReaders(): Promise<(index: number) => string> {
    const { trial, count } = this
    const { signal, settings } = trial
    const store = forSharing(this.recorder.store)
    if (readsInNewSandboxes(store, count)) {
      await closeSandboxes(trial, this.participants.splice(0))
      this.participants = await openSandboxes(trial, this.volumes, "reader")
    }
    if (store.sharing !== "shared") return ownFolder
    const neighbour = (index: number): string => ownFolder((index + 1) % count)
    await forEachSandbox(this.participants, count, async ({ mount }, index) => {
      const { sandbox, dir } = mount
      const script = sh`tries=${Math.ceil(settings.timeout_s * 5)}
until [ -s ${`${dir}/${neighbour(index)}/archil-bench/seq.sha256`} ]; do
  [ "$((tries -= 1))" -ge 0 ] || { echo "The file did not appear within --timeout." >&2; exit 1; }; sleep 0.2
done`
      await mount.guard(() => sandbox.must("see the neighbour's file", script, { signal }), signal)
    })
    return neighbour
  }
}
