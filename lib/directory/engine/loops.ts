/** The table of timed loops. Each entry has a file of the same name in native/loops/. Times are in nanoseconds. */
import {
  byteStrings,
  bytes,
  count,
  flag,
  type Input,
  integer,
  listOf,
  nullable,
  object,
  oneOf,
  optional,
  path,
  positive,
  type Shape,
  seed,
  text,
} from "./arguments"

export const STDERR_FD = 2

/** When a worker started and ended, counted from the common start of its job. */
export interface Span {
  startNs: number
  endNs: number
}

export interface Transfer extends Span {
  bytes: number
  /** The timed work: from before open to after close and commit, less any time with the clock stopped. */
  ns: number
  /** The longest single write or read call. */
  slowestNs: number
  /** At most 256 rising `[ns since the worker started, bytes so far]`. The last is the end of the last write or read. */
  timeline: [number, number][]
}

export interface Written extends Transfer {
  /** `data` is the time spent making data, or waiting for it. */
  calls: { open: number; write: number; fsync: number; close: number; commit: number; data: number }
}

export interface ReadBack extends Transfer {
  calls: { open: number; evict: number; read: number; close: number }
  /** From before the open to the end of the first read. */
  firstByteNs: number
  /** The share of the file in the page cache just before the first read. Null if the share cannot be known. */
  resident: number | null
}

/** One worker's part of a tree. */
export interface Walked extends Span {
  files: number
  folders: number
  bytes: number
  /** A sum over the files, modulo 2^32. workloads/repository/digest.ts computes the expected value. */
  digest: number
  /** The time spent summing the contents, which is inside the span. */
  checkNs: number
}

export interface Sustained extends Transfer {
  calls: { write: number; fsync: number; commit: number; data: number }
  /** How many chunks of the stream it used. Each file starts with a new chunk. */
  chunks: number
}

/** The operations of one worker after its ramp. */
export interface RandomRun extends Span {
  operations: number
  slowestNs: number
  /** Ascending `[latency, count]`. */
  histogram: [number, number][]
}

/** The columns of one sample of the create loop. */
export const CREATE_COLUMNS = ["total", "open", "write", "fsync", "close", "commit"] as const

const workers = listOf(object({ path, seed }))
/** Where a command prints. */
const outputFd = optional(count, STDERR_FD)
/** `commit` is a shell command that is timed as the last part of each sample. */
const committing = { commit: nullable(text), outputFd }

/** A file of `blocks` blocks, each a multiple of 512 bytes. */
const blockFile = { workers, blockBytes: positive, blocks: positive }
/** The progress of a loop that runs for a set time is its nanoseconds so far. */
const randomIo = { ...blockFile, direct: flag, rampNs: count, durationNs: count }

/** `Entry` in native/loops/copy_tree.cc describes the keys. */
const copiedEntry = object({
  kind: oneOf(["folder", "file", "link"]),
  name: bytes,
  mode: count,
  seconds: integer,
  nanoseconds: count,
  size: count,
  offset: count,
  content: nullable(bytes),
})

const perWorker = <Output>(outputs: unknown[]): Output[] => outputs as Output[]
const single = <Output>(outputs: unknown[]): Output => outputs[0] as Output

interface Loop {
  /** A job has one worker for each item of `workers` or `paths`. Otherwise it has one worker, at `path` if given. */
  parameters: Shape
  /** Makes the job's output from the outputs of its workers. */
  output(outputs: unknown[]): unknown
}

export const LOOPS = {
  /** Each path is an existing folder. Its file `f<i>` gets the first 4 KiB of chunk i of the worker's stream. */
  create: { parameters: { workers, count, ...committing }, output: perWorker<Span> },
  /** Each path must not exist. The new file gets the first `size` bytes of the worker's stream. */
  write: {
    parameters: {
      workers,
      size: count,
      direct: flag,
      /** Makes the data on a second thread per worker, and not between the writes. */
      fillAhead: flag,
      ...committing,
    },
    output: perWorker<Written>,
  },
  /** Reads each file to its end. */
  read: {
    parameters: {
      paths: listOf(path),
      direct: flag,
      /** Drops the file from the page cache between the open and the first read. */
      evict: flag,
      /**
       * Keeps the clock running between the open and the first read, for a store that may start to fetch the file at
       * open. Otherwise the clock stops for the eviction and the check of the page cache.
       */
      timeEviction: optional(flag, false),
    },
    output: perWorker<ReadBack>,
  },
  /** Each path must not exist. The new file gets blocks that `random_read` can check with the worker's seed. */
  blocks: { parameters: blockFile, output: single<null> },
  /**
   * `order` is the seed of the offsets. Without `direct`, a worker also ends when it has read every block once. A `depth`
   * above 1 uses io_uring. Each `sharers` workers in a row divide the blocks of one file among them.
   */
  random_read: {
    parameters: { ...randomIo, order: seed, depth: positive, sharers: positive },
    output: perWorker<RandomRun>,
  },
  /** 0 if io_uring can keep that many reads in flight here, and otherwise the errno. */
  ring_check: { parameters: { depth: positive }, output: single<number> },
  /** `written` has some `[chunk of the stream, block]` that the file must now hold. */
  random_write: {
    parameters: { ...randomIo, ...committing },
    output: perWorker<RandomRun & { written: [number, number][] }>,
  },
  /** Each path is an empty folder. The timeline counts synced bytes. */
  sustained_write: {
    parameters: {
      workers,
      durationNs: count,
      fileBytes: positive,
      /** 0 overwrites one file again and again. Otherwise each file is written once, and only so many are kept. */
      keptFiles: count,
      /** It syncs after so many bytes, at the end of a file and, when it overwrites, after so much time. */
      syncBytes: positive,
      syncNs: count,
      direct: flag,
      fillAhead: flag,
      ...committing,
    },
    output: perWorker<Sustained>,
  },
  /** Every path is the same folder, which the workers walk together. They `lstat` each entry, or `read` each file. */
  tree: { parameters: { paths: listOf(path), read: flag }, output: perWorker<Walked> },
  /** Every path is the same folder, which the workers remove together, untimed. They return the mounts that they left. */
  remove_tree: {
    parameters: { paths: listOf(path), mountPoints: byteStrings },
    output: perWorker<{ mounts: string[] }>,
  },
  /**
   * Every path is the same folder, into which the workers copy the entries, untimed. `finish` gives folders their modes and
   * times. `verify` compares files and links, and counts the files whose mode or time the store did not keep.
   */
  copy_tree: {
    parameters: {
      paths: listOf(path),
      step: oneOf(["make", "finish", "verify"]),
      /** A folder, or if `packed` one file that holds the bytes of all files. */
      source: path,
      packed: flag,
      entries: listOf(copiedEntry),
    },
    output: perWorker<{ otherModes: number; otherTimes: number; repaired: number }>,
  },
  /** Finds the share of these files that is in the page cache, after evicting them if asked. Null if it is unknown. */
  cache: { parameters: { files: listOf(path), evict: flag }, output: single<{ resident: number | null }> },
  /** Times a shell command in the same way as the other loops time their commit command. */
  commit: { parameters: { command: text, outputFd }, output: single<{ ns: number }> },
  /**
   * Tries an operation that Node lacks on a new file, checks its effect and keeps the file. A refused call is a Fault.
   * `works` is null if the engine cannot try. `detail` says why `works` is not true.
   */
  check: {
    parameters: {
      path,
      operation: oneOf(["flock", "fcntl_lock", "mmap", "fallocate", "xattr", "seek_data", "copy_range"]),
      /** The file that `copy_range` copies. The caller compares the two, as some stores read only a closed file. */
      source: optional(text, ""),
    },
    output: single<{ works: boolean | null; detail: string }>,
  },
  /** Asks for an exclusive lock. It ends if that is refused. Otherwise `done` is 1, and it holds the lock until cancelled. */
  lock: { parameters: { path, call: oneOf(["flock", "fcntl"]) }, output: single<null> },
  /** Sets a range of the open file `fd` to the byte `value`, through a shared mapping. The file must hold the range. */
  mapped_write: { parameters: { path, fd: count, offset: count, size: positive, value: count }, output: single<null> },
} satisfies Record<string, Loop>

type Kind = keyof typeof LOOPS

export type Jobs = { [K in Kind]: { kind: K } & Input<(typeof LOOPS)[K]["parameters"]> }
export type Job = Jobs[Kind]
export type Outputs = { [K in Kind]: ReturnType<(typeof LOOPS)[K]["output"]> }
export type Committing = Input<typeof committing>
export type WorkerInput = ReturnType<typeof workers>[number]
export type Operation = Jobs["check"]["operation"]

function pathsOf(job: Job): string[] {
  if ("workers" in job) return job.workers.map((worker) => worker.path)
  if ("paths" in job) return job.paths
  return ["path" in job ? job.path : ""]
}

/** Checks a job. Returns a copy with its defaults, the path of each worker, and its loop's `output`. */
export function parseJob(input: Job): { job: Job; paths: string[]; output: Loop["output"] } {
  const kind = oneOf(Object.keys(LOOPS) as Kind[])(input.kind, "kind")
  const { parameters, output }: Loop = LOOPS[kind]
  const job = { ...object(parameters)(input, kind), kind } as Job
  return { job, paths: pathsOf(job), output }
}
