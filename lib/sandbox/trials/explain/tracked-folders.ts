import { runProgram } from "../../../process/spawn"

const LIMIT_S = 10

/** Whether git tracks a file in this folder of a project on the user's machine. It only reads git's index. */
export async function isTracked(project: string | undefined, folder: string): Promise<boolean> {
  if (project === undefined) return false
  const list = ["git", "-C", project, "-c", "core.fsmonitor=", "--literal-pathspecs", "ls-files", "--", folder]
  const exit = await runProgram(list, { cwd: "/", limitSeconds: LIMIT_S }).catch(() => undefined)
  return Boolean(exit?.stdout)
}
