import { join } from "node:path"
import type { PlacedTuning } from "../../../options/tuning"

/** git's settings follow any that `inherited` has, and so no file of the user's is written. */
export function tuningVariables(
  tuning: PlacedTuning | undefined,
  inherited: NodeJS.ProcessEnv,
): Record<string, string> {
  if (!tuning) return {}
  const { variables, folderVariables = [], git = {}, root } = tuning
  const first = Number(inherited.GIT_CONFIG_COUNT) || 0
  const settings = Object.entries(git).flatMap(([name, value], at) => [
    [`GIT_CONFIG_KEY_${first + at}`, name],
    [`GIT_CONFIG_VALUE_${first + at}`, value],
    ["GIT_CONFIG_COUNT", String(first + at + 1)],
  ])
  const folders = folderVariables.map((name) => [name, join(root, name)])
  return { ...variables, ...Object.fromEntries([...settings, ...folders]) }
}
