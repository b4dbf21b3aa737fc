import { promises as fs } from "node:fs"
import type { FileHandle } from "node:fs/promises"
import { dirname } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import type { MountRecord } from "../../directory/target/mount-record"
import { LinkedAbortController } from "../../process/abort"
import { Failure, hasCode, toFailure } from "../../result/failure"
import type { ErrorDetail } from "../../result/measurement-schema"
import { verifyMount } from "./mount"
import type { AgentContext } from "./protocol"
import { encodeRecord, type Form, recordPath } from "./record"
import { runScript } from "./script"

export interface WriteRecordsInput {
  folder: string
  mount: MountRecord
  /** How many folders above `folder` are the run's own, and so must be fsynced for it to be found again. */
  depth: number
  token: string
  commit?: string
}

export type WriterEvent = { acknowledged: Form; number: number } | { refused: Form | "directory"; error: ErrorDetail }

/** The errors of an operation that a store does not support. Any other error is a fault. */
const REFUSALS = ["EPERM", "ENOSYS", "ENOTSUP", "EOPNOTSUPP", "EINVAL", "EBADF", "ESPIPE"]

/** On fast storage, these delays keep the records few enough to be checked repeatedly. */
const ROUND_DELAY_MS = 2
const CONTROL_DELAY_MS = 5

class Writer {
  private readonly refused = new Set<Form | "directory">()
  private log: FileHandle | undefined
  private roundMs = 0

  constructor(
    private readonly input: WriteRecordsInput,
    private readonly context: AgentContext<WriterEvent>,
  ) {}

  /** The folders are created only once, so if the cut removes the mount, nothing can be written to the disk beneath it. */
  async makeFolders(): Promise<void> {
    const { folder, depth } = this.input
    for (const form of ["files", "control"]) await fs.mkdir(`${folder}/${form}`, { recursive: true })
    for (let level = 0, path = folder; level <= depth; level++, path = dirname(path)) await this.syncFolder(path)
  }

  async writeSynced(): Promise<void> {
    for (let number = 0; !(this.refused.has("files") && this.refused.has("log")); number++) {
      const began = performance.now()
      await this.put("files", number, (path, record) => this.writeFile(path, record))
      await this.put("log", number, (path, record) => this.append(path, record))
      this.roundMs = performance.now() - began
      await sleep(ROUND_DELAY_MS, undefined, { signal: this.context.signal })
    }
  }

  /**
   * Runs beside `writeSynced`, so that some control records always follow the last commit. Each file is closed: a store
   * that uploads at close could never keep an open file, and losing one would prove nothing about the cut.
   */
  async writeControl(): Promise<void> {
    for (let number = 0; ; number++) {
      await this.put("control", number, (path, record) => fs.writeFile(path, record, { flag: "wx" }))
      await sleep(Math.max(CONTROL_DELAY_MS, this.roundMs / 4), undefined, { signal: this.context.signal })
    }
  }

  private async put(form: Form, number: number, write: (path: string, record: Buffer) => Promise<void>): Promise<void> {
    if (this.refused.has(form)) return
    const { folder, token, commit } = this.input
    try {
      await write(recordPath(folder, { form, number }), encodeRecord({ token, form, number }))
    } catch (error) {
      this.refuse(form, error)
      if (form === "log") await this.log?.close().catch(() => undefined)
      return
    }
    if (commit && form !== "control") {
      const { code } = await runScript({ script: commit }, this.context)
      if (code !== 0) throw new Failure({ code: "COMMIT_FAILED", message: `The commit command ended with ${code}.` })
      // A commit can succeed on the bare mount point that a cut has left.
      await (await fs.opendir(folder)).close()
    }
    this.context.emit({ acknowledged: form, number })
  }

  private async writeFile(path: string, record: Buffer): Promise<void> {
    const file = await fs.open(path, "wx")
    try {
      await file.writeFile(record)
      await file.sync()
    } finally {
      await file.close()
    }
    await this.syncFolder(dirname(path))
  }

  private async append(path: string, record: Buffer): Promise<void> {
    const isNew = !this.log
    this.log ??= await fs.open(path, "wx")
    await this.log.writeFile(record)
    await this.log.sync()
    if (isNew) await this.syncFolder(dirname(path))
  }

  private async syncFolder(path: string): Promise<void> {
    if (this.refused.has("directory")) return
    try {
      const folder = await fs.open(path, "r")
      await folder.sync().finally(() => folder.close())
    } catch (error) {
      this.refuse("directory", error)
    }
  }

  private refuse(what: Form | "directory", error: unknown): void {
    if (!hasCode(error, ...REFUSALS)) throw error
    this.refused.add(what)
    this.context.emit({ refused: what, error: toFailure(error).detail })
  }
}

/** Writes records until it is cut, and reports each. It returns only if the store refuses both fsynced forms. */
export async function writeRecords(input: WriteRecordsInput, context: AgentContext<WriterEvent>): Promise<void> {
  const stop = new LinkedAbortController(context.signal)
  const writer = new Writer(input, { ...context, signal: stop.signal })
  await verifyMount(input.mount)
  await writer.makeFolders()
  await Promise.race([writer.writeSynced(), writer.writeControl()]).finally(() => stop.abort())
}
