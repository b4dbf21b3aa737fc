import { Failure } from "../../../result/failure"
import { bench } from "../bench"
import { type Check, onNewStore } from "../check"

/** `run --probe`: which operations work on each store? */
export const probe: Check = onNewStore(
  "probe",
  async (trial, recorder, mount) => {
    const { capabilities, error } = await bench(trial, recorder, mount, "probe", { settings: { only: [] } })
    recorder.result.capabilities = capabilities
    if (error) throw new Failure(error)
  },
  ({ result }, error) => {
    result.probe_error = error
  },
)
