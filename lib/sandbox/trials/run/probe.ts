import { Failure } from "../../../result/failure"
import { bench } from "../bench"
import { tolerate } from "../steps"
import type { Trial } from "../trial"

const ROOM_BYTES = 2 ** 20

/** `--probe`. It uses new stores, as a call that a client cannot handle may leave that client or its store damaged. */
export async function probeStores(trial: Trial): Promise<void> {
  const { manager } = trial
  for (const recorder of trial.recorders) {
    const outcome = await tolerate(trial, async () => {
      trial.announce(`${recorder.store.name}: probe`)
      const { volume } = await manager.createStore(recorder.store, ROOM_BYTES)
      const mount = await manager.openWith({ volume, role: "writer" })
      const { capabilities, error } = await bench(trial, recorder, mount, "probe", { settings: { only: [] } })
      recorder.result.capabilities = capabilities
      await manager.close(mount.sandbox)
      if (error) throw new Failure(error)
    })
    if (outcome instanceof Failure) recorder.result.probe_error = outcome.detail
    trial.save()
  }
}
