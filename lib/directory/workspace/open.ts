/** Every directory command loads this file, so the scan is loaded only when it is needed. */

import type { DirectorySettings } from "../../options/settings"
import { UsageError } from "../../result/failure"
import { contains } from "../target/mount-table"

export function insideWorkspace(path: string, root: string): string {
  return `${path} is inside the workspace ${root}, which is never written to. Measure a folder outside it`
}

/** Adds the list of the workspace, if there is one. `folders` are the absolute paths under which the run will write. */
export async function withWorkspace<Settings extends DirectorySettings>(
  settings: Settings,
  folders: string[],
  signal?: AbortSignal,
): Promise<Settings> {
  const root = settings.workspace
  if (root === undefined) return settings
  const inside = folders.find((folder) => contains(root, folder))
  if (inside) throw new UsageError(insideWorkspace(inside, root))
  const { scanWorkspace } = await import("./scan.js")
  return { ...settings, project: await scanWorkspace(root, settings.workspaceAsGiven, signal) }
}
