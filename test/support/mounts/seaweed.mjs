import { randomBytes } from "node:crypto"
import { rm, writeFile } from "node:fs/promises"
import { join } from "node:path"
import { createFixture } from "./fixture.mjs"
import { freePorts, LOOPBACK } from "./ports.mjs"
import { startDaemon } from "./process.mjs"

const BUCKET = "bench"
const SERVICES = ["s3", "filer", "master", "volume"]

async function succeeds(url, request) {
  try {
    const response = await fetch(url, { ...request, signal: AbortSignal.timeout(20_000) })
    await response.arrayBuffer()
    return response.ok
  } catch {
    return false
  }
}

/** An S3 server with one empty bucket. `passwdFile` holds the keys in the form that s3fs reads. */
export function startSeaweed() {
  return createFixture("seaweed", async (fixture) => {
    const home = await fixture.folder("state")
    const [accessKey, secretKey] = [10, 20].map((bytes) => randomBytes(bytes).toString("hex"))
    const identity = {
      name: "fixture",
      credentials: [{ accessKey, secretKey }],
      actions: ["Admin", "Read", "Write", "List"],
    }
    const [identities, passwdFile] = ["identities.json", "passwd"].map((name) => join(home, name))
    await writeFile(identities, JSON.stringify({ identities: [identity] }), { mode: 0o600 })
    await writeFile(passwdFile, `${accessKey}:${secretKey}\n`, { mode: 0o600 })

    const ports = await freePorts(2 * SERVICES.length)
    const [endpoint, filer] = ports.map((port) => `http://${LOOPBACK}:${port}`)
    const argv = [
      ...["weed", "-logtostderr", "server", `-dir=${home}`, `-ip=${LOOPBACK}`, `-ip.bind=${LOOPBACK}`],
      ...["-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=1024", "-volume.max=64"],
      ...["-s3", `-s3.config=${identities}`, "-s3.port.iceberg=0"],
      ...["s3", "filer"].map((name) => `-${name}.localSocket=${join(home, `${name}.sock`)}`),
      ...SERVICES.flatMap((name, i) => [
        `-${name}.port=${ports[i]}`,
        `-${name}.port.grpc=${ports[i + SERVICES.length]}`,
      ]),
    ]
    // No flag moves these sockets, and a killed server leaves them.
    const sockets = SERVICES.map((name, i) => `/tmp/seaweedfs-${name}-grpc-${ports[i + SERVICES.length]}.sock`)
    fixture.defer(() => Promise.all(sockets.map((socket) => rm(socket, { force: true }))))
    const daemon = startDaemon(fixture, argv, { cwd: home, env: { PATH: process.env.PATH, HOME: home, TMPDIR: home } })

    // A bucket is a folder of the filer, which asks for no signature. A stored object shows that a volume is up.
    const object = `${filer}/buckets/${BUCKET}/ready`
    await daemon.ready(() => succeeds(object, { method: "PUT", body: "ready" }))
    await daemon.ready(() => succeeds(object, { method: "DELETE" }))
    await daemon.ready(() => succeeds(`${endpoint}/status`))
    return { endpoint, port: ports[0], bucket: BUCKET, accessKey, secretKey, passwdFile }
  })
}
