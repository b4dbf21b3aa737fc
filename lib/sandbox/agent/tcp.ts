import { lookup } from "node:dns/promises"
import { once } from "node:events"
import { connect } from "node:net"

const CONNECTIONS = 5
const CONNECT_LIMIT_MS = 3000

async function connectMs(host: string, port: number): Promise<number> {
  const began = performance.now()
  const socket = connect({ host, port, timeout: CONNECT_LIMIT_MS })
  socket.on("timeout", () => socket.destroy(new Error(`no answer within ${CONNECT_LIMIT_MS} ms`)))
  try {
    await once(socket, "connect")
    return performance.now() - began
  } finally {
    socket.destroy()
  }
}

/** The milliseconds that each of a few TCP connections took to open. The name is looked up outside the timing. */
export async function tcp({ host, port }: { host: string; port: number }): Promise<number[]> {
  const { address } = await lookup(host)
  const samples: number[] = []
  while (samples.length < CONNECTIONS) samples.push(await connectMs(address, port))
  return samples
}
