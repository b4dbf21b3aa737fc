/** A run's own folder in storage that belongs to the user: `PATH/archil-bench/<short name>`. */
import { posix } from "node:path"
import { foreignMounts } from "../../directory/target/remove-tree"
import { ownName } from "./names"
import { sh } from "./shell"

/** This file marks a `PATH/archil-bench/` that a run created, so that the last run to finish may remove that folder. */
const MARKER = ".made-by-a-run"

/** The name is short, as it is part of every path of the user's command, and a socket's path has at most 107 bytes. */
export function ownFolder(base: string, id: string): string {
  return posix.join(base, "archil-bench", ownName(id).replace(/^archil-bench-(.{10}).*-(\d+)$/, "$1-$2"))
}

export function makeOwnFolder(base: string, id: string): string {
  return sh`parent=${posix.join(base, "archil-bench")}
if [ -L "$parent" ]; then echo "$parent is a symlink" >&2; exit 1; fi
if mkdir "$parent" 2>/dev/null; then touch "$parent"/${MARKER}; fi
mkdir -p ${ownFolder(base, id)}`
}

/** The shell and the agent on the machine that has the folder. */
export interface Remover {
  run(script: string): Promise<string>
  removeTrees(paths: string[]): Promise<string[]>
}

export function requireNoMounts(mounts: string[]): void {
  if (mounts.length > 0) throw foreignMounts(mounts)
}

/** An empty folder needs no agent, so it can be removed from a host that has no Node. */
export async function removeOwnFolder(base: string, id: string, { run, removeTrees }: Remover): Promise<void> {
  const parent = posix.join(base, "archil-bench")
  // In the ledgers of earlier releases, the folder has the store's whole name.
  const [folder, earlier] = [ownFolder(base, id), `${parent}/${id}`]
  const removeIfEmpty = sh`parent=${parent}
[ ! -L "$parent" ] || exit 0
[ -L ${folder} ] || rmdir ${`${folder}/data`} ${folder} 2>/dev/null
if [ -e ${folder} ] || [ -e ${earlier} ]; then echo "not empty"; exit; fi
if [ "$(ls -A "$parent" 2>/dev/null)" = ${MARKER} ]; then rm -f "$parent"/${MARKER}; rmdir "$parent" 2>/dev/null; fi; true`
  if (!(await run(removeIfEmpty)).includes("not empty")) return
  requireNoMounts(await removeTrees([folder, earlier]))
  await run(removeIfEmpty)
}
