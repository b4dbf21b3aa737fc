import { withTimeout } from "../../process/timeout"
import { Failure } from "../../result/failure"
import { commandFor, PACKAGE_MANAGERS } from "../../result/packages"
import { bundleCode } from "../agent/bundle"
import { sha256Of } from "../agent/files/frames"
import type { Sandbox } from "./sandbox"
import { exportsOf, type Shell, sh, succeed } from "./shell"

const OLDEST_NODE = 18

const PRINT_SHA256 = `console.log(require("crypto").createHash("sha256").update(require("fs").readFileSync(process.argv[1])).digest("hex"))`

/** Makes the sandbox's folders, and returns the major version of its Node, or null if it has none. */
async function prepareHome(sandbox: Sandbox): Promise<number | null> {
  const { home, root, node } = sandbox
  const script = sh`mkdir -p ${root} ${`${home}/private`} && chmod 700 ${`${home}/private`} || exit
echo "node=$(${node} --version 2>/dev/null)"`
  const found = /^node=v(\d+)\./m.exec(await sandbox.must("make the sandbox's folders", script))
  return found ? Number(found[1]) : null
}

export async function ensureNode(
  sandbox: Sandbox,
  advice = `Put Node ${OLDEST_NODE} or later on its PATH.`,
): Promise<void> {
  let major = await prepareHome(sandbox)
  const { connection } = sandbox
  if ((major ?? 0) < OLDEST_NODE && connection.provideNode) {
    sandbox.node = await withTimeout(
      sandbox.stepLimitS,
      "install Node",
      () => connection.provideNode?.() as Promise<string>,
    )
    major = await prepareHome(sandbox)
  }
  if (major !== null && major >= OLDEST_NODE) return
  const found = major === null ? "no Node" : `Node ${major}, and archil-bench needs ${OLDEST_NODE} or later`
  throw new Failure({ code: "NO_NODE", message: `The sandbox has ${found}. ${advice}` })
}

export async function deploy(sandbox: Sandbox): Promise<void> {
  const data = Buffer.from(bundleCode())
  await withTimeout(sandbox.stepLimitS, "upload the bundle", () => sandbox.connection.put(sandbox.bundle, data))
  const printed = await sandbox.must("check the bundle", sh`${sandbox.node} -e ${PRINT_SHA256} ${sandbox.bundle}`)
  if (!printed.includes(sha256Of(data))) {
    throw new Failure({ code: "BUNDLE_DAMAGED", message: "The bundle arrived in the sandbox with another sha256." })
  }
  // The agent starts here, so that its start is in no other step's time.
  await sandbox.ask("clock", null)
}

/** Installs a program with the image's package manager, unless it is there. For disposable sandboxes only. */
export async function ensureProgram(sandbox: Sandbox, program: string, signal: AbortSignal): Promise<void> {
  const ways = Object.entries(PACKAGE_MANAGERS).map(
    ([name, manager]) => `elif command -v ${name} >/dev/null; then ${commandFor(manager, program)}`,
  )
  const script = `${sh`if command -v ${program} >/dev/null; then :`}
${ways.join("\n")}
else echo "The image has no package manager that archil-bench knows." >&2; exit 1
fi </dev/null`
  await sandbox.must(`install ${program}`, script, { env: { DEBIAN_FRONTEND: "noninteractive" }, signal })
}

export const PINNED_NODE = "v22.20.0"

/** The checksum comes from the same server as the archive, so it detects only damage. TLS authenticates the server. */
const INSTALL = `set -e
case $(uname -m) in
  x86_64) arch=x64 ;;
  aarch64 | arm64) arch=arm64 ;;
  *) echo "There is no Node to install for $(uname -m)." >&2; exit 1 ;;
esac
fetch() {
  if command -v curl >/dev/null; then curl -fsSL --retry 2 -o "$1" "$release/$1"
  elif command -v wget >/dev/null; then wget -q -O "$1" "$release/$1"
  else echo "The image has neither Node, curl nor wget. Choose another with --image." >&2; exit 1
  fi
}
archive=node-$version-linux-$arch.tar.gz
mkdir -p "$target.download"
cd "$target.download"
trap 'rm -rf "$target.download"' EXIT
fetch SHASUMS256.txt
fetch "$archive"
if ! grep -qxF "$(sha256sum "$archive")" SHASUMS256.txt; then
  echo "$archive does not have the checksum that SHASUMS256.txt gives, so it was not unpacked." >&2; exit 1
fi
mkdir -p "$target"
tar -xzf "$archive" -C "$target" --strip-components=1 --no-same-owner
"$target/bin/node" --version`

/** Installs the pinned Node and its npm under `home`, and returns the path of `node`. For disposable sandboxes only. */
export async function installNode(shell: Shell, home: string): Promise<string> {
  const mirror = (process.env.NODEJS_ORG_MIRROR || "https://nodejs.org/dist").replace(/\/+$/, "")
  const target = `${home}/node`
  const variables = exportsOf({ version: PINNED_NODE, release: `${mirror}/${PINNED_NODE}`, target })
  succeed(`install Node ${PINNED_NODE}`, await shell.exec(variables + INSTALL))
  return `${target}/bin/node`
}
