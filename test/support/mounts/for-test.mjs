import { onTestFinished } from "vitest"
import { bin, scratch, startCli } from "../cli.mjs"
import { mountFaultFs } from "./faultfs.mjs"
import { gvisorCommand } from "./gvisor.mjs"

/** A fixture that stops when the test ends. */
export async function forTest(starting) {
  const fixture = await starting
  onTestFinished(fixture.stop)
  return fixture
}

/** Backed by memory, so that the only delays and faults are those asked for. */
export function faultyStore(config = {}) {
  return forTest(mountFaultFs({ backing: scratch({ memory: true }), ...config }))
}

/** As `startCli`, in a new gVisor sandbox that shares `binds` with the host. */
export async function startInGvisor(args, binds) {
  const { argv } = await forTest(gvisorCommand([process.execPath, bin, ...args], { binds }))
  return startCli([], { program: argv })
}
