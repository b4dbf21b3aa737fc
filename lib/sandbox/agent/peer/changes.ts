/** The changes that one client makes to a folder with one file, and the other client's looks at them. */
import { promises as fs } from "node:fs"
import { ifExists } from "../../../directory/target/files"
import { poll } from "../../../process/retry"
import { hasCode } from "../../../result/failure"
import { formatCount } from "../../../result/units"
import type { PeerContext } from "./context"
import { readToEnd, writeSynced } from "./files"

const LOOK_INTERVAL_MS = 25

/** A look that gives one of these errors shows no version of the file, and is repeated. */
const FAILED_LOOK = ["ESTALE", "EIO", "EBUSY"]

/** A file's text or a folder's names. Null if it does not exist. */
type State = string | null

/** It spans two pages, and each line names its version. */
export const OLD_TEXT: string = "old\n".repeat(1500)

interface Change {
  before: State
  after: State
  look(folder: string): Promise<State>
  apply(folder: string): Promise<void>
}

function ofFile(after: State, apply: Change["apply"]): Change {
  return { before: OLD_TEXT, after, apply, look: (folder) => ifExists(readToEnd(`${folder}/file`)) }
}

function rewrite(lines: number): Change {
  const text = "new\n".repeat(lines)
  return ofFile(text, (folder) => writeSynced(`${folder}/file`, text))
}

const REPLACEMENT = "new\n".repeat(2000)

const CHANGES = {
  overwrite: rewrite(1500),
  grow: rewrite(2500),
  shrink: rewrite(500),
  replace: ofFile(REPLACEMENT, async (folder) => {
    await writeSynced(`${folder}/next`, REPLACEMENT)
    await fs.rename(`${folder}/next`, `${folder}/file`)
  }),
  delete: ofFile(null, (folder) => fs.unlink(`${folder}/file`)),
  list: {
    before: "file",
    after: "added file",
    apply: (folder) => writeSynced(`${folder}/added`, "new\n"),
    look: async (folder) => {
      const names = await ifExists(fs.readdir(folder))
      return names && ["added", "file"].filter((name) => names.includes(name)).join(" ")
    },
  },
} satisfies Record<string, Change>

export type ChangeId = keyof typeof CHANGES
export const CHANGE_IDS = Object.keys(CHANGES) as ChangeId[]

interface Subject {
  change: ChangeId
  folder: string
}

/** A short exact description, as in `1,500 × "new\n"`. */
export function quoteState(state: State): string {
  if (state === null) return "ENOENT"
  const runs = [...state.matchAll(/(old\n|new\n|\0)\1*|.{1,16}/gs)].map(([run, unit]) =>
    unit ? `${formatCount(run.length / unit.length)} × ${JSON.stringify(unit)}` : JSON.stringify(run),
  )
  return [...runs.slice(0, 3), ...(runs.length > 3 ? ["…"] : [])].join(" + ") || '""'
}

/** When the reader last filled its caches, by folder. */
const filledAt = new Map<string, number>()

/** What the reader has cached. A client that holds only a file's old size may cut the new contents to it. */
export type Cached = "contents" | "size"

/** Returns whether the old version appeared within the limit. */
export async function fillCaches(
  { change, folder, cached, limitMs }: Subject & { cached: Cached; limitMs: number },
  peer: PeerContext,
): Promise<boolean> {
  const { look, before } = CHANGES[change]
  const file = peer.path(`${folder}/file`)
  const seesOld = async (): Promise<boolean> =>
    cached === "size"
      ? (await ifExists(fs.stat(file)))?.size === OLD_TEXT.length
      : (await look(peer.path(folder))) === before
  if (!(await poll(seesOld, { intervalMs: LOOK_INTERVAL_MS, limitMs, signal: peer.signal }))) return false
  await fs.stat(file)
  filledAt.set(folder, performance.now())
  return true
}

export function applyChange({ change, folder }: Subject, peer: PeerContext): Promise<void> {
  return CHANGES[change].apply(peer.path(folder))
}

export interface Looks {
  /** From the start of the first look to the start of the one that saw the change. Null if none did. */
  lagMs: number | null
  count: number
  /** How long before the first look the caches were filled. */
  cacheAgeMs: number
  /** The first look that was neither the old nor the new version. */
  mixture?: string
  errorCode?: string
}

export async function awaitChange(
  { change, folder, limitMs }: Subject & { limitMs: number },
  peer: PeerContext,
): Promise<Looks> {
  const { look, before, after } = CHANGES[change]
  const began = performance.now()
  const looks: Looks = { lagMs: null, count: 0, cacheAgeMs: began - (filledAt.get(folder) as number) }
  const seesNew = async (): Promise<boolean> => {
    const lagMs = looks.count++ === 0 ? 0 : performance.now() - began
    const state = await look(peer.path(folder)).catch((error: NodeJS.ErrnoException) => {
      if (!hasCode(error, ...FAILED_LOOK)) throw error
      looks.errorCode ??= error.code
      return before
    })
    if (state === after) looks.lagMs = lagMs
    else if (state !== before) {
      looks.mixture ??= `read ${quoteState(state)} after ${quoteState(before)} became ${quoteState(after)}`
    }
    return state === after
  }
  await poll(seesNew, { intervalMs: LOOK_INTERVAL_MS, limitMs, signal: peer.signal })
  return looks
}
