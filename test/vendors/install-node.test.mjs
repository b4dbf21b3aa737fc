import { execFileSync } from "node:child_process"
import { createHash } from "node:crypto"
import { mkdirSync, readdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { installNode, PINNED_NODE } from "../../dist/sandbox/install-node.js"
import { localShell } from "../../dist/sandbox/program.js"
import { scratch } from "../support/cli.mjs"
import { serve } from "./support/http.mjs"
import { stage } from "./support/stage.mjs"

const NAME = `node-${PINNED_NODE}-linux-${process.arch}`

/** Serves a small archive, and the checksum list that `list` makes of its true line. */
function mirror(list) {
  const folder = scratch()
  mkdirSync(join(folder, NAME, "bin"), { recursive: true })
  writeFileSync(join(folder, NAME, "bin", "node"), `#!/bin/sh\necho ${PINNED_NODE}\n`, { mode: 0o755 })
  const archive = execFileSync("tar", ["-cz", "-C", folder, NAME])
  const line = `${createHash("sha256").update(archive).digest("hex")}  ${NAME}.tar.gz\n`
  return stage(async (backEnd) => {
    const { url, close } = await serve(backEnd, [
      [new RegExp(`^GET /${PINNED_NODE}/SHASUMS256.txt$`), () => Buffer.from(list(line))],
      [new RegExp(`^GET /${PINNED_NODE}/${NAME}.tar.gz$`), () => archive],
    ])
    return { env: { NODEJS_ORG_MIRROR: `${url}/` }, close }
  })
}

describe.runIf(process.platform === "linux")("installing the pinned Node", () => {
  test("it comes from the mirror, and the download is cleared away", async () => {
    await mirror((line) => `${"0".repeat(64)}  another.tar.gz\n${line}`)
    const home = join(scratch(), "it's home")
    expect(execFileSync(await installNode(localShell, home), { encoding: "utf8" })).toBe(`${PINNED_NODE}\n`)
    expect(readdirSync(home)).toEqual(["node"])
  })

  test.for([
    ["another checksum", (line) => "0".repeat(64) + line.slice(64)],
    ["no checksum", () => "\n"],
  ])("an archive that has %s is not unpacked", async ([, list]) => {
    await mirror(list)
    const home = scratch()
    await expect(installNode(localShell, home)).rejects.toThrow(/does not have the checksum/)
    expect(readdirSync(home)).toEqual([])
  })
})
