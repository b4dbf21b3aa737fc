import type { Command } from "./command"

export const COMMANDS: Command[] = [
  {
    name: "bundle",
    usage: "<file>",
    summary: "write the directory commands as one self-contained .mjs file",
    flags: ["quiet"],
    help: "Example:\n  archil-bench bundle bench.mjs && node bench.mjs /vol",
    load: () => (require("./bundle") as typeof import("./bundle")).bundle,
  },
]
