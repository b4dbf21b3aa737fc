import { readFile, writeFile } from "node:fs/promises"
import { connect } from "node:net"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { run, startDaemon } from "../process.mjs"
import { createFixture } from "./fixture.mjs"
import { freePorts, LOOPBACK } from "./ports.mjs"

const SOURCE = fileURLToPath(new URL("../delay-proxy.c", import.meta.url))

function isListening(port) {
  return new Promise((resolve) => {
    const socket = connect(port, LOOPBACK, () => resolve(Boolean(socket.destroy())))
    socket.on("error", () => resolve(false))
  })
}

/** Returns a port that leads to `target`, `roundTripMs` away. Node's timers are too coarse for this, so the proxy is in C. */
async function startProxy(fixture, target, roundTripMs) {
  const program = join(await fixture.folder("program"), "delay-proxy")
  await run(["cc", "-O2", "-pthread", SOURCE, "-o", program])
  const [port] = await freePorts(1)
  const oneWayUs = Math.round(roundTripMs * 500)
  await startDaemon(fixture, [program, ...[port, target, oneWayUs].map(String)]).ready(() => isListening(port))
  return port
}

/** The same `sshd`, `roundTripMs` away. */
export function delaySshd(sshd, roundTripMs) {
  return createFixture("delay-proxy", async (fixture) => {
    const port = await startProxy(fixture, sshd.port, roundTripMs)
    const sshConfig = join(await fixture.folder("state"), "ssh_config")
    await writeFile(sshConfig, (await readFile(sshd.sshConfig, "utf8")).replace(/^Port .*/m, `Port ${port}`))
    return { port, host: sshd.host, sshConfig }
  })
}

/** The same server from startSeaweed(), `roundTripMs` away. */
export function delayS3({ stop: _, ...server }, roundTripMs) {
  return createFixture("delay-proxy", async (fixture) => {
    const port = await startProxy(fixture, server.port, roundTripMs)
    return { ...server, port, endpoint: `http://${LOOPBACK}:${port}` }
  })
}
