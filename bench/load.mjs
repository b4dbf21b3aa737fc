// Ground truth for `load`: however many sandboxes share it, a capped store gives its cap.
import { near, onFaultFs } from "./accuracy.mjs"
import { tool } from "./tool.mjs"

export async function measure() {
  const { stores } = await onFaultFs({ bytesPerSecond: 100e6 }, ({ dir }) =>
    tool(["load", "--store", `dir:${dir}`, "--only", "write,read", "--size", "150MB"]),
  )
  return stores[0].load.steps.flatMap(({ sandboxes, rows }) =>
    Object.entries(rows).map(([metric, { aggregate }]) =>
      near(`load, ${metric} in ${sandboxes} at once, capped store`, aggregate, 100, "MB/s", 5),
    ),
  )
}
