/** The checks on plain files. Each forces the overlap that it tests, so that a pass is not luck. */
import { range } from "es-toolkit"
import { poll } from "../../../process/retry"
import type { CheckResult } from "../../../result/trial-schemas/consistency"
import { counted, formatCount } from "../../../result/units"
import type { LockCall } from "../../agent/peer/locks"
import type { RandomOps } from "../../agent/peer/random-ops"
import { broken, type Check, holds, inTurn, judgeError, withoutShortOutage } from "./check"
import { errorOf, type Peer } from "./peer"

const FORCED_TRIES = 4
const RACES = 50
const CONCURRENT_RECORDS = 100
const EVENT_LIMIT_S = 5
const UNLOCK_LIMIT_S = 10
export const RANDOM_STEPS = 3000
const RANDOM_LIMIT_MS = 20_000

/** The one line of the file that each check's folder starts with. */
export const FILE_LINE = "first line"

export const exclusiveCreate: Check = {
  needsTwoWriters: true,
  async run(peers, _, isRepeat) {
    const prefix = `exclusive_create/${isRepeat ? "again-" : ""}`
    for (const turn of range(FORCED_TRIES)) {
      const name = `${prefix}forced-${turn}`
      const ordered = inTurn(peers, turn)
      // Both clients now have the name cached as missing.
      for (const peer of ordered) await peer.call("exists", { name })
      const won: boolean[] = []
      for (const peer of ordered) {
        won.push(...(await peer.call("createExclusive", { names: [name], contested: won.length > 0, keepOpen: true })))
      }
      for (const peer of ordered) await peer.call("close", { name })
      if (won[0] === won[1]) return broken(`${won[0] ? "both clients" : "neither client"} created the file`)
    }
    const names = range(RACES).map((race) => `${prefix}race-${race}`)
    const [first = [], second = []] = await Promise.all(
      peers.map((peer) => peer.call("createExclusive", { names, contested: true })),
    )
    const wrong = first.filter((won, race) => won === second[race]).length
    if (wrong > 0) return broken(`${wrong} of ${RACES} races had two winners or none`)
    const wins = first.filter(Boolean).length
    const forced = `one winner in ${FORCED_TRIES} forced overlaps`
    // If one client won every race, it may have ended before the other began.
    if (wins === 0 || wins === RACES) return holds(FORCED_TRIES, forced)
    return holds(FORCED_TRIES + RACES, `${forced} and in ${RACES} races, won ${wins} to ${RACES - wins}`)
  },
}

export function lockCheck(call: LockCall): Check {
  const input = { name: `${call}/file`, call }
  return {
    needsTwoWriters: true,
    async run(peers) {
      try {
        for (const turn of range(FORCED_TRIES)) {
          const [holder, other] = inTurn(peers, turn)
          // A store that refuses every lock would otherwise pass.
          if (!(await poll(() => holder.call("lock", input), { intervalMs: 100, limitMs: UNLOCK_LIMIT_S * 1000 }))) {
            return broken(`a lock that no client held was refused for ${UNLOCK_LIMIT_S} s`)
          }
          if (await other.call("lock", input)) return broken("both clients held the lock")
          await holder.call("unlock", input)
        }
        return holds(FORCED_TRIES, `the other client was refused in ${FORCED_TRIES} tries`)
      } finally {
        await Promise.allSettled(peers.map((peer) => peer.call("unlock", input)))
      }
    },
  }
}

/** `text` must be `firstLine`, and then the records in any order. */
export function judgeAppends(text: string, firstLine: string, records: string[]): CheckResult {
  const [first, ...lines] = text.split("\n").filter(Boolean)
  if (first !== firstLine) return broken("the file lost what it held before the appends")
  const missing = records.filter((record) => !lines.includes(record)).length
  if (missing > 0) return broken(`${missing} of ${records.length} records were lost or torn`)
  if (lines.length > records.length)
    return broken(`${counted(lines.length - records.length, "line")} that nobody wrote`)
  return holds(records.length, `all ${records.length} records arrived whole`)
}

export const append: Check = {
  needsTwoWriters: true,
  async run(peers) {
    const name = "append/file"
    const records: string[] = []
    const send = (peer: Peer, count: number): Promise<void> => {
      const own = range(count).map((at) => `record ${records.length + at} `.padEnd(63, "."))
      records.push(...own)
      return peer.call("append", { name, records: own })
    }
    for (const turn of range(2 * FORCED_TRIES)) await send(inTurn(peers, turn)[0], 1)
    await Promise.all(peers.map((peer) => send(peer, CONCURRENT_RECORDS)))
    for (const peer of peers) await peer.call("close", { name })
    return async (reader) => judgeAppends((await reader.call("read", { name })) ?? "", FILE_LINE, records)
  },
}

export const inotify: Check = {
  needsTwoWriters: false,
  async run(peers) {
    const [writer] = peers
    for (const peer of peers) await peer.call("startWatching", { name: "inotify" })
    let own = ""
    for (const turn of range(FORCED_TRIES)) {
      const name = `inotify/${turn === 0 ? "file" : `new-${turn}`}`
      await writer.call("write", { name, text: "changed\n" })
      await writer.commit()
      const waits = peers.map((peer) => peer.call("awaitEvent", { name, limitMs: EVENT_LIMIT_S * 1000 }))
      const [hearsOwn, hearsOther] = await Promise.all(waits)
      own = `a watcher ${hearsOwn ? "hears" : "does not hear"} its own client's`
      if (!hearsOther) return broken(`no event within ${EVENT_LIMIT_S} s for the other client's change; ${own}`)
    }
    return holds(FORCED_TRIES, `the other client's ${FORCED_TRIES} changes were heard; ${own}`)
  },
}

/** It needs only one client. */
export async function randomOps(peer: Peer, seed: number): Promise<CheckResult> {
  let where: string | undefined
  const run = async (isRepeat: boolean): Promise<RandomOps> => {
    const name = isRepeat ? "random_ops-again" : "random_ops"
    const outcome = await peer.call("randomOps", { name, seed, steps: RANDOM_STEPS, limitMs: RANDOM_LIMIT_MS })
    where ??= `seed ${seed}, step ${outcome.steps}`
    if (outcome.error && !outcome.difference) throw errorOf(outcome.error)
    return outcome
  }
  const outcome = await withoutShortOutage(run).catch(judgeError)
  if ("verdict" in outcome) return { ...outcome, detail: `${where}: ${outcome.detail}` }
  const { steps, mappedWrites, noMapping, difference } = outcome
  if (difference) return broken(`${where}: ${difference}`)
  const mapped = noMapping ? `no mapped writes, as ${noMapping}` : counted(mappedWrites, "mapped write")
  return holds(steps, `${formatCount(steps)} steps from seed ${seed} agreed with the model, with ${mapped}`)
}
