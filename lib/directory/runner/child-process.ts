import type { ChildProcess } from "node:child_process"
import type { Duplex, Readable } from "node:stream"
import { hasMark, killDescendants } from "../../process/descendants"
import { onLines } from "../../process/output"
import { killGroup } from "../../process/spawn"
import { handlesOf, takeChild } from "./prespawn"
import { CHANNEL_FD, type Event, type Instruction } from "./protocol"

export type ChildExit = { signal: NodeJS.Signals | null; code: number | null; error?: Error }

export interface Listener {
  event(event: Event): void
  output(text: string): void
  /** The process has ended, and all its events have been delivered. */
  gone(exit: ChildExit): void
}

export interface ChildHandle {
  send(instruction: Instruction): void
  /** Kills the child and its processes without waiting, as a process stuck in a mount can outlive SIGKILL. */
  abandon(): void
  /** Stops listening to a child that is ending by itself. */
  release(): void
  /** Stops listening to a child that waits for another request. It no longer keeps this process alive. */
  park(): void
  /** Listens to a parked child again. Returns false if it has ended. */
  resume(listener: Listener): boolean
}

const IGNORE: Listener = { event: () => undefined, output: () => undefined, gone: () => undefined }

export function startChild(first: Listener, child: ChildProcess = takeChild()): ChildHandle {
  let listener = first
  if (child.pid === undefined) {
    // Out of descriptors, a spawn fails before it has any streams.
    child.on("error", (error) => listener.gone({ signal: null, code: null, error }))
    const nothing = (): void => undefined
    return { send: nothing, abandon: nothing, release: nothing, park: nothing, resume: () => false }
  }
  const channel = child.stdio[CHANNEL_FD] as Duplex
  const output = child.stderr as Readable
  const groups = new Set([child.pid])
  const listen = new Set(["exit", "close"])
  let runId = ""
  let released = false
  const step = (name: string, error?: Error): void => {
    listen.delete(name)
    if (!released && (error || listen.size === 0))
      listener.gone({ signal: child.signalCode, code: child.exitCode, error })
  }

  onLines(channel, (line) => {
    const event = JSON.parse(line) as Event
    if (event.type === "group") groups[event.alive ? "add" : "delete"](event.pid)
    else if (!released) listener.event(event)
  })
  output.setEncoding("utf8").on("data", (text: string) => listener.output(text))
  // A broken pipe means that the child has died, which `exit` reports.
  channel.on("error", () => undefined).on("close", () => step("close"))
  child.on("exit", () => step("exit")).on("error", (error) => step("error", error))

  const release = (): void => {
    released = true
    channel.destroy()
    output.destroy()
    child.unref()
  }
  return {
    send: (instruction) => {
      if (instruction.type === "start") runId = instruction.request.runId
      channel.write(`${JSON.stringify(instruction)}\n`)
    },
    abandon: () => {
      if (released) return
      const isMarked = hasMark(runId)
      killDescendants((one) => (listen.has("exit") && one.pid === child.pid) || isMarked(one))
      for (const pid of groups) killGroup(pid)
      release()
    },
    release,
    park: () => {
      listener = IGNORE
      for (const handle of handlesOf(child)) handle.unref()
    },
    resume: (next) => {
      if (listen.size < 2) {
        release()
        return false
      }
      listener = next
      for (const handle of handlesOf(child)) handle.ref()
      return true
    },
  }
}
