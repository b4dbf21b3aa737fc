import { homedir, hostname } from "node:os"
import { stripVTControlCharacters } from "node:util"
import { runProgram } from "../../../process/spawn"
import { Failure } from "../../../result/failure"
import { requireProgram } from "../../core/require-program"
import { accountOf, requireEnv } from "../../core/sdk"
import { outputTail, succeed } from "../../core/shell"

const SIGN_IN = "Run: sbx login"

interface Row {
  name: string
  status?: string
}

/** From sbx 0.48 a listing is an array; earlier versions put it under `key`. Any other form must not count as empty. */
function rowsOf(text: string, key: string): Row[] {
  let rows: unknown
  try {
    const parsed: unknown = JSON.parse(text)
    rows = parsed === null || Array.isArray(parsed) ? parsed : (parsed as Record<string, unknown>)[key]
  } catch {
    // Reported below, with the text.
  }
  if (rows === null) return []
  if (Array.isArray(rows) && rows.every((row) => typeof row?.name === "string")) return rows
  const message = `sbx listed its ${key} in a form that archil-bench does not know: ${outputTail({ stdout: text, stderr: "" })}`
  throw new Failure({ code: "BAD_ANSWER", message })
}

/** The `sbx` program, for local or for cloud sandboxes. */
export class Sbx {
  constructor(readonly cloud: boolean) {}

  argv(...args: string[]): string[] {
    return ["sbx", ...(this.cloud ? ["--cloud"] : []), ...args]
  }

  /** `what` completes "Could not ...". */
  async run(what: string, ...args: string[]): Promise<string> {
    return succeed(what, await runProgram(this.argv(...args)))
  }

  /** Flags come and go between versions, and an unknown flag is an error. */
  async hasFlag(flag: string, ...command: string[]): Promise<boolean> {
    const help = await this.run("ask sbx for help", ...command, "--help")
    return help.split(/[\s,=]+/).includes(flag)
  }

  async find(name: string): Promise<Row | undefined> {
    return rowsOf(await this.run("list the sandboxes", "ls", "--json"), "sandboxes").find((row) => row.name === name)
  }

  async hasVolume(name: string): Promise<boolean> {
    const volumes = rowsOf(await this.run("list the volumes", "volume", "ls", "--json"), "volumes")
    return volumes.some((volume) => volume.name === name)
  }

  /** Names the account. Teardown must not read another account's empty list as proof that the sandboxes are gone. */
  async account(): Promise<string> {
    rowsOf(await requireProgram(this.argv("ls", "--json"), SIGN_IN), "sandboxes")
    if (!this.cloud) return `the sbx daemon of the user and machine ${accountOf(hostname(), homedir())}`
    // No other command names the user. Signed out, `login` would open a browser, so the listing has to come first.
    const output = stripVTControlCharacters(await requireProgram(["sbx", "login"], SIGN_IN))
    const user = /\[username: *([^\]\s]+)\]/.exec(output)?.[1]
    if (user) return `the Docker cloud account ${user}`
    const remedy = "This sbx does not say who is signed in. Export that name, so that teardown can tell accounts apart."
    return `the Docker cloud account that DOCKER_USERNAME calls ${requireEnv("DOCKER_USERNAME", remedy)}`
  }
}
