import { type Files, ifExists } from "./files"

/** A marker holds the writer's `Date.now()` and nothing else: 13 digits until the year 2286. */
const MARKER_BYTES = 13

export const MARKER_TEXT = /^[1-9]\d{12}$/

/** Whether the tool may replace or remove this file. */
export async function isMarker(files: Files, path: string): Promise<boolean> {
  const stats = await ifExists(files.lstat(path))
  if (!stats?.isFile() || stats.size !== MARKER_BYTES) return false
  return MARKER_TEXT.test((await files.readStart(path, MARKER_BYTES + 1)).toString("latin1"))
}
