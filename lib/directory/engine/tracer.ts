/** The interface of the addon's tracer, which is in native/trace/. Times are in nanoseconds. */
import type { CallKind } from "../../result/trial-schemas/explanation"

export interface TraceParameters {
  arguments: string[]
  /** As NAME=value. */
  environment: string[]
  /** Where the command starts. A real path. */
  folder: string
  /** The command gets these descriptors as 0, 1, 2 and so on. */
  descriptors: number[]
  newSession: boolean
  /** If it is not empty, only the parts of the run count that the command marks by looking up such paths. */
  marker: string
  /** With `marker`: the command's own calls on names that start with this are not counted. */
  ignoredName: string
  /** The names that count as a folder of their own at any depth. */
  ownFolders: readonly string[]
  /** The time of the calls on files whose names end so is also summed apart. */
  suffixes: readonly string[]
  localTypes: readonly string[]
  memoryTypes: readonly string[]
}

export interface Sum {
  count: number
  /** Its share of the time with a call in flight. */
  shareNs: number
  /** The part of that in calls that slept, and did not only compute in the kernel. */
  waitingNs: number
  /** The sum of the calls' own times, which overlap. */
  latencyNs: number
}

/** The calls of one kind by one program in one folder. An empty name stands for all that had no room of their own. */
export interface Cell extends Sum {
  call: CallKind
  folder: string
  program: string
}

export interface TracerReport {
  /** Why the command did not start. `step` is `ptrace`, `fork`, `chdir`, `exec` or `trace`. */
  refusal?: { step: string; errno: number }
  pid: number
  /** Set once the command has ended. */
  exit?: { code: number | null; signal: number | null; cpuNs: number }
  /** Otherwise the command stopped at every system call. */
  usesFilter: boolean
  /** Whether the time in which a thread waited for a CPU could be left out. */
  hasScheduling: boolean
  samplesFaults: boolean
  /** What the tracer's stops add to one call. It has been subtracted. */
  stopNs: number
  /** How often a thread was stopped. */
  stops: number
  /** Where the command ran, or empty if it never marked that. */
  folder: string
  /** The folder's file system also holds the operating system, so only the folder is the store. */
  isOneFolder: boolean
  totals: { wallNs: number; cells: Cell[]; mounts: (Sum & { point: string })[] }
  /** On any file system, apart from those on the operating system's own files. */
  fileCalls: number
  /** The sum of the times of the calls on the store whose files have one of `suffixes`. */
  suffixNs: number
  /** Sampled: the time in page faults of the processes that have mapped a file of the store. */
  faultNs: number
  /** The programs that did what the tracer cannot follow, by code. */
  unseen: Record<string, string[]>
  /** Each program with the file that runs it, which for a script is its interpreter. */
  executables: [program: string, file: string][]
}

/** Starts a command, and returns the function that reports. native/trace/tracer.h describes the callbacks. */
export type StartTrace = (
  parameters: TraceParameters,
  onStart: () => void,
  onExit: () => void,
  onEnd: () => void,
) => () => TracerReport
