/** Operations on a client's own files. If they fail too, another call's error was an outage. */
import { Calls } from "../../../directory/target/calls"
import { Files, ifExists } from "../../../directory/target/files"
import { readBlocks } from "../../../directory/workloads/sampling/read-back"
import type { PeerContext } from "./context"
import { writeSynced } from "./files"
import { type HandoffStep, STEPS } from "./handoff"

const TEXT = "control"

/** The controller limits the time of each command. */
const files = new Files(new Calls(Number.POSITIVE_INFINITY))

/** Writes a new file if asked, and reads it past the page cache. Only errors count: the checks judge the contents. */
export async function control(
  { folder, name, write }: { folder: string; name: string; write: boolean },
  peer: PeerContext,
): Promise<void> {
  const path = `${peer.dir}/${folder}/${name}`
  if (write) {
    await files.mkdir(`${peer.dir}/${folder}`)
    await files.writeNew(path, TEXT)
  }
  await ifExists(readBlocks({ files }, path, [{ offset: 0, length: TEXT.length }]))
}

/** Takes a step on a new file, in a new folder. */
export async function controlStep(
  { folder, step }: { folder: string; step: HandoffStep },
  peer: PeerContext,
): Promise<void> {
  const path = `${peer.dir}/${folder}`
  await files.mkdir(path)
  await writeSynced(`${path}/file`, TEXT)
  await STEPS[step](path)
}
