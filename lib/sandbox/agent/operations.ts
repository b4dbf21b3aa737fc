import { bench, checkTracer, openBarrier } from "./bench"
import { fileRequest } from "./files/requests"
import { clock, survey, whereabouts } from "./machine"
import { awaitMount, identifyMount, inspectMount, verifyMount } from "./mount"
import { runMountCommand } from "./mount-command"
import { peerCall, peerClose } from "./peer/commands"
import { checkRecords } from "./record"
import { killMarked, removeHome, removeTrees } from "./remove"
import { runScript } from "./script"
import { settle } from "./settle"
import { tcp } from "./tcp"
import { writeRecords } from "./write-records"

/** The agent's operations. Each takes JSON and returns JSON. */
export const OPERATIONS = {
  awaitMount,
  bench,
  checkRecords,
  checkTracer,
  clock,
  fileRequest,
  identifyMount,
  inspectMount,
  killMarked,
  openBarrier,
  peerCall,
  peerClose,
  removeHome,
  removeTrees,
  runMountCommand,
  runScript,
  settle,
  survey,
  tcp,
  verifyMount,
  whereabouts,
  writeRecords,
}

export type Operations = typeof OPERATIONS
