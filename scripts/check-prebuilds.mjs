// Checks a full set of prebuilds (default: prebuilds/) on an x64 Linux machine with apt, readelf and qemu-user.
import { execFileSync } from "node:child_process"
import { existsSync, readFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { fileURLToPath } from "node:url"
import { arm64Node } from "./prebuild-arm64-node.mjs"
import { fileOf, GLIBC_LIMIT, TARGETS } from "./prebuild-targets.mjs"

const root = fileURLToPath(new URL("..", import.meta.url))
const dir = resolve(process.argv[2] ?? join(root, "prebuilds"))

const ELF_MACHINES = { x64: "X86-64", arm64: "AArch64" }
const MACHO_CPUS = { x64: 0x01000007, arm64: 0x0100000c }
const ALLOWED_LIBRARIES = {
  glibc: /^(lib(c|m|dl|rt|pthread)\.so\.\d|ld-linux-[\w-]+\.so\.\d)$/,
  musl: /^libc\.so$/,
  darwin: /^\/usr\/lib\/libSystem\.B\.dylib$/,
}

/** The Node that can run each target here. The others are only inspected. */
const RUNNERS = {
  "linux-x64-glibc": () => [process.execPath],
  "linux-arm64-glibc": () => arm64Node(join(root, ".cache", "arm64-node")),
}

function demand(holds, problem) {
  if (!holds) throw new Error(problem)
}

const byVersion = (a, b) => a.localeCompare(b, "en", { numeric: true })
const captures = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1])

function inspectElf(file, { arch, libc }) {
  const text = execFileSync("readelf", ["--wide", "--file-header", "--dynamic", "--version-info", file], {
    encoding: "utf8",
    env: { ...process.env, LC_ALL: "C" },
  })
  demand(/Machine:.*/.exec(text)[0].includes(ELF_MACHINES[arch]), `is not built for ${arch}`)
  demand(/FLAGS_1.*NODELETE/.test(text), "is not linked with -z nodelete")
  const versions = captures(text, /Name: (\S+) +Flags/g)
  const foreign = versions.filter((version) => libc !== "glibc" || !/^GLIBC_[\d.]+$/.test(version))
  demand(foreign.length === 0, `needs the symbol versions ${foreign.join(", ")}`)
  const newest = versions.sort(byVersion).at(-1)
  if (libc === "glibc") {
    demand(
      newest && byVersion(newest, `GLIBC_${GLIBC_LIMIT}`) <= 0,
      `needs ${newest}, over the limit of ${GLIBC_LIMIT}`,
    )
  }
  return { libraries: captures(text, /\(NEEDED\).*\[(.*)\]/g), newest }
}

function inspectMachO(file, { arch }) {
  const [magic64, headerBytes, loadDylib, codeSignature] = [0xfeedfacf, 32, 0xc, 0x1d]
  const bytes = readFileSync(file)
  demand(bytes.readUInt32LE(0) === magic64 && bytes.readUInt32LE(4) === MACHO_CPUS[arch], `is not built for ${arch}`)
  const libraries = []
  let signed = false
  for (let left = bytes.readUInt32LE(16), at = headerBytes; left > 0; left--, at += bytes.readUInt32LE(at + 4)) {
    signed ||= bytes.readUInt32LE(at) === codeSignature
    if (bytes.readUInt32LE(at) !== loadDylib) continue
    const name = at + bytes.readUInt32LE(at + 8)
    libraries.push(bytes.toString("utf8", name, bytes.indexOf(0, name)))
  }
  demand(signed || arch !== "arm64", "has no code signature, without which Apple silicon loads nothing")
  return { libraries }
}

const streams = new Set()

function check(name, target) {
  const file = join(dir, fileOf(target))
  demand(existsSync(file), `${file} is missing; run scripts/prebuild.mjs --all`)
  const { libraries, newest } = (target.platform === "linux" ? inspectElf : inspectMachO)(file, target)
  const extra = libraries.filter((library) => !ALLOWED_LIBRARIES[target.libc ?? target.platform].test(library))
  demand(extra.length === 0, `needs ${extra.join(", ")}`)
  const needs = `needs ${libraries.join(", ")}${newest ? ` at ${newest}` : ""}`
  if (!RUNNERS[name]) return `built, not run; ${needs}`

  const [command, ...args] = [...RUNNERS[name](), join(root, "scripts", "prebuild-exercise.mjs"), file]
  const { node, generator, stream } = JSON.parse(execFileSync(command, args, { stdio: "pipe", timeout: 300_000 }))
  demand(streams.add(stream).size === 1, "writes other data than the target before it")
  return `ran on Node ${node} with the ${generator} generator, stream ${stream.slice(0, 12)}; ${needs}`
}

for (const [name, target] of Object.entries(TARGETS)) {
  try {
    console.log(`ok   ${name}: ${check(name, target)}`)
  } catch (error) {
    console.log(`FAIL ${name}: ${error.message}`)
    process.exitCode = 1
  }
}
