import { writeFileSync } from "node:fs"
import type { Progress } from "../../directory/options"
import { type Shared, supervise } from "../../directory/runner/supervisor"
import { readEnvironment } from "../../directory/target/environment"
import type { MountRecord } from "../../directory/target/mount-record"
import type { Trace } from "../../directory/trace/protocol"
import { Tracer } from "../../directory/trace/tracer"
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

export type BenchEvent = { progress: Progress } | { output: string } | { trace: Trace }

/** Within one phase, progress is sent no more often than this, as it crosses a network. */
const PROGRESS_INTERVAL_MS = 500

/** A child waits here between calls, and keeps its fixtures, such as the checked repository. */
const idle: Shared[] = []

export async function bench(
  input: BenchInput,
  { signal, env, emit }: AgentContext<BenchEvent>,
): Promise<DirectoryResult> {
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
  // A traced child serves one call, as its filter cannot be removed.
  const tracer = input.settings.traced && !signal.aborted ? Tracer.ofChild() : undefined
  const shared = tracer ? undefined : (idle.pop() ?? { environment: readEnvironment() })
  const { result } = await supervise({
    shared,
    tracer,
    env,
    ...input,
    mount: mount.identity,
    isTrial: true,
    signal,
    onProgress,
    onOutput: output.write,
  })
  // The next call may be on another store.
  if (shared) idle.push({ ...shared, mount: undefined })
  if (tracer) emit({ trace: await tracer.trace.finally(() => tracer.close()) })
  await verifyMount(mount)
  return result
}

/** Throws the reason if no command can be traced here. */
export async function checkTracer(): Promise<void> {
  const tracer = Tracer.ofCommand(["/bin/sh", "-c", ":"], "/", "ignore", "ignore")
  await tracer.trace.finally(() => tracer.close())
}

/** Under `load`: tells the waiting child when to go on, by this sandbox's clock. */
export function openBarrier({ path, atMs }: { path: string; atMs: number }): void {
  writeFileSync(path, `${Math.round(atMs)}\n`)
}
