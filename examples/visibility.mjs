// How long a file written through one mount takes to show in another: node examples/visibility.mjs <writer> <reader>
import { randomUUID } from "node:crypto"
import { mark, watch } from "archil-bench"

const [writer, reader] = process.argv.slice(2)
const name = randomUUID()

let marking
const lag = await watch(reader, name, {
  timeout: 30,
  onProgress: ({ phase }) => {
    if (phase === "ready") marking ??= mark(writer, name)
  },
})
const error = (await marking)?.error ?? lag.error

console.log(error ? error.message : `visible after ${lag.median} ms`)
process.exitCode = error ? 1 : 0
