/** The words for an option, shared by `--help` and the manual's tables. */
import type { CommandName } from "./commands"
import { rowsByName } from "./rows"
import { flagOf, OPTION_ROWS, type OptionName, type Scope } from "./table"

export interface OptionText {
  name: OptionName
  flag: string
  short: string | undefined
  placeholder: string | undefined
  repeatable: boolean
  help: string
  default: string | undefined
  limit: string | undefined
  commands: readonly CommandName[]
}

const MAIN_TITLE = "Main options"

const SCOPE_TITLES: Record<Scope, string> = {
  choose: "Measuring options",
  explain: "Measuring options",
  directory: "Measuring options",
  trial: "Measuring options",
  provider: "Provider options",
  cli: "Other options",
}

/** The flags under each title of a command's help. Empty if the command has no main options. */
export function helpGroups(command: CommandName): [title: string, flags: string[]][] {
  const all = OPTION_ROWS.filter(([, { commands }]) => commands.includes(command)).map(([name, { mainIn, scope }]) => ({
    flag: flagOf(name),
    place: mainIn?.[command] ?? 0,
    title: mainIn?.[command] ? MAIN_TITLE : SCOPE_TITLES[scope],
  }))
  if (!all.some(({ place }) => place > 0)) return []
  all.sort((a, b) => a.place - b.place)
  const titles = [...new Set([MAIN_TITLE, ...Object.values(SCOPE_TITLES)])]
  return titles.map((title) => [title, all.flatMap((one) => (one.title === title ? one.flag : []))])
}

export function describeOptions(command: CommandName): OptionText[] {
  return OPTION_ROWS.filter(([, { commands }]) => commands.includes(command)).map(([name, option]) => {
    const { placeholder, limit, repeatable = false } = option.type
    const help = option.helpIn?.[command] ?? option.help
    const value =
      option.defaultIn?.[command]?.toString() ??
      option.defaultText ??
      (option.default ? String(option.default) : undefined)
    return {
      name,
      flag: flagOf(name),
      short: option.short,
      placeholder,
      repeatable,
      help:
        name === "only"
          ? `${help}: ${[...rowsByName(command).keys()].join(", ")}`
          : `${repeatable ? "repeatable: " : ""}${help}`,
      default: option.variable ? `${option.variable}, else ${value}` : value,
      limit,
      commands: option.commands,
    }
  })
}
