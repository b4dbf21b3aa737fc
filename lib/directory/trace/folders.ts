/** The folders that tools generate. Each counts as a folder of its own at any depth, and can be made again if it is lost. */
export const GENERATED_FOLDERS: readonly string[] = [
  "node_modules",
  ".venv",
  "venv",
  "vendor",
  "target",
  ".next",
  ".cache",
  ".gradle",
  ".tox",
  ".mypy_cache",
]

export const GIT_FOLDER = ".git"
