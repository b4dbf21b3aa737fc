import { join } from "node:path"
import type { ProgramExit, RunOptions } from "../../../process/spawn"
import { Failure } from "../../../result/failure"
import { tuningVariables } from "../exec/tuning-variables"
import type { CheckId } from "../probe/checks"
import { explainFailure } from "../probe/explain"
import { endOfOutput, requireProgram, runOnStore } from "../sampling/programs"
import type { Session } from "../sampling/session"

/** With a fixed author, time and message, a commit's hash depends only on its tree and its parent. */
export const AUTHOR = { name: "archil-bench", email: "bench@archil-bench.invalid", date: "1767225600 +0000" }
export const EDIT_MESSAGE = "Edit"

const SETTINGS = ["gc.auto=0", "maintenance.auto=false", "core.abbrev=40"].flatMap((setting) => ["-c", setting])

/** No variable, config file, template, hook, ignore file or attribute file of the user's or the system's applies. */
function gitEnvironment(): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(([name]) => !/^(GIT_|XDG_CONFIG_HOME$|LANGUAGE$)/.test(name))
  const people = ["AUTHOR", "COMMITTER"].flatMap((role) =>
    Object.entries(AUTHOR).map(([key, value]) => [`GIT_${role}_${key.toUpperCase()}`, value]),
  )
  return {
    ...Object.fromEntries([...kept, ...people]),
    HOME: "/nonexistent",
    LC_ALL: "C",
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_ATTR_NOSYSTEM: "1",
    GIT_TEMPLATE_DIR: "",
    GIT_DEFAULT_HASH: "sha1",
  }
}

export function gitCommand(args: string[], env?: NodeJS.ProcessEnv): [string[], RunOptions] {
  return [["git", ...SETTINGS, ...args], { env: { ...gitEnvironment(), ...env }, replaceEnv: true }]
}

/** Returns git's name and version, or throws `unsupported`. */
export function requireGit(session: Session): Promise<string> {
  return requireProgram(session, "git", gitCommand([])[1])
}

/** Naming the repository keeps git from searching the folders above for one, which would be the user's. */
export function inTree(tree: string, ...args: string[]): string[] {
  return ["-C", tree, `--git-dir=${join(tree, ".git")}`, `--work-tree=${tree}`, ...args]
}

const NEEDED: CheckId[] = ["rename", "rename_over", "exclusive_create", "overwrite", "append"]

/** Runs git on the store. If it fails, this throws the operations that the store lacks. `name` is as in "git clone". */
export async function runGit(
  session: Session,
  name: string,
  args: string[],
  env?: NodeJS.ProcessEnv,
): Promise<ProgramExit> {
  const exit = await runOnStore(
    session,
    name,
    ...gitCommand(args, { ...tuningVariables(session.settings.tuning, {}), ...env }),
  )
  if (exit.code === 0) return exit
  const output = endOfOutput(exit).replaceAll(`${session.work.path}/`, "")
  // git does without these two, unless the store refuses the call.
  const named = (["chmod", "mmap"] as const).filter((id) => output.includes(id))
  const failure = new Failure({
    code: "GIT_FAILED",
    message: `${name} failed (exit ${exit.code})`,
    after_s: exit.seconds,
  })
  throw await explainFailure(session, failure, [...NEEDED, ...named], `git said: ${output}`)
}

export function cloneInto(tree: string, origin: string): string[] {
  return ["clone", "--no-local", "--quiet", "--", origin, tree]
}
