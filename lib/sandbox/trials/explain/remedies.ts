/** The remedies that a trace suggests. */
import { basename } from "node:path"
import { sortBy, without } from "es-toolkit"
import type { Cell } from "../../../directory/engine/tracer"
import { GENERATED_FOLDERS, GIT_FOLDER } from "../../../directory/trace/folders"
import type { Trace } from "../../../directory/trace/protocol"
import { BY_SYMLINK, type Tuning } from "../../../options/tuning"
import { redact } from "../../../result/redact"
import type { Explanation, Remedy } from "../../../result/trial-schemas/explanation"
import { asWord } from "../../core/shell"
import type { Store } from "../../core/store"
import { groupsOf, secondsOf } from "./explanation"
import { PROGRAM_SETTINGS } from "./program-settings"

/** A remedy is suggested if the calls that it bears on took this share of the wall time, and this long. */
const LEAST_SHARE = 0.1
const LEAST_S = 0.05

const MOST_FOLDERS = 3

/** A project's own sources may be in a folder of the other generated names. */
const NEVER_SOURCES = [...without(GENERATED_FOLDERS, "target", "vendor"), GIT_FOLDER]

/** How a remedy was applied in its runs. */
export interface Applied {
  how?: string
  /** Whether its folder had files, with which each sandbox was filled. */
  isFilled: boolean
}

export interface Suggestion extends Pick<Remedy, "id" | "change" | "gives_up" | "at_most_s"> {
  tuning?: Tuning
  /** It replaces the store. */
  variant?: Store
  apply(applied: Applied): string[]
}

export interface Evidence {
  trace: Trace
  explanation: Explanation
  /** The other variants of the store file, by name. */
  variants: Record<string, Store>
  /** Whether a folder holds the user's own work, which is what the store is for. */
  isWork(folder: string): Promise<boolean>
}

function isWorthTrying({ at_most_s }: Pick<Remedy, "at_most_s">, { wall_s }: Explanation): boolean {
  return at_most_s >= Math.max(LEAST_S, LEAST_SHARE * wall_s)
}

/** The archive lies in the store's own folder, which git ignores and the bind mount hides. */
function localLines(folder: string, { how, isFilled }: Applied): string[] {
  const isLink = how === BY_SYMLINK
  const [here, local] = [asWord(`./${folder}`), `"/tmp/local$PWD"/${asWord(folder)}`]
  const kept = isLink ? asWord(`./${folder}.store`) : here
  const exclude = `test ! -d .git || printf '%s\\n' ${asWord(`/${folder}`)} ${asWord(`/${folder}.store`)} >> .git/info/exclude`
  const once = [
    ...(isLink ? [exclude, `test ! -e ${here} || mv ${here} ${kept}`, `ln -s ${local} ${here}`] : []),
    ...(isFilled ? [`tar -cf /tmp/local.tar --exclude ./local.tar -C ${kept} . && mv /tmp/local.tar ${kept}/`] : []),
  ]
  const each = [
    `mkdir -p ${local}${isFilled ? ` && tar -xf ${kept}/local.tar -C ${local}` : ""}`,
    ...(isLink ? [] : [`mkdir -p ${here} && sudo mount --bind ${local} ${here}`]),
  ]
  return [...(once.length > 0 ? ["# Once:", ...once] : []), "# In each sandbox:", ...each]
}

function localLoss(folder: string): string {
  if (basename(folder) === GIT_FOLDER) return "Commits that were not pushed are lost with the sandbox."
  return `Changes in ${folder} are lost with the sandbox, and other sandboxes do not see them.`
}

async function localFolders({ trace, explanation, isWork }: Evidence): Promise<Suggestion[]> {
  if (trace.isOwnDisk || explanation.subject === "task") return []
  const canMove = ({ folder }: Cell): boolean => !/^\.{0,2}(\/|$)|[\p{Cc}\ufffd]/u.test(folder)
  const groups = groupsOf(trace.totals.cells.filter(canMove), "folder")
  const all = groups.map((cells): Suggestion & { folder: string } => {
    const { folder } = cells[0] as Cell
    // Mapped files are read in page faults, and nobody knows in which folder.
    const at_most_s = secondsOf(cells) * (1 + (explanation.page_faults_s ?? 0) / explanation.store_s)
    return {
      folder,
      id: `local:${folder}`,
      change: `put ${folder} on the local disk`,
      gives_up: localLoss(folder),
      at_most_s,
      tuning: { localFolders: [folder] },
      apply: (applied) => localLines(folder, applied),
    }
  })
  const movable: Suggestion[] = []
  for (const one of all.filter((suggestion) => isWorthTrying(suggestion, explanation))) {
    const isGenerated = NEVER_SOURCES.includes(basename(one.folder))
    if (isGenerated || !(await isWork(one.folder))) movable.push(one)
  }
  return sortBy(movable, [({ at_most_s }) => -at_most_s]).slice(0, MOST_FOLDERS)
}

function programSettings({ trace, explanation }: Evidence): Suggestion[] {
  const executables = new Map(trace.executables)
  return Object.entries(PROGRAM_SETTINGS).flatMap(
    ([name, { executable, bearsOn, mostS, change, givesUp, tuning, apply }]) => {
      // The task's own steps run in Node, one call at a time.
      if (explanation.subject === "task" && !tuning.git) return []
      const own = trace.totals.cells.filter(({ program }) => executable.test(executables.get(program) ?? ""))
      const at_most_s = Math.min(secondsOf(bearsOn(own)), mostS?.(trace) ?? Number.POSITIVE_INFINITY)
      return { id: `setting:${name}`, change, gives_up: givesUp, at_most_s, tuning, apply: () => [apply] }
    },
  )
}

function storeVariants({ variants, explanation }: Evidence): Suggestion[] {
  return Object.entries(variants).map(([name, variant]) => ({
    id: `variant:${name}`,
    change: `use the variant ${name}`,
    gives_up: "It may show changes later or keep less data. --try checks that for a variant that is faster.",
    at_most_s: explanation.store_s + (explanation.page_faults_s ?? 0),
    variant,
    apply: () => [`BENCH_OPTIONS=${asWord(redact(variant.details?.variant_options ?? ""))}`],
  }))
}

/** The kinds of remedy. Those that the trace singles out come before the variants, which could help any call. */
const KINDS = [[localFolders, programSettings], [storeVariants]]

/** In the order in which they are worth trying. There are none unless the store is the reason. */
export async function suggest(evidence: Evidence): Promise<Suggestion[]> {
  const { explanation } = evidence
  if (explanation.verdict !== "store") return []
  const found: Suggestion[] = []
  for (const kinds of KINDS) {
    const group = (await Promise.all(kinds.map((kind) => kind(evidence)))).flat()
    found.push(...sortBy(group, [({ at_most_s }) => -at_most_s]))
  }
  return found.filter((one) => isWorthTrying(one, explanation))
}

export function notTried({ id, change, gives_up, at_most_s }: Suggestion): Remedy {
  return { id, change, gives_up, at_most_s, verdict: "not-tried" }
}
