// The project and the commands that the benchmarks of `explain` use. The project is a checkout of this repository.
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { root } from "../scripts/steps.mjs"
import { output } from "./tool.mjs"

const PYTHON_PACKAGES = "asyncio concurrent email http json logging multiprocessing unittest urllib xml".split(" ")
const PYTHON_MODULES =
  "asyncio email.mime.multipart http.server json logging.handlers multiprocessing.pool unittest.mock"

/** The interpreter itself, as `python3` may be a version manager's script. */
const PYTHON = (await output(["python3", "-c", "import sys; print(sys.executable)"])).trim()

/** Each runs in the project. Those that write make the folder `out` anew. */
export const COMMANDS = {
  "git clone": `rm -rf out; git clone -q --depth 1 "file://${root}" out`,
  "git status": "git --no-optional-locks status --porcelain",
  "npm ci": "rm -rf out; cp -r manifest out; cd out; npm ci --prefer-offline --ignore-scripts --no-audit --no-fund",
  tsc: "node node_modules/typescript/bin/tsc --noEmit",
  "a Python import": `PYTHONDONTWRITEBYTECODE= PYTHONPATH=.venv ${PYTHON} -c 'import ${PYTHON_MODULES.replaceAll(" ", ", ")}, xml.dom.minidom'`,
}

/** The packages that tsc needs, and tsc itself. */
async function packagesForTsc() {
  const files = await output(["npx", "tsc", "--listFilesOnly"], { cwd: root })
  const names = [...files.matchAll(/\/node_modules\/((?:@[^/]+\/)?[^/]+)/g)].map(([, name]) => name)
  return new Set([...names, "typescript", "@typescript"])
}

/** A package with this one's dependencies, and es-toolkit, which has 4,000 files. */
function writeManifest(folder) {
  const own = JSON.parse(readFileSync(join(root, "package.json"), "utf8"))
  const dependencies = { ...own.dependencies, "es-toolkit": own.devDependencies["es-toolkit"] }
  const { packages } = JSON.parse(readFileSync(join(root, "package-lock.json"), "utf8"))
  packages["node_modules/es-toolkit"].dev = undefined
  const kept = Object.entries(packages).filter(([path, { dev, optional, peer }]) => path && !(dev || optional || peer))
  const lock = { lockfileVersion: 3, packages: { "": { dependencies }, ...Object.fromEntries(kept) } }
  mkdirSync(folder)
  writeFileSync(join(folder, "package.json"), JSON.stringify({ dependencies }))
  writeFileSync(join(folder, "package-lock.json"), JSON.stringify(lock))
}

/** Makes the project in `<parent>/app`, and returns that path. */
export async function writeProject(parent) {
  const app = join(parent, "app")
  const copy = (from, to) => cpSync(from, join(app, to), { recursive: true, preserveTimestamps: true })
  await output(["git", "clone", "-q", "--depth", "1", `file://${root}`, app])
  for (const name of await packagesForTsc()) copy(join(root, "node_modules", name), join("node_modules", name))
  const library = (await output([PYTHON, "-c", "import sysconfig; print(sysconfig.get_path('stdlib'))"])).trim()
  for (const name of PYTHON_PACKAGES) copy(join(library, name), join(".venv", name))
  writeManifest(join(app, "manifest"))
  writeFileSync(join(app, ".git", "info", "exclude"), ".venv\nmanifest\nout\n")
  await output(["sh", "-c", `${COMMANDS["a Python import"]}; git status`], { cwd: app })
  return app
}
