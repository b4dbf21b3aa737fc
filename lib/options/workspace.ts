/** The user's project, as a list of what to copy. Names and targets have one character for each byte, so any name survives. */
import type { OkMeasurement } from "../result/measurement-schema"

export interface Entry {
  kind: "folder" | "file" | "link"
  /** Its path below the root, with a leading slash. The root's own is empty. */
  name: string
  mode: number
  /** When it was last modified. */
  seconds: number
  nanoseconds: number
  /** 0 unless it is a file. */
  size: number
  /** What a link points to in the copy. */
  target?: string
  /** Set for a text file that names the root. Its copy names the copy. */
  namesRoot?: boolean
}

/** How text can name the workspace. */
export interface RootNames {
  /** Its real path, and those that reach it through a symlink. */
  paths: string[]
  /** The paths of other files that begin with one of them, such as `/me/app old`. */
  others: string[]
}

export interface Workspace {
  /** Its real path on the user's machine. */
  root: string
  names: RootNames
  summary: NonNullable<OkMeasurement["workspace"]>
  /** A folder comes before what it holds. */
  entries: Entry[]
  /** How many sockets, FIFOs and devices are left out. */
  skipped: number
  /** Set in a sandbox that does not see the user's files. */
  isRemote?: boolean
  /** In a sandbox: the file that has the entries. If `isRemote`, a second file has the bytes of all files, in their order. */
  sent?: { entries: string; data: string }
}

export function toByteText(text: string): string {
  return Buffer.from(text).toString("latin1")
}

export function toBytes(byteText: string): Buffer {
  return Buffer.from(byteText, "latin1")
}

/** For a message. */
export function toText(byteText: string): string {
  return toBytes(byteText).toString()
}
