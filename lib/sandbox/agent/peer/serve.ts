/**
 * A peer is an agent that stays running, so that it can hold files, locks and watchers between commands. Not every
 * provider connects stdin, so the controller appends commands to a file on the sandbox's own disk.
 */
import { openSync, readSync } from "node:fs"
import { StringDecoder } from "node:string_decoder"
import { setTimeout as sleep } from "node:timers/promises"
import { byLines } from "../../../process/output"
import { observePauses, timed } from "../../../process/pauses"
import { toFailure } from "../../../result/failure"
import type { ErrorDetail } from "../../../result/measurement-schema"
import { verifyMount } from "../mount"
import type { AgentContext } from "../protocol"
import { applyChange, awaitChange, fillCaches } from "./changes"
import { PeerContext } from "./context"
import { control } from "./control"
import {
  append,
  awaitEvent,
  awaitFiles,
  close,
  createExclusive,
  device,
  exists,
  makeFolder,
  read,
  startWatching,
  write,
} from "./files"
import { takeStep } from "./handoff"
import { lock, unlock } from "./locks"
import { randomOps } from "./random-ops"
import { closeDatabase, sql, sqlEach } from "./sqlite"

const INBOX_POLL_MS = 2

const COMMANDS = {
  append,
  applyChange,
  awaitChange,
  awaitEvent,
  awaitFiles,
  close,
  closeDatabase,
  control,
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
  verifyMount,
  write,
}

export type Commands = typeof COMMANDS

export interface Request {
  id: number
  command: keyof Commands
  input: unknown
}

export type Reply = { id: number } & ({ value: unknown; paused: boolean } | { error: ErrorDetail })

async function answer({ id, command, input }: Request, peer: PeerContext): Promise<Reply> {
  const run = COMMANDS[command] as (input: unknown, peer: PeerContext) => Promise<unknown>
  try {
    const { value, paused } = await observePauses(() => timed(() => run(input, peer)))
    return { id, value: value[0], paused }
  } catch (error) {
    return { id, error: toFailure(error).detail }
  }
}

/** Runs the commands in `inbox` as they arrive, side by side, until it is told to stop. */
export async function servePeer(
  { dir, inbox }: { dir: string; inbox: string },
  { signal, emit }: AgentContext<Reply>,
): Promise<void> {
  const peer = new PeerContext(dir, signal)
  const [fd, buffer, decoder] = [openSync(inbox, "a+"), Buffer.alloc(65536), new StringDecoder()]
  const receive = byLines((line) => void answer(JSON.parse(line), peer).then(emit))
  for (let position = 0; !signal.aborted; await sleep(INBOX_POLL_MS)) {
    const count = readSync(fd, buffer, 0, buffer.length, position)
    position += count
    receive(decoder.write(buffer.subarray(0, count)))
  }
}
