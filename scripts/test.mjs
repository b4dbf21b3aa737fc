// Sets the project up, then runs the quick tests, or those of --slow, --unit or the paths given. Other flags go to vitest.
import { join } from "node:path"
import { installAndBuild, isStale, root, step, tool } from "./steps.mjs"

/** The vendors' SDKs and the other package managers are large, and only the slow tests need them. */
const TEST_PROJECTS = ["test/e2e/vendors", "test/e2e/vendors/vercel5", "test/e2e/package/managers"]

function install(folder) {
  if (!isStale(`${folder}/node_modules/.package-lock.json`, [`${folder}/package-lock.json`])) return
  step("npm", ["ci", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"], { cwd: join(root, folder) })
}

/** The projects of vitest.config.mjs to run. */
function projectsFor(args) {
  if (args.includes("--unit")) return ["unit"]
  if (args.includes("--slow")) return ["slow"]
  return args.some((arg) => !arg.startsWith("-")) ? ["unit", "e2e", "slow"] : ["unit", "e2e"]
}

const args = process.argv.slice(2)
const projects = projectsFor(args)
const others = args.filter((arg) => arg !== "--unit" && arg !== "--slow")

// The unit tests need a build too: the engine's contract test loads the addon and the portable engine's worker.
installAndBuild()
if (projects.includes("slow")) for (const folder of TEST_PROJECTS) install(folder)
step(tool("vitest"), ["run", ...projects.map((name) => `--project=${name}`), ...others], { stdio: "inherit" })
