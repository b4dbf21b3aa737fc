/** The checks that `choose` runs on a candidate's first mount. */
import type { TrialSettings } from "../../../options/settings"
import { blameOf, isWrongData } from "../../../result/blame"
import type { DirectoryResult, Mode } from "../../../result/directory-schema"
import { asClause, Failure, hasCode } from "../../../result/failure"
import { type SavedFinding, unfinished } from "../../../result/findings/finding"
import type { Mount } from "../../core/mount"
import { bench } from "../bench"
import type { Budget } from "./budget"
import type { StoreCandidate } from "./store-candidate"
import { outOfTime, stopAfter } from "./sub-trial"

/** A single call that takes this long counts as a hang. */
const STALL_S = 20

const CHECK = "read back"
const FILE_BYTES = 64 * 1024

type Subject = Pick<StoreCandidate, "trial" | "recorder">

/** Null if it had to be stopped. A hang is thrown. */
function briefly(
  { trial, recorder }: Subject,
  mount: Mount,
  mode: Mode,
  own: Partial<TrialSettings>,
  limitS: number,
  folder: string = mode,
): Promise<DirectoryResult | null> {
  const settings = { ...own, stall_timeout_s: Math.min(STALL_S, trial.settings.stall_timeout_s) }
  return stopAfter(limitS, trial.signal, async ({ signal }) => {
    const result = await bench(trial, recorder, mount, mode, { settings, signal, folder }).catch((error: unknown) =>
      hasCode(error, "BUDGET") ? null : Promise.reject(error),
    )
    if (result?.outcome === "stalled" && result.error) throw new Failure(result.error, result.outcome)
    return result?.outcome === "interrupted" ? null : result
  })
}

/** Writes a small file and reads it back, as a command can succeed on a store that drops every write. */
export async function checkDataKept(
  candidate: Subject,
  mount: Mount,
  limitS: number,
  folder?: string,
): Promise<SavedFinding> {
  const settings: Partial<TrialSettings> = { only: ["write"], size_bytes: FILE_BYTES, runs: 1, jobs: 1, direct: false }
  const write = (await briefly(candidate, mount, "write", settings, limitS, folder))?.measurements.write
  const found = { check: CHECK, severity: "fatal" } as const
  if (write?.status === "ok") return { ...found, verdict: "pass", detail: "a file was read back as it was written" }
  if (!write) return unfinished(CHECK, "fatal", outOfTime().detail)
  const { error } = write
  if (blameOf({ detail: error }) !== "store") return unfinished(CHECK, "fatal", error)
  const what = isWrongData(error) ? "does not keep data" : "cannot write a file"
  return { ...found, verdict: "fail", detail: error.message, reason: `${what} (${asClause(error.message)})`, error }
}

export async function probe(candidate: StoreCandidate, mount: Mount, { limits }: Budget): Promise<void> {
  const result = await briefly(candidate, mount, "probe", { only: [] }, limits.probe)
  candidate.recorder.result.capabilities = result?.capabilities
  candidate.isSlow = result === null
}
