import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { cli, scratch } from "../../support/cli.mjs"
import { run } from "../../support/process.mjs"

/** Traces a command in `cwd`. A string is a shell script. */
export async function explained(cwd, command, options) {
  const argv = typeof command === "string" ? ["sh", "-c", command] : command
  const finished = await cli(["explain", "--json", "--", ...argv], { cwd, ...options })
  return Object.assign(finished, { explanation: finished.result.explanation })
}

/** The counts of one of an explanation's lists, by name. */
export function counts(explanation, key) {
  return Object.fromEntries(explanation[`by_${key}`].map((entry) => [entry[key], entry.count]))
}

/** A static program, which no preloaded library could see into. `body` is that of its `main`. */
export async function staticProgram(body, before = "") {
  const folder = scratch()
  const headers = "errno fcntl pthread stdio stdlib sys/file sys/mman sys/prctl sys/stat sys/syscall unistd"
  const includes = headers.split(" ").map((name) => `#include <${name}.h>\n`)
  const source = `#define _GNU_SOURCE\n${includes.join("")}${before}\nint main(int argc, char **argv) { ${body}; return 0; }\n`
  writeFileSync(join(folder, "calls.c"), source)
  await run(["cc", "-static", "-pthread", "-o", join(folder, "calls"), join(folder, "calls.c")])
  return join(folder, "calls")
}
