import { spawn } from "node:child_process"
import { existsSync, mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { onTestFinished } from "vitest"
import { parseResult } from "../../dist/index.js"

export const root = fileURLToPath(new URL("../..", import.meta.url))
export const bin = join(root, "dist", "cli", "bin.js")

/** A new folder, removed when the test ends. `memory` prefers tmpfs, where the npm tree comes and goes quickly. */
export function scratch({ memory = false } = {}) {
  const dir = mkdtempSync(join(memory && existsSync("/dev/shm") ? "/dev/shm" : tmpdir(), "archil-bench-test-"))
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }))
  return dir
}

/**
 * Starts the command. `finished` gives its exit code, output and, if it printed any, its one checked result.
 * `program` replaces `node bin.js`.
 */
export function startCli(args, { env, program = [process.execPath, bin], ...options } = {}) {
  const [command, ...first] = program
  const child = spawn(command, [...first, ...args], { env: { ...process.env, ...env }, ...options })
  const output = { stdout: "", stderr: "" }
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text
    })
  }
  const finished = new Promise((resolve, reject) => {
    child.on("error", reject).on("close", (code, signal) => {
      resolve({
        code,
        signal,
        ...output,
        get result() {
          if (!/^[^\n]+\n$/.test(output.stdout))
            throw new Error(`stdout is not one line:\n${output.stdout}${output.stderr}`)
          return parseResult(output.stdout)
        },
      })
    })
  })
  /** Settles once stderr matches. */
  const said = (pattern) =>
    new Promise((resolve, reject) => {
      const look = () => pattern.test(output.stderr) && resolve()
      child.stderr.on("data", look)
      look()
      finished.then(() => reject(new Error(`it ended without saying ${pattern}:\n${output.stderr}`)), reject)
    })
  return { child, finished, said }
}

export function cli(args, options) {
  return startCli(args, options).finished
}

export function codes({ warnings }) {
  return warnings.map(({ code }) => code)
}
