import { setTimeout as sleep } from "node:timers/promises"
import { pick } from "es-toolkit"
import { safeFailure } from "../../../result/redact"
import type { CheckResult, Consistency } from "../../../result/trial-schemas/consistency"
import { CHANGE_IDS } from "../../agent/peer/changes"
import { onOneMachine, type Volume } from "../../core/mount"
import { forSharing, type Role, type Store } from "../../core/store"
import { hostFolderSpec, prepareHostFolder } from "../host-folder"
import { lookAgain, recordEnvironment } from "../steps"
import type { StoreRecorder } from "../store-recorder"
import { writeFirstFile } from "../store-run"
import { type Plan, type Setup, sumPlans, type Trial, type TrialKind } from "../trial"
import { trialWarnings } from "../warnings"
import { prepareChanges, REPEATS, tryChange } from "./changes"
import { type Check, judgeError, type Peers, type ReadBack, unsupported, withoutShortOutage } from "./check"
import { append, exclusiveCreate, FILE_LINE, inotify, lockCheck, RANDOM_STEPS, randomOps } from "./file-checks"
import { checkHandoff, type OwnFailures, prepareHandoff } from "./handoff"
import { DENIALS, Peer, REFUSALS } from "./peer"
import { sqlite } from "./sqlite-check"

const CHECKS: Record<string, Check> = {
  exclusive_create: exclusiveCreate,
  flock: lockCheck("flock"),
  fcntl: lockCheck("fcntl"),
  append,
  inotify,
  sqlite,
}

const CHECK_IDS = [...Object.keys(CHECKS), "random_ops", "handoff"]

/** A generous estimate. Most of it is the writes of `random_ops`. */
const BYTES_WRITTEN = 32 * 2 ** 20

/** The roles of the clients that may mount such a store at once. */
const ROLES: Record<Store["sharing"], Role[]> = {
  shared: ["peer", "peer"],
  watchable: ["writer", "watcher"],
  exclusive: ["writer"],
  private: ["writer"],
}

function whyOneClient({ sharing, recipe }: Store): string {
  if (sharing === "private") return "a sandbox's own disk has no second client"
  return `only one sandbox may mount the store at a time${recipe.cwd ? ': its store file does not say "shared": true' : ""}`
}

/** The errors of a client's first plain write that show a rule of the store, and not an outage. */
function readOnlyErrors(client: number, isAlone: boolean): string[] {
  if (client === 0) return []
  // Beside a writer, a client may be read-only, or may not yet see the folder that the writer made.
  return isAlone ? DENIALS : [...REFUSALS, "ENOENT"]
}

/** The trial of one store. A verdict is recorded only once the mounts are known to be in place and working. */
class StoreTrial {
  private readonly found: Consistency = { changes: {}, checks: {} }
  private readonly readBacks = new Map<string, ReadBack>()
  private peers: Peer[] = []
  private clients = 0
  /** Set once the first sandbox has left files for the next. */
  private handoff: OwnFailures | undefined

  constructor(
    private readonly trial: Trial,
    private readonly recorder: StoreRecorder,
  ) {}

  async run(): Promise<void> {
    const { trial, recorder, found } = this
    try {
      trial.signal.throwIfAborted()
      const volume =
        (await trial.manager.createSharedForm(recorder.store, BYTES_WRITTEN)) ??
        (await trial.manager.createStore(recorder.store, BYTES_WRITTEN)).volume
      await writeFirstFile(trial, volume)
      await this.measure(volume)
      await this.closePeers()
      await this.readBack(volume)
      await this.closePeers()
      await this.handOff(volume)
    } catch (error) {
      const mounts = trial.signal.aborted ? [] : this.peers.map(({ mount }) => mount.verify(trial.signal))
      // A lost mount replaces the error that it caused.
      const cause = await Promise.all(mounts).then(
        () => error,
        (lost: unknown) => lost,
      )
      const failure = safeFailure(trial.signal.reason ?? cause)
      trial.fault(failure)
      found.error = failure.detail
    }
    await this.closePeers()
    this.save()
  }

  private async measure(volume: Volume): Promise<void> {
    const { trial, recorder, found } = this
    const [firstRole, secondRole] = ROLES[volume.store.sharing] as [Role, Role?]
    const first = await this.openPeer(volume, firstRole)
    await recordEnvironment(trial, recorder, first.mount)
    await first.call("makeFolder", { name: "" })
    await this.check("random_ops", () => randomOps(first, trial.settings.seed))
    if (recorder.store.sharing === "private") found.checks.handoff = unsupported(whyOneClient(recorder.store))
    else this.handoff = await prepareHandoff(first)
    if (!secondRole) {
      this.skipTheRest("unsupported", whyOneClient(recorder.store))
      return this.handoff && this.settle(first)
    }
    if (secondRole === "watcher") {
      for (const [id, { needsTwoWriters }] of Object.entries(CHECKS)) {
        if (needsTwoWriters) found.checks[id] = unsupported("the store allows only one writer")
      }
    }
    const names = await this.prepare(first)
    const second = await this.openPeer(volume, secondRole)
    const limitS = trial.settings.timeout_s
    if (!(await second.call("awaitFiles", { names, limitMs: limitS * 1000 }))) {
      await this.verifyPeers()
      return this.skipTheRest("never", `the second client did not see the first one's files within ${limitS} s`)
    }
    await this.measureShared([first, second])
  }

  /** Writes every file that both clients use, before the second client can cache their absence. */
  private async prepare(first: Peer): Promise<string[]> {
    const names = await prepareChanges(first)
    for (const [id, { prepare }] of this.dueChecks()) {
      await first.call("makeFolder", { name: id })
      await first.call("write", { name: `${id}/file`, text: `${FILE_LINE}\n` })
      const more = await prepare?.(first).catch(async (error: unknown) => {
        const verdict = judgeError(error)
        await this.verifyPeers(verdict)
        this.found.checks[id] = verdict
      })
      names.push(`${id}/file`, ...(more ?? []))
    }
    await this.verifyPeers()
    await this.settle(first)
    return names
  }

  private async settle(writer: Peer): Promise<void> {
    await writer.commit()
    await sleep((this.recorder.store.settleS ?? 0) * 1000, undefined, { signal: this.trial.signal })
  }

  private async measureShared(peers: Peers): Promise<void> {
    const { trial, recorder, found } = this
    const [one, other] = await Promise.all(peers.map((peer) => peer.call("device", null)))
    found.one_mount =
      onOneMachine(
        trial.provider,
        peers.map(({ mount }) => mount),
      ) && one === other
    if (found.one_mount) recorder.warn(trialWarnings.oneMount())
    trial.announce(`${recorder.store.name}: changes`)
    const changes = await Promise.all(
      CHANGE_IDS.map(async (id) => [id, await tryChange(peers, recorder, id, trial.settings.timeout_s)] as const),
    )
    await this.verifyPeers()
    found.changes = Object.fromEntries(changes)
    for (const [id, { run }] of this.dueChecks()) {
      await this.check(id, () => withoutShortOutage((isRepeat) => run(peers, found.checks, isRepeat)))
    }
    // Each client's files are closed once it has stopped.
    for (const peer of peers) await peer.stop()
    if (this.readBacks.size > 0) for (const peer of peers) await peer.commit()
  }

  private async check(id: string, run: () => Promise<CheckResult | ReadBack>): Promise<void> {
    this.trial.announce(`${this.recorder.store.name}: ${id}`)
    const outcome = await run().catch(judgeError)
    await this.verifyPeers(typeof outcome === "function" ? undefined : outcome)
    if (typeof outcome === "function") this.readBacks.set(id, outcome)
    else this.found.checks[id] = outcome
    this.save()
  }

  /** A new client has no cache that could hide a loss, or make one up. */
  private async readBack(volume: Volume): Promise<void> {
    if (this.readBacks.size === 0) return
    const reader = await this.openPeer(volume, "reader")
    const checks: Record<string, CheckResult> = {}
    await lookAgain(this.trial, reader.mount, async () => {
      for (const [id, readBack] of this.readBacks) {
        const first = await readBack(reader).catch(judgeError)
        // One error may be from a short outage, even if there is no time to look again.
        checks[id] = first.verdict === "holds" ? first : await readBack(reader).catch(judgeError)
      }
      await reader.control()
      return Object.values(checks).every(({ verdict }) => verdict !== "broken")
    })
    Object.assign(this.found.checks, checks)
  }

  /** The next sandbox mounts the store as the first one did. */
  private async handOff(volume: Volume): Promise<void> {
    const { trial, handoff } = this
    if (!handoff) return
    const next = await this.openPeer(volume, ROLES[volume.store.sharing][0] as Role, false)
    await this.check("handoff", () => checkHandoff(trial, next, handoff))
  }

  private dueChecks(): [string, Check][] {
    return Object.entries(CHECKS).filter(([id]) => !this.found.checks[id])
  }

  private skipTheRest(verdict: "unsupported" | "never", detail: string): void {
    for (const id of CHANGE_IDS) this.found.changes[id] = { verdict, lag_ms: null, tries: 0, detail }
    for (const [id] of this.dueChecks()) this.found.checks[id] = unsupported(detail)
  }

  private async openPeer(volume: Volume, role: Role, needsSqlite = volume.store.sharing === "shared"): Promise<Peer> {
    const { trial, recorder } = this
    const { manager, signal } = trial
    trial.announce(`${recorder.store.name}: starting a sandbox for the ${role}`)
    const mount = await manager.openWith({ volume, role })
    const failure = needsSqlite && (await manager.provideProgram(mount.sandbox, "sqlite3", signal))
    if (failure) recorder.warn(trialWarnings.notInstalled(failure.message))
    const peer = new Peer(trial, mount)
    this.peers.push(peer)
    const client = this.clients++
    if (role !== "watcher") await peer.startControls(client, readOnlyErrors(client, this.peers.length === 1))
    return peer
  }

  /** A result that counts against the store may also come from an outage of only one kind of call. */
  private async verifyPeers(result?: CheckResult): Promise<void> {
    await Promise.all(this.peers.map((peer) => peer.control()))
    if (result && result.verdict !== "holds") await Promise.all(this.peers.map((peer) => peer.controlSteps()))
  }

  /** After an abort, the trial's own clean-up removes the sandboxes. */
  private async closePeers(): Promise<void> {
    const peers = this.peers.splice(0)
    await Promise.all(peers.map((peer) => peer.stop()))
    for (const { mount } of peers) if (!this.trial.signal.aborted) await this.trial.manager.close(mount.sandbox)
  }

  private save(): void {
    this.recorder.result.consistency = { ...this.found, checks: pick(this.found.checks, CHECK_IDS) }
    this.trial.save()
  }
}

function plan({ stores }: Setup): Plan {
  return sumPlans(
    stores.map(forSharing).map((store) => {
      const clients = ROLES[store.sharing].length
      const alone = `${RANDOM_STEPS} random operations`
      const shared = `${CHANGE_IDS.length} kinds of change, ${REPEATS} times each, seen from a second sandbox`
      const checks = store.sharing === "shared" ? Object.keys(CHECKS).join(", ") : "inotify"
      const handoff = store.sharing !== "private"
      return {
        sandboxes:
          clients +
          Number(store.sharing === "shared") +
          Number(handoff) +
          Number(store.watchedOnlyOnceWritten === true),
        stores: Number(store.create !== undefined),
        bytes_written: BYTES_WRITTEN,
        steps: [
          `consistency on ${store.name}: ${clients > 1 ? `${shared}; ${checks}; ${alone}` : `only ${alone}`}${handoff ? " and a handoff to a new sandbox" : ""}`,
        ],
      }
    }),
  )
}

/** `archil-bench consistency`: is it safe for two sandboxes to share a store? */
export const consistency: TrialKind = {
  command: "consistency",
  metrics: [],
  defaultStores: (provider) => [provider.volume ? "volume" : (hostFolderSpec(provider) ?? "disk")],
  describe: ({ seed, look_again_s }) => ({ seed, look_again_s }),
  plan,
  async run(trial) {
    await prepareHostFolder(trial.provider)
    for (const recorder of trial.recorders) await new StoreTrial(trial, recorder).run()
  },
}
