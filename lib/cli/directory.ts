import { statSync } from "node:fs"
import { resolve } from "node:path"
import { MODES, parseSettings } from "../directory/runner/modes"
import { supervise } from "../directory/runner/supervisor"
import { withWorkspace } from "../directory/workspace/open"
import { formatValue, oneOf } from "../options/values"
import { summariseDirectory } from "../report/directory-summary"
import { toLines } from "../report/formats/terminal"
import type { DirectoryResult, Mode } from "../result/directory-schema"
import { UsageError } from "../result/failure"
import type { Action } from "./command"
import { type Controls, measureAndPrint, parseOutput } from "./measuring"

/** Suggests the command that was probably meant, where the second word is no mode. */
function rejectMistakes(first: string, second: string, modes: string[]): void {
  if (modes.includes(second)) return
  if (modes.includes(first)) {
    throw new UsageError(`the directory comes before the mode, as in: archil-bench ${second} ${first}`)
  }
  if (second.includes("/") || statSync(second, { throwIfNoEntry: false })?.isDirectory()) {
    throw new UsageError(`this measures one directory. To pick between them: archil-bench choose ${first} ${second}`)
  }
}

export const action: Action = async ([dir, word = "write", ...rest], options) => {
  if (dir === undefined) throw new UsageError("name a directory to measure, as in: archil-bench /vol. See --help.")
  const modes = (Object.keys(MODES) as Mode[]).filter((name) => !MODES[name].internal)
  rejectMistakes(dir, word, modes)
  const mode = oneOf(modes).parse("the mode", word)
  const name = MODES[mode].marker ? rest.shift() : undefined
  if (rest.length > 0) throw new UsageError(`${mode} takes no argument ${formatValue(rest[0])}. See --help.`)
  const settings = await withWorkspace(parseSettings(mode, options), [resolve(dir)])
  const typo = `${formatValue(dir)} is neither a command nor an existing directory. To create it, write ${formatValue(`./${dir}`)}. See --help.`
  const ifMissing = dir.includes("/") ? undefined : typo
  const measure = async (controls: Controls): Promise<DirectoryResult> =>
    (await supervise({ ...controls, dir, mode, name, settings, ifMissing })).result
  return measureAndPrint(parseOutput(options), measure, (result) => toLines(summariseDirectory(result)))
}
