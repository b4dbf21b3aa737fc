import { bench } from "./bench"
import { fileRequest } from "./files/requests"
import { awaitMount, identifyMount, inspectMount, verifyMount } from "./mount"
import { runMountCommand } from "./mount-command"
import { servePeer } from "./peer/serve"
import { clock, settle, survey, tcp, whereabouts } from "./probes"
import { checkRecords } from "./record"
import { killMarked, removeHome, removeTrees } from "./remove"
import { timeScript } from "./time-script"
import { writeRecords } from "./write-records"

/** The agent's operations. Each takes JSON and returns JSON. */
export const OPERATIONS = {
  awaitMount,
  bench,
  checkRecords,
  clock,
  fileRequest,
  identifyMount,
  inspectMount,
  killMarked,
  removeHome,
  removeTrees,
  runMountCommand,
  servePeer,
  settle,
  survey,
  tcp,
  timeScript,
  verifyMount,
  whereabouts,
  writeRecords,
}

export type Operations = typeof OPERATIONS
