import { existsSync } from "node:fs"
import { dirname, join } from "node:path"
import { runProgram } from "../../../process/spawn"

const LIMIT_S = 10

function isInRepository(folder: string): boolean {
  return existsSync(join(folder, ".git")) || (folder !== dirname(folder) && isInRepository(dirname(folder)))
}

/**
 * Whether a folder of a project on the user's machine holds their own work: it is a repository, or git tracks a file in
 * it. If git cannot tell, it may. This only reads git's index.
 */
export async function holdsWork(project: string | undefined, folder: string): Promise<boolean> {
  if (project === undefined) return false
  if (existsSync(join(project, folder, ".git"))) return true
  if (!isInRepository(project)) return false
  const list = ["git", "-C", project, "-c", "core.fsmonitor=", "--literal-pathspecs", "ls-files", "--", folder]
  const exit = await runProgram(list, { cwd: "/", limitSeconds: LIMIT_S }).catch(() => undefined)
  return exit?.code !== 0 || exit.stdout !== ""
}
