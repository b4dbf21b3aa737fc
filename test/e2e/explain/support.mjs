import { cli } from "../../support/cli.mjs"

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
