// Fails when creating a file is too slow, as a readiness check might: node examples/latency-gate.cjs <dir> <limit in ms>
const { timeCreate } = require("archil-bench")

async function main(dir, limit) {
  const create = await timeCreate(dir, { creates: 50, signal: AbortSignal.timeout(60_000) })
  if (create.status !== "ok") throw new Error(create.error.message)
  if (!(create.p90 <= limit)) throw new Error(`p90 is ${create.p90.toFixed(3)} ms, over the limit of ${limit} ms`)
  console.log(`p90 is ${create.p90.toFixed(3)} ms`)
}

main(process.argv[2], Number(process.argv[3])).catch((error) => {
  console.error(error.message)
  process.exitCode = 1
})
