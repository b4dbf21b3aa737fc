import { readFileSync } from "node:fs"

const decode = (field) => field.replace(/\\([0-7]{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8)))

/** Reading this never touches a mount, so it is safe while one is hung. */
export function mountTable() {
  return readFileSync("/proc/self/mountinfo", "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => {
      const fields = line.split(" ").map(decode)
      const [type, source, options] = fields.slice(fields.indexOf("-") + 1)
      return { root: fields[3], point: fields[4], type, source, options: options.split(",") }
    })
}

/** The mounts on `dir` and beneath it. */
export function mountsWithin(dir) {
  return mountTable().filter(({ point }) => point === dir || point.startsWith(`${dir}/`))
}
