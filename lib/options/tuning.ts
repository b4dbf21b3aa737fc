/** A remedy of `explain`, as a sandbox applies it to the commands that it times. */
export interface Tuning {
  variables?: Record<string, string>
  /** Variables that each name a folder on the sandbox's own disk. */
  folderVariables?: string[]
  /** git's settings, by their names. */
  git?: Record<string, string>
  /** Folders of the command's working folder that are kept on the sandbox's own disk. */
  localFolders?: string[]
}

export interface PlacedTuning extends Tuning {
  /** A folder for it on the sandbox's own disk, which need not exist yet. */
  root: string
}

/** The `how` of a measurement with `localFolders`. */
export const BY_BIND_MOUNT = "by a bind mount"
export const BY_SYMLINK = "by a symlink"
