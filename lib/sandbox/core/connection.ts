import type { Readable, Writable } from "node:stream"
import type { Shell } from "./shell"

/** A running program in a sandbox, with its stdin and stdout as bytes. It must not keep the process alive. */
export interface Channel {
  input: Writable
  output: Readable
  /** The end of its stderr so far. */
  said(): string
  close(): void
}

/** One running sandbox, as an adapter provides it. In a disposable sandbox everything runs as root, where it may. */
export interface Connection extends Shell {
  /** An absolute folder on the sandbox's own disk, only for archil-bench. It is created if it is missing. */
  home: string
  /** Writes a file, in a folder that exists. The content must not appear in an argument list or URL. */
  put(path: string, data: Uint8Array): Promise<void>
  get(path: string): Promise<Buffer>
  /** Starts a program with its stdin and stdout open, as bytes. Without this, every chunk takes a `put` or `get`. */
  open?(argv: string[]): Channel
  /** How many calls were repeated or throttled while the sandbox was created. */
  retries?: number
  /** The machine that runs the sandbox, where the provider tells, such as a Kubernetes node. */
  machine?: string
  /** Whether the machine had to pull the image while the sandbox was created. */
  pulledImage?: boolean
  /** The Node to use, if not the one on PATH. */
  node?: string
  /** Installs a Node, and returns its path. It is called only if the sandbox's own Node is missing or too old. */
  provideNode?(): Promise<string>
  /** Once the connection is lost: why the provider has ended the sandbox, as a sentence. */
  whyLost?(): Promise<string | undefined>
  /** Stops the sandbox as abruptly as possible, with no flush and no unmount. The sandbox is deleted afterwards. */
  cut?(): Promise<void>
  /** Stops the sandbox in the ordinary way, and starts it again. */
  restart?(): Promise<Connection>
  /** The space that the sandbox uses on its host's disk, beyond its image. */
  bytesOnHost?(): Promise<number>
  /** Saves the sandbox as a template. It may stop the sandbox. */
  saveTemplate?(name: string): Promise<void>
}
