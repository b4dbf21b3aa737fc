/** A peer is one client of a shared store. It holds files, locks and watchers from one command to the next. */

import { onAbort } from "../../../process/abort"
import { observePauses, timed } from "../../../process/pauses"
import { toFailure } from "../../../result/failure"
import type { ErrorDetail } from "../../../result/measurement-schema"
import type { AgentContext } from "../protocol"
import { applyChange, awaitChange, fillCaches } from "./changes"
import { PeerContext } from "./context"
import { control, controlStep } from "./control"
import {
  append,
  awaitEvent,
  awaitFiles,
  close,
  closeAllFiles,
  createExclusive,
  device,
  exists,
  makeFolder,
  read,
  startWatching,
  write,
} from "./files"
import { takeStep } from "./handoff"
import { lock, unlock, unlockAll } from "./locks"
import { randomOps } from "./random-ops"
import { closeDatabase, sql, sqlEach } from "./sqlite"

const COMMANDS = {
  append,
  applyChange,
  awaitChange,
  awaitEvent,
  awaitFiles,
  close,
  closeDatabase,
  control,
  controlStep,
  createExclusive,
  device,
  exists,
  fillCaches,
  lock,
  makeFolder,
  randomOps,
  read,
  sql,
  sqlEach,
  startWatching,
  takeStep,
  unlock,
  write,
}

export type Commands = typeof COMMANDS

export type Reply = { value: unknown; paused: boolean } | { error: ErrorDetail }

let peer: PeerContext | undefined

/** An error is part of the reply, so that the controller can tell the store's answer from a lost sandbox. */
export async function peerCall(
  { dir, command, input }: { dir: string; command: keyof Commands; input: unknown },
  { signal }: AgentContext,
): Promise<Reply> {
  peer ??= new PeerContext(dir)
  const context = peer
  const run = COMMANDS[command] as (input: unknown, peer: PeerContext) => Promise<unknown>
  const removeAbortListener = onAbort(signal, () => context.abort())
  try {
    const { value, paused } = await observePauses(() => timed(() => run(input, context)))
    return { value: value[0], paused }
  } catch (error) {
    return { error: toFailure(error).detail }
  } finally {
    removeAbortListener()
  }
}

/** Ends the peer's waits, and closes its watchers, databases, locks and files. */
export async function peerClose(_: null): Promise<void> {
  peer?.abort()
  await Promise.allSettled([closeAllFiles(), unlockAll()])
}
