/** What the metric table means for a trial: which rows run where, how often, and how much room and time they need. */
import { sumBy } from "es-toolkit"
import { MODES, modeOf } from "../../directory/runner/modes"
import { durationOf, runsOf, type TrialSettings } from "../../options/settings"
import type { Mode } from "../../result/directory-schema"
import { bytesOf, byWorkload, METRICS, type MetricId, metricsIn, SOURCE_FILE_BYTES } from "../../result/metrics"
import type { Provider } from "../core/provider"
import type { Setup } from "./trial"

const UNBILLED_LIFETIME_S = 7 * 24 * 3600
const SHORTEST_BILLED_LIFETIME_S = 45 * 60
/** No vendor allows more. */
const LONGEST_BILLED_LIFETIME_S = 24 * 3600

const SLOWEST_BYTES_PER_S = 20e6
const GIB = 2 ** 30
const SET_UP_S = 600

const WORKLOAD_ROWS = metricsIn("run").filter((row) => METRICS[row].workload && row !== "visibility")

/** The stores take turns at these rows in the writer's sandbox. */
export const WRITING_ROWS: MetricId[] = WORKLOAD_ROWS.filter((row) => !METRICS[row].readOnly)

/** These rows read what the writer left, in a new sandbox where the store allows that. */
export const READING_ROWS: MetricId[] = WORKLOAD_ROWS.filter((row) => METRICS[row].readOnly)

/** The mode that leaves the files which a row reads. */
export function writerModeOf(row: MetricId): Mode {
  return MODES[modeOf(row)].after ?? "write"
}

/** How many turns each store takes at a row. */
export function roundsOf(row: MetricId, { provider, settings }: Pick<Setup, "provider" | "settings">): number {
  const { repeats } = METRICS[row]
  if (repeats === "batch") return settings.batches
  if (repeats === "runs") return runsOf(row, settings)
  const ofProvider: Partial<Record<MetricId, number>> = provider.rounds ?? {}
  return settings.rounds ?? ofProvider[row] ?? repeats
}

function rowsBeyondMethod({ only }: TrialSettings): MetricId[] {
  return only.filter((row) => METRICS[row].group !== "method")
}

/** The checkout of `attach`, at its largest size. */
export function checkoutBytes({ only, sizes, project }: TrialSettings): number {
  return only.includes("attach") && !project ? Math.max(...sizes) * SOURCE_FILE_BYTES : 0
}

/** Twice the workspace, with an inode for each entry, as the user's command may write as much again. */
function workspaceRoom({ project }: TrialSettings): number {
  return project ? 2 * (project.summary.bytes + project.entries.length * 20_000) : 0
}

/** The room that a store needs. The method's rows include the npm tree and an inode for each small file. */
export function roomNeeded(settings: TrialSettings): number {
  const { size_bytes, creates, jobs } = settings
  const others =
    bytesOf(rowsBeyondMethod(settings), settings, "space") + 2 * checkoutBytes(settings) + workspaceRoom(settings)
  return (size_bytes + creates * 20_000) * jobs + 300e6 + others
}

/** The room that a sandbox needs on its own disk: for the bundle and npm's cache, the origin repository, and any store there. */
export function diskNeeded({ stores, settings }: Setup): number {
  const ofStore = stores.some(({ sharing }) => sharing === "private") ? roomNeeded(settings) : 0
  const ofOrigin = Math.max(settings.files, ...settings.sizes) * SOURCE_FILE_BYTES
  return Math.ceil((GIB / 2 + ofOrigin + workspaceRoom(settings) + ofStore) / GIB) * GIB
}

/** How long one sandbox works in the slowest run that the limits allow. */
export function longestWorkS(setup: Setup): number {
  const { stores, settings } = setup
  const writingS = (row: MetricId): number => bytesOf([row], settings) / SLOWEST_BYTES_PER_S
  const installingS = settings.only.includes("npm_ci") ? settings.npm_timeout_s : 0
  const watchingS = roundsOf("visibility", setup) * settings.timeout_s
  const otherS = (row: MetricId): number =>
    roundsOf(row, setup) * (writingS(row) + (durationOf(row, settings) || settings.row_timeout_s))
  const othersS = sumBy([...byWorkload(rowsBeyondMethod(settings)).values()], (rows) => Math.max(...rows.map(otherS)))
  // The copy or the checkout, and one command.
  const ownSandboxS = settings.workspace || settings.only.includes("attach") ? 2 * settings.row_timeout_s : 0
  return (
    stores.length * (settings.runs * (installingS + writingS("write")) + watchingS + othersS + ownSandboxS) + SET_UP_S
  )
}

/** A sandbox's own time limit. At a vendor it must outlast the work, and need not be much longer. */
export function lifetimeS({ billed, shortLived }: Provider, workS = 0): number {
  if (!billed && !shortLived) return UNBILLED_LIFETIME_S
  return Math.ceil(Math.min(LONGEST_BILLED_LIFETIME_S, Math.max(SHORTEST_BILLED_LIFETIME_S, workS)))
}
