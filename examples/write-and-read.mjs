// Writes a file, reads it back and removes it again: node examples/write-and-read.mjs <dir> [size]
import { clean, timeRead, timeWrite } from "archil-bench"

const [dir, size = "256MiB"] = process.argv.slice(2)

function print(name, measurement) {
  if (measurement.status === "ok") console.log(`${name}: ${Math.round(measurement.median)} ${measurement.unit}`)
  else {
    console.log(`${name}: ${measurement.status}: ${measurement.error.message}`)
    process.exitCode = 1
  }
  for (const { message } of measurement.warnings) console.error(`warning: ${message}`)
}

print("write", await timeWrite(dir, { size }))
print("read", await timeRead(dir))
await clean(dir)
