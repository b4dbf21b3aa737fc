import { type SavedFinding, unfinished } from "../../result/findings/finding"
import type { ErrorDetail } from "../../result/measurement-schema"
import { hideKnownSecrets, safeFailure } from "../../result/redact"
import type { Mount } from "../core/mount"
import { withStepLimit } from "./steps"
import type { StoreRecorder } from "./store-recorder"
import type { Plan, Setup, Trial, TrialKind } from "./trial"

/** Work that gives findings about each store of a trial. It records its own failure, also after an abort. */
export type Check = Pick<TrialKind, "plan" | "run">

const ROOM_BYTES = 2 ** 20

/** A check that gets a new store in a new sandbox, as a client may not survive what is tried on it. */
export function onNewStore(
  name: string,
  use: (trial: Trial, recorder: StoreRecorder, mount: Mount) => Promise<void>,
  saveError: (recorder: StoreRecorder, error: ErrorDetail) => void,
): Check {
  const plan = ({ stores }: Setup): Plan => ({
    sandboxes: stores.length,
    stores: stores.filter(({ create }) => create).length,
    bytes_written: 0,
    steps: [`${name} ${stores.map((store) => store.name).join(", ")}`],
  })
  const runOn = async (trial: Trial, recorder: StoreRecorder): Promise<void> => {
    const { manager, signal } = trial
    signal.throwIfAborted()
    trial.announce(`${recorder.store.name}: ${name}`)
    const { volume } = await manager.createStore(recorder.store, ROOM_BYTES)
    const mount = await manager.openWith({ volume, role: "writer" })
    await use(trial, recorder, mount).finally(() => signal.aborted || manager.close(mount.sandbox))
  }
  const run = async (trial: Trial): Promise<void> => {
    for (const recorder of trial.recorders) {
      await runOn(trial, recorder).catch((error: unknown) => {
        const failure = safeFailure(trial.signal.reason ?? error)
        trial.fault(failure)
        saveError(recorder, failure.detail)
      })
      trial.save()
    }
  }
  return { plan, run }
}

export interface MountCheck extends Pick<SavedFinding, "check" | "severity" | "reason"> {
  /** A rejection gives `unknown`, and is not held against the store. */
  look(mount: Mount, signal: AbortSignal): Promise<Pick<SavedFinding, "verdict" | "detail">>
}

/** A check with one finding, which is saved under the store's `findings`. */
export function mountCheck({ check, severity, reason, look }: MountCheck): Check {
  const save = ({ result }: StoreRecorder, finding: SavedFinding): void => {
    result.findings = [...(result.findings ?? []), finding]
  }
  const use = async (trial: Trial, recorder: StoreRecorder, mount: Mount): Promise<void> => {
    const limited = (): ReturnType<typeof look> =>
      withStepLimit(trial, `check ${check}`, (signal) => look(mount, signal))
    const { verdict, detail } = await mount.guard(limited, trial.signal)
    save(recorder, {
      check,
      verdict,
      severity,
      detail: hideKnownSecrets(detail),
      ...(verdict === "fail" && { reason }),
    })
  }
  return onNewStore(check, use, (recorder, error) => save(recorder, unfinished(check, severity, error)))
}
