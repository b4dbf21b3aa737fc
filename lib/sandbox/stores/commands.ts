import { setMaxListeners } from "node:events"
import { withTimeout } from "../../process/timeout"
import { UsageError } from "../../result/failure"
import { redact } from "../../result/redact"
import { mayBeSaved } from "../core/description-file"
import { runLabelled, stopLabelled } from "../core/labelled-script"
import { rememberSecrets, type Sandbox, type Variables } from "../core/sandbox"
import { detachable, enterFolder, exportsOf, succeed } from "../core/shell"
import type { Store, Use } from "../core/store"
import type { StoreFile } from "./store-file"

const DEFAULT_UNMOUNT =
  'fusermount3 -u "$BENCH_MOUNT" 2>/dev/null || fusermount -u "$BENCH_MOUNT" 2>/dev/null || umount "$BENCH_MOUNT"'

/**
 * A store described by shell commands. `path` is the file they came from. Commands on the user's machine (all of them
 * if `sandboxIsLocal`) may hold relative paths, so they run in `cwd`, also during a later `teardown`.
 */
export function commandStore(
  file: StoreFile,
  path: string,
  cwd: string,
  sandboxIsLocal: boolean,
  variant?: { name: string; options: string },
): Store {
  const suffix = variant ? `#${variant.name}` : ""
  const name = file.name + suffix
  const options = { BENCH_OPTIONS: variant?.options ?? "" }
  const closed = new AbortController()
  setMaxListeners(0, closed.signal)
  const enterCwd = enterFolder(cwd)
  const secrets = (): Record<string, string> =>
    Object.fromEntries((file.env ?? []).map((variable) => [variable, process.env[variable] ?? ""]))
  const variables = ({ id, path: at, branch }: Use, more: Record<string, string> = {}): Variables => ({
    env: { ...options, BENCH_STORE: id, BENCH_MOUNT: at, ...(branch && { BENCH_BRANCH: branch }), ...more },
    secrets: secrets(),
  })
  const describe = (step: string): string => `run the ${step} command of ${name}`
  const runLocally = async (step: string, command: string, env: Record<string, string>): Promise<undefined> => {
    const script = `${exportsOf({ ...options, ...env })}${enterCwd}${detachable(command)}`
    succeed(describe(step), await runLabelled(`${env.BENCH_STORE}-${step}`, script, closed.signal))
  }
  const runInSandbox = async (step: string, command: string, sandbox: Sandbox, use: Use): Promise<void> => {
    await sandbox.time(describe(step), (sandboxIsLocal ? enterCwd : "") + command, variables(use))
  }
  const { create, delete: remove, commit, checkpoint, branch, cut } = file
  const others = Object.keys(file.variants ?? {}).filter((other) => other !== variant?.name)
  rememberSecrets(secrets())

  return {
    name,
    ...(variant && { details: { variant_options: redact(variant.options) } }),
    ...(others.length > 0 && { variants: Object.fromEntries(others.map((other) => [other, `${path}#${other}`])) }),
    recipe: { spec: path + suffix, cwd, ...(mayBeSaved(file) && { file }) },
    sharing: file.shared ? "shared" : "exclusive",
    settleS: file.settle,
    check: async () => {
      const unset = file.env?.find((variable) => process.env[variable] === undefined)
      if (unset) throw new UsageError(`the store ${name} needs the environment variable ${unset}`)
      rememberSecrets(secrets())
      return "its store file"
    },
    close: () => closed.abort(),
    ...(create && { create: (id) => runLocally("create", create, { BENCH_STORE: id }) }),
    ...(remove && {
      delete: (id) => {
        // A command that a killed run left running could otherwise create the store again.
        stopLabelled(["create", "branch", "delete"].map((step) => `${id}-${step}`))
        return runLocally("delete", remove, { BENCH_STORE: id })
      },
    }),
    mount: async (sandbox, use) => {
      const command = (sandboxIsLocal ? enterCwd : "") + file.mount
      const input = { command, path: use.path }
      const { code, output, waitedS } = await withTimeout(sandbox.stepLimitS, describe("mount"), (signal) =>
        sandbox.ask("runMountCommand", input, { ...variables(use), signal }),
      )
      succeed(describe("mount"), { code, stdout: "", stderr: output })
      return waitedS
    },
    unmount: (sandbox, use) => runInSandbox("unmount", file.unmount ?? DEFAULT_UNMOUNT, sandbox, use),
    environment: (use) => variables(use),
    ...(commit && { commit: () => commit }),
    ...((checkpoint || branch) && {
      fork: {
        how: "by the store file's commands",
        ...(checkpoint && {
          checkpoint: (sandbox, use, label) =>
            sandbox.time(describe("checkpoint"), checkpoint, variables(use, { BENCH_CHECKPOINT: label })),
        }),
        ...(branch && {
          branch: (id, from, to) =>
            runLocally("branch", branch, { BENCH_STORE: id, BENCH_CHECKPOINT: from, BENCH_BRANCH: to }),
        }),
      },
    }),
    ...(cut && {
      cut: {
        what: "the cut command of the store file, which should kill the client without a flush",
        cannotShow: "It stops only the client, so a power cut on the store's server is not tested.",
        writerFirst: false,
        run: (sandbox, use) => runInSandbox("cut", cut, sandbox, use),
      },
    }),
  }
}
