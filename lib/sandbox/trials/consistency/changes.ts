/** One client changes a file that the other has cached. The controller orders every step. */
import { maxBy } from "es-toolkit"
import { timed } from "../../../process/pauses"
import { CHANGE_VERDICTS, type ChangeResult } from "../../../result/trial-schemas/consistency"
import { formatCount } from "../../../result/units"
import { type Cached, CHANGE_IDS, type ChangeId, type Looks, OLD_TEXT } from "../../agent/peer/changes"
import type { StoreRecorder } from "../store-recorder"
import { type Peers, withoutShortOutage } from "./check"
import { callErrorText, type Peer } from "./peer"

export const REPEATS = 3

const CACHED: Cached[] = ["contents", "size"]

type Try = Omit<ChangeResult, "tries">

/** Each try has a folder of its own. */
function foldersOf(change: ChangeId, cached: Cached): string[] {
  if (cached === "size") return change === "list" ? [] : [`${change}-size`]
  return Array.from({ length: REPEATS }, (_, repeat) => `${change}-${repeat}`)
}

async function prepareFolder(writer: Peer, folder: string): Promise<void> {
  await writer.call("makeFolder", { name: folder })
  await writer.call("write", { name: `${folder}/file`, text: OLD_TEXT })
}

/** Returns the files that it made. The reader mounts later, so that it need not wait for their names. */
export async function prepareChanges(writer: Peer): Promise<string[]> {
  const folders = CHANGE_IDS.flatMap((change) => CACHED.flatMap((cached) => foldersOf(change, cached)))
  await Promise.all(folders.map((folder) => prepareFolder(writer, folder)))
  return folders.map((folder) => `${folder}/file`)
}

export function judgeLooks({ lagMs, count, cacheAgeMs, mixture, errorCode }: Looks, limitS: number): Try {
  const failure = errorCode ? `; a look gave ${errorCode}` : ""
  if (mixture) return { verdict: "corrupt", lag_ms: lagMs, detail: mixture }
  if (lagMs === null) return { verdict: "never", lag_ms: null, detail: `not seen within ${limitS} s${failure}` }
  if (count > 1) return { verdict: "stale", lag_ms: lagMs, detail: `seen at look ${formatCount(count)}${failure}` }
  const age = formatCount(Math.ceil(cacheAgeMs))
  return { verdict: "immediate", lag_ms: 0, detail: `seen at the first look, ${age} ms after the caches were filled` }
}

/** The worst verdict and the longest lag. */
export function worstOf(tries: Try[]): ChangeResult {
  const lagOf = ({ lag_ms }: Try): number => lag_ms ?? Number.POSITIVE_INFINITY
  const slowestFirst = [...tries].sort((a, b) => lagOf(b) - lagOf(a))
  const worst = maxBy(slowestFirst, ({ verdict }) => CHANGE_VERDICTS.indexOf(verdict)) as Try
  return { ...worst, lag_ms: (slowestFirst[0] as Try).lag_ms, tries: tries.length }
}

async function tryOnce(
  [writer, reader]: Peers,
  change: ChangeId,
  cached: Cached,
  folder: string,
  limitS: number,
): Promise<Try> {
  const subject = { change, folder, limitMs: limitS * 1000 }
  if (!(await reader.call("fillCaches", { ...subject, cached }))) {
    return { verdict: "never", lag_ms: null, detail: `the file itself was not seen within ${limitS} s` }
  }
  const refusal = await withoutShortOutage(() => writer.call("applyChange", subject)).catch(callErrorText)
  if (refusal) {
    await writer.controlSteps()
    return { verdict: "unsupported", lag_ms: null, detail: refusal }
  }
  await writer.commit()
  const found = judgeLooks(await reader.call("awaitChange", subject), limitS)
  return cached === "size" ? { ...found, detail: `${found.detail}, with only the file's size cached` } : found
}

/** A pause would let the caches expire or lengthen the lag, so a try that spans one is taken again in a new folder. */
export async function tryChange(
  peers: Peers,
  recorder: StoreRecorder,
  change: ChangeId,
  limitS: number,
): Promise<ChangeResult> {
  const [writer] = peers
  const repeat = async (cached: Cached): Promise<Try[]> => {
    const tries: Try[] = []
    for (const prepared of foldersOf(change, cached)) {
      const outcome = await recorder.sample(["consistency"], async (retake) => {
        const folder = retake > 0 ? `${prepared}-${retake}` : prepared
        if (retake > 0) await prepareFolder(writer, folder).then(() => writer.commit())
        return (await timed(() => tryOnce(peers, change, cached, folder, limitS)))[0]
      })
      if (outcome.verdict !== "immediate") await Promise.all(peers.map((peer) => peer.control()))
      tries.push(outcome)
      if (outcome.lag_ms === null) break
    }
    return tries
  }
  return worstOf((await Promise.all(CACHED.map(repeat))).flat())
}
