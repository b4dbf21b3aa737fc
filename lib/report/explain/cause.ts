/** The first answer of `explain`: where the time went. */
import { sumBy } from "es-toolkit"
import { type Explanation, OTHERS } from "../../result/trial-schemas/explanation"
import { counted } from "../../result/units"
import { folderText, percentText, timeText } from "./words"

/** A share of the wall time that is worth a sentence. */
const NOTABLE_SHARE = 0.2

/** A stop costs more than its calibration shows if the tracer must first be woken on another CPU. */
const COSTLIEST_STOP_US = 50

function storeLine(
  { store_s, wall_s, calls, by_folder, waiting_s, page_faults_s = 0 }: Explanation,
  store: string,
): string {
  const [top] = by_folder
  const where =
    top && top.folder !== OTHERS && top.seconds >= NOTABLE_SHARE * store_s
      ? ` ${percentText(top.seconds, store_s)} of that was in ${folderText(top.folder)}.`
      : ""
  const inCalls = `in ${counted(calls, "call")}`
  if (page_faults_s > waiting_s) {
    return `About ${timeText(page_faults_s)} of ${timeText(wall_s)} went to reading mapped files from ${store}, and ${timeText(store_s)} to waiting for it ${inCalls}.`
  }
  return `${timeText(store_s)} of ${timeText(wall_s)} went to waiting for ${store}, ${inCalls}.${where}`
}

function otherMountLines({ elsewhere, wall_s }: Explanation): string[] {
  return elsewhere
    .filter(({ seconds }) => seconds >= NOTABLE_SHARE * wall_s)
    .map(
      ({ seconds, count, fs_type, mount_point }) =>
        `${timeText(seconds)} went to ${counted(count, "call")} outside the store, on the ${fs_type} mount at ${mount_point}. Run the command in a folder there to explain those.`,
    )
}

/** npm unpacks one package while it waits for the files of another. */
function overlapLines({ cpu_s = 0, waiting_s, wall_s }: Explanation): string[] {
  if (cpu_s + waiting_s < (1 + NOTABLE_SHARE) * wall_s) return []
  return [
    `It also computed for ${timeText(cpu_s)} of CPU time, partly while it waited, so a faster store may save less.`,
  ]
}

function restLines({ cpu_s, wall_s, elsewhere, waiting_s, verdict, tracer }: Explanation): string[] {
  if (cpu_s === undefined) return []
  const tracerS = (tracer.stops * Math.max(COSTLIEST_STOP_US, tracer.stop_us)) / 1e6
  const restS = wall_s - tracerS - cpu_s - waiting_s - sumBy(elsewhere, ({ seconds }) => seconds)
  const causes = "sleep, the network, a busy machine, or a server that was already running, whose calls are not traced"
  return [
    ...(cpu_s >= NOTABLE_SHARE * wall_s ? [`It computed for ${timeText(cpu_s)} of CPU time.`] : []),
    ...(verdict === "not-store" && restS >= wall_s / 2
      ? [`About ${timeText(restS)} went to something else: ${causes}.`]
      : []),
  ]
}

export function causeLines(explanation: Explanation, store: string): string[] {
  const { verdict, subject, wall_s, waiting_s, calls } = explanation
  if (verdict === "store") {
    return [storeLine(explanation, store), ...overlapLines(explanation), ...otherMountLines(explanation)]
  }
  const waited = `waited for ${store} for ${timeText(waiting_s)} of ${timeText(wall_s)}, in ${counted(calls, "call")}`
  const lead =
    verdict === "unknown"
      ? `The reason may lie in what could not be seen. As far as was seen, the ${subject} ${waited}.`
      : `The store is not the reason: the ${subject} ${waited}.`
  return [lead, ...otherMountLines(explanation), ...restLines(explanation)]
}
