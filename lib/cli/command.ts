import type { CommandName } from "../options/commands"
import type { RawOptions } from "../options/settings"

/** Returns the exit code. `words` are the arguments that are not flags, without the command's name. They end with `afterDashes`, which followed `--`. */
export type Action = (
  words: string[],
  options: RawOptions,
  command: CommandName,
  afterDashes: string[],
) => Promise<number>

export interface Command {
  /** What follows the name. */
  usage: string
  summary: string
  /** Shown under the flags by --help. */
  help: string
  /** Nothing is loaded for a command that does not run. */
  load(): Promise<{ action: Action }>
}
