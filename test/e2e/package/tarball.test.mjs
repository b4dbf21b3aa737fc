import {
  chmodSync,
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { build } from "esbuild"
import { afterAll, beforeAll, describe, expect, test } from "vitest"
import { cli, codes, root, scratch } from "../../support/cli.mjs"
import { NODES, needNode } from "../../support/nodes.mjs"
import { filledCache } from "../../support/npm/cache.mjs"
import { copySources, linkDependencies } from "./checkout.mjs"
import { QUICK_JOB, quickJob, succeed } from "./commands.mjs"

const NOBODY = 65_534
const HOST = `prebuilds/${process.platform}-${process.arch}`
const SLOW = { timeout: 300_000 }

const tools = join(root, "test", "e2e", "package", "managers", "node_modules")
const NODE_22 = NODES.find(({ major }) => major === 22)
const PACKAGE_MANAGERS = {
  pnpm: [NODE_22.node, join(tools, "pnpm", "bin", "pnpm.mjs")],
  yarn: [process.execPath, join(tools, "@yarnpkg", "cli-dist", "bin", "yarn.js")],
}

let folder, checkout, tarball, packed, bare, installed, bundle

const binOf = (project) => join(project, "node_modules", ".bin", "archil-bench")

/** An environment with Node, npm and a shell, and no compiler, make or Python. */
function withoutCompiler() {
  const PATH = join(folder, "bin")
  mkdirSync(PATH)
  symlinkSync("/bin/sh", join(PATH, "sh"))
  for (const name of ["node", "npm", "npx"]) {
    symlinkSync(realpathSync(join(dirname(process.execPath), name)), join(PATH, name))
  }
  const quiet = { npm_config_audit: "false", npm_config_fund: "false", npm_config_update_notifier: "false" }
  return { PATH, ...quiet, npm_config_cache: join(folder, "npm-cache"), npm_config_prefer_offline: "true" }
}

async function install(name, file, flags = []) {
  const cwd = join(folder, name)
  mkdirSync(cwd)
  writeFileSync(join(cwd, "package.json"), "{}")
  await succeed(["npm", "install", file, ...flags], { cwd, env: bare })
  return cwd
}

beforeAll(async () => {
  folder = mkdtempSync(join(tmpdir(), "archil-bench-test-"))
  chmodSync(folder, 0o755)
  checkout = join(folder, "checkout")
  copySources(checkout)
  linkDependencies(checkout)
  for (const target of [HOST, "prebuilds/linux-other"]) {
    mkdirSync(join(checkout, target), { recursive: true })
    writeFileSync(join(checkout, target, "archil-bench.node"), "from earlier sources")
  }
  const [report] = JSON.parse(await succeed(["npm", "pack", "--json", "--pack-destination", folder], { cwd: checkout }))
  packed = report
  tarball = join(folder, report.filename)
  bare = withoutCompiler()
  installed = await install("project", tarball)
  bundle = join(folder, "bench.mjs")
  await succeed([binOf(installed), "bundle", bundle])
}, 600_000)

afterAll(() => folder && rmSync(folder, { recursive: true, force: true }))

describe("npm pack", () => {
  test("gives a small tarball of the code, its types, the schema, the manual and what compiles the addon", () => {
    const paths = packed.files.map(({ path }) => path)
    const allowed =
      /^(dist\/|docs\/|examples\/|prebuilds\/|native\/((data|io|loops|os|threads|trace)\/)?\w+\.(cc|h)$|scripts\/(compile-installed|compile|node-headers)\.mjs$|package\.json$|README\.md$|LICENSE$)/
    expect(paths.filter((path) => !allowed.test(path))).toEqual([])
    expect(paths).toEqual(
      expect.arrayContaining([
        "dist/index.d.ts",
        "dist/result.schema.json",
        "dist/binding.gyp",
        "examples/stores/sshfs.json",
      ]),
    )
    expect(packed.size).toBeLessThan(2e6)
  })

  test("has under 200 KB of declaration files", () => {
    const sizes = packed.files.filter(({ path }) => /\.d\.m?ts$/.test(path)).map(({ size }) => size)
    expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(200_000)
  })

  test("packs a new prebuild for this machine, and none that was lying there", () => {
    const prebuilds = packed.files.filter(({ path }) => path.startsWith("prebuilds/"))
    expect(prebuilds.map(({ path }) => dirname(path))).toEqual([HOST])
    expect(prebuilds[0].size).toBeGreaterThan(50_000)
  })

  test("passes publint and attw", async () => {
    const tool = (name) => join(root, "node_modules", ".bin", name)
    expect(await succeed([tool("publint"), "run", tarball, "--strict"])).not.toMatch(/Warnings|Errors/)
    expect(await succeed([tool("attw"), tarball])).toContain("node16 (from ESM)")
  })

  test("a build removes a prebuild that is older than its sources", async () => {
    const old = join(checkout, "prebuilds", "old.node")
    writeFileSync(old, "")
    utimesSync(old, 1, 1)
    await succeed([process.execPath, join(checkout, "scripts", "build.mjs")])
    expect([existsSync(old), readdirSync(join(checkout, HOST)).length]).toEqual([false, 1])
  })
})

describe("with no compiler, the tarball runs on the native engine", () => {
  test("installed in a project, npm ci included", SLOW, async () => {
    await filledCache()
    const flags = ["--size=2MiB", "--runs=1", "--strict"]
    const result = JSON.parse(await succeed([binOf(installed), scratch({ memory: true }), ...flags], { env: bare }))
    expect(result).toMatchObject({ engine: "native", npm_files: 10_538 })
  })

  test("installed with --ignore-scripts", async () => {
    const project = await install("no-scripts", tarball, ["--ignore-scripts"])
    expect((await quickJob([binOf(project)], { env: bare })).engine).toBe("native")
  })

  test("through npx", async () => {
    const program = ["npx", "--yes", "--package", tarball, "archil-bench"]
    expect((await quickJob(program, { cwd: scratch(), env: bare })).engine).toBe("native")
  })

  test("installed globally", async () => {
    const prefix = join(folder, "global")
    await succeed(["npm", "install", "--global", "--prefix", prefix, tarball], { cwd: folder, env: bare })
    expect((await quickJob([join(prefix, "bin", "archil-bench")], { env: bare })).engine).toBe("native")
  })
})

describe("under other package managers, with no compiler", () => {
  async function add(name, command, files, env) {
    const cwd = scratch()
    for (const [file, text] of Object.entries({ "package.json": "{}", ...files })) writeFileSync(join(cwd, file), text)
    const program = PACKAGE_MANAGERS[name]
    const cafile = await npmSetting("cafile")
    const trust = cafile === "null" ? {} : { NODE_EXTRA_CA_CERTS: cafile }
    await succeed([...program, ...command], { cwd, env: { ...bare, ...trust, HOME: scratch(), ...env } })
    return { cwd, program }
  }
  const npmSetting = async (name) => (await succeed(["npm", "config", "get", name])).trim()

  test("pnpm 11 installs it with no approval", SLOW, async (context) => {
    needNode(NODE_22, context)
    const { cwd } = await add("pnpm", ["add", tarball, `--registry=${await npmSetting("registry")}`], {})
    const program = [process.execPath, join(cwd, "node_modules", "archil-bench", "dist", "cli", "bin.js")]
    expect((await quickJob(program, { env: bare })).engine).toBe("native")
  })

  test("under Yarn Plug'n'Play, both engines and a trial run", SLOW, async () => {
    const address = await npmSetting("registry")
    const env = {
      YARN_NPM_REGISTRY_SERVER: address,
      YARN_UNSAFE_HTTP_WHITELIST: new URL(address).hostname,
      YARN_GLOBAL_FOLDER: scratch(),
      YARN_ENABLE_TELEMETRY: "0",
      YARN_ENABLE_IMMUTABLE_INSTALLS: "0",
      XDG_STATE_HOME: scratch(),
    }
    const { cwd, program } = await add("yarn", ["add", `archil-bench@file:${tarball}`], { "yarn.lock": "" }, env)
    expect(readdirSync(cwd)).toContain(".pnp.cjs")
    for (const engine of ["native", "js"]) {
      const flags = [`--engine=${engine}`]
      expect(await quickJob([...program, "archil-bench"], { cwd, env, flags })).toMatchObject({ engine, sha_ok: true })
    }
    const trial = await succeed([...program, "archil-bench", "run", "--only=write", "--size=1MiB", "--runs=1"], {
      cwd,
      env,
    })
    expect(JSON.parse(trial).stores[0].measurements.write.status).toBe("ok")
  })
})

describe("a program that esbuild bundles", () => {
  async function bundled(external) {
    const [source, outfile] = [join(installed, "program.cjs"), join(installed, "out", "program.cjs")]
    const call = 'require("archil-bench").timeCreate(process.argv[2], { creates: 2 })'
    writeFileSync(source, `${call}.then(({ status }) => status, (error) => error.message).then(console.log)`)
    await build({ entryPoints: [source], outfile, bundle: true, platform: "node", external })
    return succeed([process.execPath, outfile, scratch()])
  }

  test("is told to mark the package as external", async () => {
    expect(await bundled([])).toContain("--external:archil-bench")
  })

  test("works once it has", async () => {
    expect(await bundled(["archil-bench"])).toBe("ok\n")
  })
})

test.skipIf(process.platform !== "linux")("the prebuild is chosen by the running libc", async () => {
  const project = await install("musl", tarball)
  const prebuilds = join(project, "node_modules", "archil-bench", HOST)
  renameSync(join(prebuilds, readdirSync(prebuilds)[0]), join(prebuilds, "archil-bench.musl.node"))
  expect((await quickJob([binOf(project)], { env: { LIBC: "musl" } })).engine).toBe("js")
  // An empty library under the name of musl's loader stands in for a Node that is linked with musl.
  const LD_PRELOAD = join(folder, "ld-musl-test.so.1")
  await succeed(["g++", "-shared", "-x", "c++", "/dev/null", "-o", LD_PRELOAD])
  expect((await quickJob([binOf(project)], { env: { LD_PRELOAD } })).engine).toBe("native")
})

test("with its dependencies it takes under 20 MB", () => {
  const sizes = readdirSync(installed, { recursive: true }).map((name) => lstatSync(join(installed, name)).size)
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(20e6)
})

test.for(NODES)(
  "Node $major runs the package and its bundle, also for a user who is not root",
  async (entry, context) => {
    needNode(entry, context)
    for (const user of process.getuid() === 0 ? [{}, { uid: NOBODY, gid: NOBODY }] : [{}]) {
      const [dir, TMPDIR] = [scratch({ memory: true }), scratch()]
      for (const path of [dir, TMPDIR]) chmodSync(path, 0o777)
      for (const file of [binOf(installed), bundle]) {
        const result = await quickJob([entry.node, file], { dir, cwd: folder, env: { TMPDIR }, ...user })
        expect(result).toMatchObject({
          engine: "native",
          sha_ok: true,
          node: expect.stringMatching(`^v${entry.major}\\.`),
        })
      }
      expect(lstatSync(join(dir, "archil-bench", "seq.bin")).uid).toBe(user.uid ?? process.getuid())
    }
  },
)

test("the package's bundle is under 3 MB and holds its prebuild", () => {
  expect(lstatSync(bundle).size).toBeLessThan(3e6)
  expect(readFileSync(bundle, "utf8").slice(0, 200)).toMatch(
    process.platform === "linux" ? /"libc":"(glibc|musl)"/ : /PACKED_ADDONS/,
  )
})

describe("with neither a prebuild nor a compiler", () => {
  let portable

  beforeAll(async () => {
    const source = join(folder, "stripped", "package")
    const filter = (path) => !path.endsWith("prebuilds")
    cpSync(join(installed, "node_modules", "archil-bench"), source, { recursive: true, filter })
    await succeed(["tar", "-czf", "stripped.tgz", "-C", dirname(source), "package"], { cwd: folder })
    portable = binOf(await install("portable", join(folder, "stripped.tgz")))
  })

  test("the install succeeds, and a run says that it is on the portable engine and why", async () => {
    const result = await quickJob([portable], { env: bare })
    expect(result.engine).toBe("js")
    expect(result.warnings).toContainEqual({ code: "js-engine", message: expect.stringContaining("No native build") })
  })

  test("--engine native fails, and writes nothing", async () => {
    const dir = scratch()
    const { code, result } = await cli([dir, ...QUICK_JOB, "--engine=native"], { program: [portable] })
    expect([code, result.error.code, readdirSync(dir)]).toEqual([1, "NO_NATIVE_ENGINE", []])
    expect(codes(result)).not.toContain("js-engine")
  })

  test("each engine reads what the other wrote", async () => {
    const native = binOf(installed)
    for (const [writer, reader, engine] of [
      [native, portable, "js"],
      [portable, native, "native"],
    ]) {
      const dir = scratch({ memory: true })
      await succeed([writer, dir, "--only=write", "--size=3000001", "--runs=1"])
      expect(JSON.parse(await succeed([reader, dir, "read"]))).toMatchObject({ engine, sha_ok: true })
    }
  })

  test("with a compiler, the command that the warning names builds the addon", SLOW, async () => {
    const project = await install("compiled", join(folder, "stripped.tgz"))
    const { message } = (await quickJob([binOf(project)])).warnings.find(({ code }) => code === "js-engine")
    const [, command, cwd] = /run "(.+)" in (\S+archil-bench)\b/.exec(message)
    await succeed(command.split(" "), { cwd, env: { CXXFLAGS: "-O0" } })
    expect((await quickJob([binOf(project)])).engine).toBe("native")
  })
})
