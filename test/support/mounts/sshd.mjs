import { existsSync } from "node:fs"
import { mkdir, readFile, writeFile } from "node:fs/promises"
import { userInfo } from "node:os"
import { join } from "node:path"
import { run, startDaemon } from "../process.mjs"
import { findProgram } from "../programs.mjs"
import { createFixture } from "./fixture.mjs"
import { freePorts, LOOPBACK } from "./ports.mjs"

const HOST = "fixture-sshd"

/**
 * `ssh -F sshConfig host` logs in as this user, with this process's PATH, a HOME of its own and without a prompt.
 * `env` is set in each login, and `server` and `client` are more lines for the two configs.
 */
export function startSshd({ env = {}, server = [], client = [] } = {}) {
  return createFixture("sshd", async (fixture) => {
    const home = await fixture.folder("state")
    const file = (name) => join(home, name)
    const write = (name, lines) => writeFile(file(name), `${lines.join("\n")}\n`)
    for (const key of ["host_key", "client_key"])
      await run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", file(key)])
    const [port] = await freePorts(1)
    await write("known_hosts", [`${HOST} ${await readFile(file("host_key.pub"), "utf8")}`])
    await write("sshd_config", [
      `ListenAddress ${LOOPBACK}:${port}`,
      `HostKey "${file("host_key")}"`,
      `AuthorizedKeysFile "${file("client_key.pub")}"`,
      `PidFile "${file("pid")}"`,
      "AuthenticationMethods publickey",
      // The temporary folder's parent is writable by everyone.
      "StrictModes no",
      "UsePAM no",
      "MaxStartups 100",
      "MaxSessions 100",
      // The default key exchange, and this user's start-up files, can each take longer than the rest of a login.
      "KexAlgorithms curve25519-sha256",
      `SetEnv ${Object.entries({ PATH: process.env.PATH, HOME: home, ...env })
        .map(([name, value]) => `"${name}=${value}"`)
        .join(" ")}`,
      "Subsystem sftp internal-sftp",
      ...server,
    ])
    await write("ssh_config", [
      `Host ${HOST}`,
      ...client,
      `HostName ${LOOPBACK}`,
      `Port ${port}`,
      `User ${userInfo().username}`,
      `IdentityFile "${file("client_key")}"`,
      "IdentitiesOnly yes",
      "IdentityAgent none",
      `HostKeyAlias ${HOST}`,
      `UserKnownHostsFile "${file("known_hosts")}"`,
      "BatchMode yes",
      "LogLevel ERROR",
    ])
    // The privilege separation folder is compiled in and shared with any other sshd, so it is never removed.
    await mkdir("/run/sshd", { recursive: true, mode: 0o755 })
    // sshd refuses to start from a relative name, and writes its pid once it listens.
    const daemon = startDaemon(fixture, [findProgram("sshd") ?? "sshd", "-D", "-e", "-f", file("sshd_config")])
    await daemon.ready(() => existsSync(file("pid")))
    return { port, host: HOST, sshConfig: file("ssh_config") }
  })
}
