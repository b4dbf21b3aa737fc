import { randomBytes } from "node:crypto"
import { Writable } from "node:stream"
import { SMALL_FILE_BYTES } from "../../engine/engine"
import { Failure } from "../../result/failure"
import { megabytesPerSecond } from "../../result/units"
import { timed } from "../../sandbox/bounded"
import type { Transferred } from "../../sandbox/files/crew"
import { SandboxFiles } from "../../sandbox/files/files"
import type { Mount } from "../../sandbox/mount"
import { sh } from "../../sandbox/shell"
import type { Trial } from "../trial"
import { freshBytes } from "./payload"

export interface Sample {
  value: number
  retries: number
}

function mismatch(): Failure {
  return new Failure({ code: "SHA_MISMATCH", message: "The file that came back is not the one that was sent." })
}

/** Timed round trips of files between this machine and one store. Every file has a new name and new bytes. */
export class Courier {
  private readonly files: SandboxFiles
  private sent = 0

  constructor(
    private readonly trial: Trial,
    private readonly mount: Mount,
  ) {
    this.files = new SandboxFiles(mount.sandbox, `${mount.dir}/archil-bench/transfer`)
  }

  /** Whether the connection keeps streams open. */
  get streams(): boolean {
    return this.mount.sandbox.connection.open !== undefined
  }

  /** In MB/s. The download is skipped unless `fetch` is set. */
  async large(streams: number, run: number, fetch: boolean): Promise<{ up: Sample; down?: Sample }> {
    const { settings, signal, progress } = this.trial
    const { size_bytes: size, runs } = settings.directory
    const name = `large-${++this.sent}`
    const options = (verb: string): Parameters<SandboxFiles["download"]>[2] => {
      const phase = `${this.mount.store.name}: ${verb}, ${streams} at a time`
      return { streams, signal, onProgress: (done) => progress({ phase, run, runs, done, total: size, unit: "bytes" }) }
    }
    const rate = ([{ retries }, seconds]: [Transferred, number]): Sample => ({
      value: megabytesPerSecond(size, seconds),
      retries,
    })
    const up = await timed(() =>
      this.committed(this.files.upload(name, freshBytes(size), { ...options("upload"), size })),
    )
    const sink = new Writable({ write: (_piece, _encoding, done) => done() })
    const down = fetch ? await timed(() => this.files.download(name, sink, options("download"))) : undefined
    if (down && down[0].sha256 !== up[0].sha256) throw mismatch()
    // A store may forbid deleting. The file then goes with the store.
    await this.mount.sandbox.must("remove the file", sh`rm -f ${`${this.files.root}/${name}`}; true`, { signal })
    return { up: rate(up), down: down && rate(down) }
  }

  /** In ms. */
  async small(): Promise<{ up: Sample; down: Sample }> {
    const { signal } = this.trial
    const [name, data] = [`small-${++this.sent}`, randomBytes(SMALL_FILE_BYTES)]
    const latency = ([{ retries }, seconds]: [Transferred, number]): Sample => ({ value: seconds * 1000, retries })
    const up = await timed(() => this.committed(this.files.upload(name, [data], { signal })))
    const sink = new Writable({ write: (_piece, _encoding, done) => done() })
    const down = await timed(() => this.files.download(name, sink, { signal }))
    if (down[0].sha256 !== up[0].sha256) throw mismatch()
    return { up: latency(up), down: latency(down) }
  }

  private async committed(uploading: Promise<Transferred>): Promise<Transferred> {
    const { mount, trial } = this
    const result = await uploading
    const commit = mount.commit(trial.settings.directory.commit)
    if (commit)
      await mount.sandbox.must(`commit ${mount.store.name}`, commit, { ...mount.variables, signal: trial.signal })
    return result
  }
}
