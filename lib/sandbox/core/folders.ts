import { Calls } from "../../directory/target/calls"
import { isMemory, locate } from "../../directory/target/describe"
import { Files } from "../../directory/target/files"
import { openTemporaryFolder, temporaryFolderPath } from "../../directory/target/temporary-folder"
import { stateFolder } from "../../process/state-folder"

/** The folder for a scratch store: the temporary folder, unless that is in memory. */
export function scratchFolder(): string {
  return isMemory(locate(temporaryFolderPath(), false)) ? stateFolder() : temporaryFolderPath()
}

/** Makes the temporary folder, or checks that it is private to this user. */
export async function secureTemporaryFolder(): Promise<void> {
  await openTemporaryFolder(new Files(new Calls(Number.POSITIVE_INFINITY)))
}
