import { closeSync, existsSync } from "node:fs"
import { isatty } from "node:tty"
import { CommanderError, type Help, Option, Command as Parser } from "commander"
import { installation } from "../directory/engine/installation"
import { type CommandName, NAMED_COMMANDS } from "../options/commands"
import { describeOptions, helpGroups, type OptionText } from "../options/describe"
import { plain } from "../report/text"
import { UsageError } from "../result/failure"
import { redact } from "../result/redact"
import type { Command } from "./command"
import { print, watchStdout } from "./stdout"

const DIRECTORY: Command = {
  usage: "<dir> [mode]",
  summary: "Times the storage under a directory. It works in <dir>/archil-bench/.",
  help: `Modes:
  write          creates, sequential write, npm ci and rm -rf (the default)
  read           read the file back and check its sha256
  mark [name]    write a marker (default visible.txt)
  watch [name]   wait for a marker
  probe          what this storage is and which operations work on it
  clean          remove what archil-bench left there

Examples:
  archil-bench choose /mnt/a /mnt/b          which of two stores to use
  archil-bench explain -- git status         why a command is slow in this folder
  archil-bench /vol                          the whole method; one line of JSON on stdout
  archil-bench /vol --only create,write --size 256MiB --runs 5
  archil-bench /vol --commit 'sync /vol'     for a store that persists on a commit
  archil-bench /vol read                     from a new sandbox`,
  load: () => import("./directory.js"),
}

function toFlag({ flag, short, placeholder, repeatable, help, default: value, limit }: OptionText): Option {
  const notes = [value && `default ${value}`, limit].filter(Boolean).join(", ")
  const flags = short ? `${short}, ${flag}` : flag
  const option = new Option(placeholder ? `${flags} <${placeholder}>` : flags, notes ? `${help} (${notes})` : help)
  // --no-bin-links and --no-json are switches of their own, not the negation of another.
  option.negate = false
  return repeatable ? option.argParser((next: string, all: string[] = []) => [...all, next]) : option
}

/** The index of the first argument that is neither a flag nor a flag's value, or -1. */
export function firstWordAt(argv: string[]): number {
  const all = (["directory", ...NAMED_COMMANDS] as const).flatMap(describeOptions)
  const takesValue = new Set(all.filter(({ placeholder }) => placeholder).map(({ flag }) => flag))
  for (let at = 0; at < argv.length; at += takesValue.has(argv[at] as string) ? 2 : 1) {
    if (!/^-./.test(argv[at] as string)) return at
  }
  return -1
}

/** commander groups options only from version 14, which needs Node 20. Its own --version and --help come last. */
function groupedHelp(groups: [title: string, flags: string[]][], parser: Parser, help: Help): string {
  const options = help.visibleOptions(parser)
  const width = help.padWidth(parser, help)
  const sections = groups.map(([title, flags], at) => {
    const listed = flags.flatMap((flag) => options.filter(({ long }) => long === flag))
    const items = [...listed, ...(at === groups.length - 1 ? options.slice(-2) : [])].map((option) =>
      help.formatItem(help.optionTerm(option), width, help.optionDescription(option), help),
    )
    return [`${title}:`, ...items].join("\n")
  })
  return `${[`Usage: ${help.commandUsage(parser)}`, parser.description(), ...sections].join("\n\n")}\n`
}

function define(parser: Parser, name: CommandName, { usage, summary, help, load }: Command, argv: string[]): Parser {
  for (const option of describeOptions(name)) parser.addOption(toFlag(option))
  const groups = helpGroups(name)
  if (groups.length > 0) parser.configureHelp({ formatHelp: (_, helper) => groupedHelp(groups, parser, helper) })
  return parser
    .usage(`${usage} [flags]`.trim())
    .description(summary)
    .version(installation.version, "-v, --version", "print the version")
    .addHelpText("after", `\n${help}`)
    .action(async () => {
      const { action } = await load()
      const afterDashes = argv.includes("--") ? argv.slice(argv.indexOf("--") + 1) : []
      process.exitCode = await action(parser.args, parser.opts(), name, afterDashes)
    })
}

/** `help run` is `run --help`. A directory named help still works as it stands. */
function withHelpFlag(argv: string[], commands: object): string[] {
  const [first, topic] = argv
  if (first !== "help") return argv
  if (topic !== undefined) return Object.hasOwn(commands, topic) ? [topic, "--help"] : argv
  return existsSync(first) ? argv : ["--help"]
}

async function dispatch(argv: string[], commands: Partial<Record<CommandName, Command>>): Promise<void> {
  const program = new Parser("archil-bench")
    .exitOverride()
    .configureOutput({ writeOut: print, outputError: () => undefined })
    .configureHelp({ subcommandTerm: (command) => `${command.name()} ${command.usage()}` })
    .helpOption("-h, --help", "print this help")
    .helpCommand(false)
    .enablePositionalOptions()
    .allowExcessArguments()
  for (const [name, command] of Object.entries(commands))
    define(program.command(name), name as CommandName, command, argv)
  define(program, "directory", DIRECTORY, argv)
  // Flags may stand before a command's name, which commander wants first.
  const at = firstWordAt(argv)
  const isNamed = Object.hasOwn(commands, argv[at] ?? "")
  await program.parseAsync(isNamed ? [argv[at] as string, ...argv.filter((_, index) => index !== at)] : argv, {
    from: "user",
  })
}

/** As it exits, Node restores the settings of each terminal that is still open, and aborts if that one has hung up. */
function closeLostTerminalsAtExit(): void {
  const terminals = [0, 1, 2].filter((fd) => isatty(fd))
  process.once("exit", () => {
    for (const fd of terminals) if (!isatty(fd)) closeSync(fd)
  })
}

/** A vendor's call that was abandoned may hold the event loop for ever. */
function exitWhenPrinted(): void {
  const isPrinted = (): boolean => process.stdout.writableLength + process.stderr.writableLength === 0
  setInterval(() => isPrinted() && process.exit(), 200).unref()
}

export async function main(argv: string[], commands: Partial<Record<CommandName, Command>>): Promise<void> {
  // A reader that has gone, or a terminal that has hung up, must not stop the clean-up.
  process.stderr.on("error", () => undefined)
  closeLostTerminalsAtExit()
  watchStdout()
  try {
    await dispatch(withHelpFlag(argv, commands), commands)
    exitWhenPrinted()
  } catch (error) {
    const isParser = error instanceof CommanderError
    if (isParser && error.exitCode === 0) return
    const text = error instanceof Error ? error.message : String(error)
    const message = isParser ? text.replace(/^error: /, "").replace(/\n(?=\(Did)/, " ") : text
    process.stderr.write(`archil-bench: ${plain(redact(message))}\n`)
    process.exitCode = isParser || error instanceof UsageError ? 2 : 1
  }
}
