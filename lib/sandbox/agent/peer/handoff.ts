/** What a sandbox does to a folder with one file, which an earlier sandbox may have made. */
import { promises as fs } from "node:fs"
import { ifExists } from "../../../directory/target/files"
import type { PeerContext } from "./context"
import { readToEnd, writeSynced } from "./files"

export type HandoffStep = "change" | "add" | "rename" | "delete"

const TEXT = "changed\n"

async function writeAndRead(path: string): Promise<boolean> {
  await writeSynced(path, TEXT)
  return (await fs.stat(path)).size === TEXT.length && (await readToEnd(path)) === TEXT
}

async function exists(path: string): Promise<boolean> {
  return (await ifExists(fs.stat(path))) !== null
}

/** Each returns whether it had its effect. */
export const STEPS: Record<HandoffStep, (folder: string) => Promise<boolean>> = {
  change: (folder) => writeAndRead(`${folder}/file`),
  add: (folder) => writeAndRead(`${folder}/added`),
  rename: async (folder) => {
    await fs.rename(`${folder}/file`, `${folder}/renamed`)
    return (await exists(`${folder}/renamed`)) && !(await exists(`${folder}/file`))
  },
  delete: async (folder) => {
    await fs.unlink(`${folder}/file`)
    return !(await exists(`${folder}/file`))
  },
}

export const HANDOFF_STEPS = Object.keys(STEPS) as HandoffStep[]

export function takeStep({ step, folder }: { step: HandoffStep; folder: string }, peer: PeerContext): Promise<boolean> {
  return STEPS[step](peer.path(folder))
}
