import type { Progress } from "../../directory/options"
import { supervise } from "../../directory/runner/supervisor"
import type { MountRecord } from "../../directory/target/mount-record"
import type { DirectorySettings } from "../../options/settings"
import { boundedOutput } from "../../process/bounded-output"
import type { DirectoryResult, Mode } from "../../result/directory-schema"
import { verifyMount } from "./mount"
import type { AgentContext } from "./protocol"

export interface BenchInput {
  dir: string
  mount: MountRecord
  mode: Mode
  name?: string
  barrier?: string
  settings: DirectorySettings
}

export type BenchEvent = { progress: Progress } | { output: string }

/** Within one phase, progress is sent no more often than this, as it crosses a network. */
const PROGRESS_INTERVAL_MS = 500

export async function bench(input: BenchInput, { signal, emit }: AgentContext<BenchEvent>): Promise<DirectoryResult> {
  let last = { phase: "", at: 0 }
  const onProgress = (progress: Progress): void => {
    const phase = `${progress.phase} ${progress.timing}`
    if (phase === last.phase && performance.now() - last.at < PROGRESS_INTERVAL_MS) return
    last = { phase, at: performance.now() }
    emit({ progress })
  }
  const output = boundedOutput(
    (text) => emit({ output: text }),
    () => process.stdout.writableLength,
  )
  const mount = await verifyMount(input.mount)
  const { result } = await supervise({
    ...input,
    mount: mount.identity,
    isTrial: true,
    signal,
    onProgress,
    onOutput: output.write,
  })
  await verifyMount(mount)
  return result
}
