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

/** The same `sshd`, `roundTripMs` away. Node's timers are too coarse for this, so the proxy is in C. */
export function delaySshd(sshd, roundTripMs) {
  return createFixture("delay-proxy", async (fixture) => {
    const home = await fixture.folder("state")
    const [program, sshConfig] = [join(home, "delay-proxy"), join(home, "ssh_config")]
    await run(["cc", "-O2", "-pthread", SOURCE, "-o", program])
    const [port] = await freePorts(1)
    const oneWayUs = Math.round(roundTripMs * 500)
    await startDaemon(fixture, [program, ...[port, sshd.port, oneWayUs].map(String)]).ready(() => isListening(port))
    await writeFile(sshConfig, (await readFile(sshd.sshConfig, "utf8")).replace(/^Port .*/m, `Port ${port}`))
    return { port, host: sshd.host, sshConfig }
  })
}
