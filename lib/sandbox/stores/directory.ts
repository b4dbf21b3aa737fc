import { posix, resolve } from "node:path"
import { withTimeout } from "../../process/timeout"
import { UsageError } from "../../result/failure"
import { askHost } from "../core/agent-links"
import { HostMount } from "../core/host-mount"
import { makeOwnFolder, ownFolder, removeOwnFolder, requireNoMounts } from "../core/own-folder"
import type { Provider } from "../core/provider"
import { sh, succeed } from "../core/shell"
import type { Store, Use } from "../core/store"

/** A copy in the page cache is not durable, so the sync is part of the measured time. */
function copyScript(from: string, to: string): string {
  return sh`from=${from} to=${to}
if cp -R --reflink=always "$from" "$to" 2>/dev/null; then echo reflink
else rm -rf "$to" && cp -R "$from" "$to" && echo copy || exit
fi
find "$to" -type f -exec sync {} +`
}

/**
 * A container writes as root, and the user must be able to delete what it wrote. `chown -R` would enter a mount that
 * the user's command has made, so it is not run then.
 */
function restoreOwner(folder: string, tree: string): string {
  return sh`owner=$(stat -c %u:%g ${folder})
[ "$owner" = 0:0 ] || grep -qF ${` ${tree}/`} /proc/self/mountinfo || chown -hR "$owner" ${tree} 2>/dev/null; true`
}

/** A new folder under `PATH/archil-bench/` on the provider's host. Its checkpoints and branches lie inside it. */
export function directoryStore(path: string, provider: Provider, name: string): Store {
  const { host } = provider
  if (!host) throw new UsageError(`${provider.name} has no host for a dir: store; use --store volume or disk`)
  if (path === "") throw new UsageError("dir: needs a path, as in dir:/mnt/data")
  if (!host.local && !path.startsWith("/")) throw new UsageError(`dir: needs an absolute path on ${provider.name}`)
  const base = host.local ? resolve(path) : posix.normalize(path)
  const folderOf = (id: string): string => ownFolder(base, id)
  const folderInSandbox = ({ id, path: mountPoint }: Use): string => (provider.disposable ? mountPoint : folderOf(id))
  const dataFolder = (use: Use): string => `${folderInSandbox(use)}/${use.branch ?? "data"}`
  const run = async (what: string, script: string): Promise<string> => succeed(what, await host.exec(script))
  const mount = new HostMount(host, base)
  /** On the disk beneath a lost mount, a removal would succeed and remove nothing, or something else. */
  const onMount = async (remove: () => Promise<void>): Promise<void> => {
    await mount.verify()
    await remove()
    await mount.verify()
  }
  const removeTrees = (paths: string[]): Promise<string[]> =>
    askHost(host, host.local ? process.execPath : "node", "removeTrees", { paths })

  return {
    name,
    recipe: { spec: `dir:${base}` },
    sharing: "shared",
    // A folder that is missing while its store is not mounted has not been deleted.
    check: async () => {
      const script = sh`at=${base}; until [ -e "$at" ]; do at=$(dirname "$at"); done; df -P "$at" | sed -n '$s/.*[%-] \\{1,\\}\\//\\//p'`
      const printed = await withTimeout(60, `reach ${base}`, (signal) => host.exec(script, { signal }))
      await mount.record()
      return `the mount at ${printed.stdout.trim().split("\n").at(-1)}`
    },
    verify: (expectFs) => mount.requireStore(expectFs),
    create: async (id) => {
      // A missing PATH is most often a store that is not mounted, and making it would measure the disk beneath.
      const exists = sh`if [ ! -d ${base} ]; then echo ${`${base} is not a directory`} >&2; exit 1; fi\n`
      await run(
        `make a folder in ${base}`,
        `${exists}${makeOwnFolder(base, id)} && ${sh`mkdir ${`${folderOf(id)}/data`}`}`,
      )
      return undefined
    },
    delete: (id) =>
      onMount(() => removeOwnFolder(base, id, { run: (script) => run(`remove ${folderOf(id)}`, script), removeTrees })),
    ...(provider.disposable && {
      attach: async ({ id, path: at }) => {
        return { kind: "folder", source: folderOf(id), path: host.samePath ? folderOf(id) : at, readOnly: false }
      },
      unmount: async (sandbox, use) => {
        await sandbox.exec(restoreOwner(use.path, use.path))
      },
    }),
    folder: (_, use) => dataFolder(use),
    environment: (use) => ({ env: { BENCH_MOUNT: dataFolder(use) } }),
    fork: {
      how: "by copy",
      checkpoint: (sandbox, use, checkpoint) => {
        const folder = folderInSandbox(use)
        const script = copyScript(`${folder}/data`, `${folder}/${checkpoint}`)
        const restore = restoreOwner(folder, `${folder}/${checkpoint}`)
        return sandbox.time("copy the folder", provider.disposable ? `${script} || exit\n${restore}` : script)
      },
      branch: async (id, checkpoint, branch) => {
        const script = copyScript(`${folderOf(id)}/${checkpoint}`, `${folderOf(id)}/${branch}`)
        return (await run("copy the checkpoint", script)).includes("reflink") ? "by reflink" : "by copy"
      },
      discard: (id, checkpoint, branch) =>
        onMount(() => removeTrees([checkpoint, branch].map((one) => `${folderOf(id)}/${one}`)).then(requireNoMounts)),
    },
  }
}
