import { readdir, readFile } from "node:fs/promises"
import { resolve } from "node:path"
import { until } from "../process.mjs"
import { delaySshd } from "./delay-proxy.mjs"
import { createFixture } from "./fixture.mjs"
import { startSshd } from "./sshd.mjs"

async function allThreadsStopped(pid) {
  const threads = await readdir(`/proc/${pid}/task`)
  const states = await Promise.all(
    threads.map((id) => readFile(`/proc/${pid}/task/${id}/status`, "utf8").catch(() => "")),
  )
  return states.every((status) => /^State:\s+T/m.test(status))
}

/** The server is `roundTripMs` away. Between freeze() and thaw() every call that needs the daemon hangs. */
export function mountSshfs({ backing, roundTripMs = 0 } = {}) {
  return createFixture("sshfs", async (fixture) => {
    backing ??= await fixture.folder("backing")
    let server = await startSshd()
    fixture.defer(server.stop)
    if (roundTripMs > 0) {
      server = await delaySshd(server, roundTripMs)
      fixture.defer(server.stop)
    }
    const source = `${server.host}:${resolve(backing)}`
    const { dir, child, kill } = await fixture.mountFuse((point) => [
      "sshfs",
      "-f",
      "-F",
      server.sshConfig,
      source,
      point,
    ])
    // sshfs mounts before it has logged in.
    await readdir(dir)
    return {
      dir,
      backing,
      kill,
      async freeze() {
        child.kill("SIGSTOP")
        await until("sshfs to freeze", () => allThreadsStopped(child.pid))
      },
      async thaw() {
        child.kill("SIGCONT")
      },
    }
  })
}
