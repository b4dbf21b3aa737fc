import { bench } from "./bench"
import { clock } from "./clock"
import { inspectMount, removeFolder } from "./mount"
import { settle } from "./settle"
import { timeScript } from "./time-script"

/** All that a controller can ask of the agent. Each takes JSON and gives JSON. */
export const OPERATIONS = {
  bench,
  clock,
  inspectMount,
  removeFolder,
  settle,
  timeScript,
}

export type Operations = typeof OPERATIONS
