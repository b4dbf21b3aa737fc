// Ground truth for the visibility row: a store that caches "not found" for 2 s, and one that caches nothing.
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { inFolder, tool } from "./tool.mjs"

export function measure() {
  return inFolder("/dev/shm", async (dir) => {
    const file = join(dir, "bindfs.json")
    const mount = 'bindfs -o negative_timeout=2 "$BACKING" "$BENCH_MOUNT"'
    writeFileSync(file, JSON.stringify({ name: "bindfs", shared: true, mount }))
    const args = ["run", "--only", "visibility", "--store", file, "--store", `dir:${dir}`]
    const { stores } = await tool(args, { env: { ...process.env, BACKING: dir } })
    const [cached, plain] = stores.map(({ measurements }) => measurements.visibility)
    const lags = ({ samples }) => `${samples.map(Math.round).join(", ")} ms`
    const limit = plain.poll_interval_ms + 10
    return [
      {
        what: "visibility, two bindfs mounts, `negative_timeout=2`",
        figure: lags(cached),
        target: "spread between 0 and 2 s",
        met: cached.min < 500 && cached.max > 1500 && cached.max < 2000 + limit,
      },
      {
        what: "visibility, a plain directory",
        figure: lags(plain),
        target: `under ${limit} ms`,
        met: plain.max < limit,
      },
    ]
  })
}
