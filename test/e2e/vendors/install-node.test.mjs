import { execFileSync } from "node:child_process"
import { readdirSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { installNode, PINNED_NODE } from "../../../dist/sandbox/core/deploy.js"
import { localShell } from "../../../dist/sandbox/core/launcher.js"
import { scratch } from "../../support/cli.mjs"
import { serve } from "./support/http.mjs"
import { nodeRelease } from "./support/node-release.mjs"
import { stage } from "./support/stage.mjs"

/** Serves a small archive, and the checksum list that `list` makes of its true line. */
function mirror(list) {
  const { file, archive, line } = nodeRelease(`echo ${PINNED_NODE}`)
  return stage(async (backEnd) => {
    const { url, close } = await serve(backEnd, [
      [new RegExp(`^GET /${PINNED_NODE}/SHASUMS256.txt$`), () => Buffer.from(list(line))],
      [new RegExp(`^GET /${PINNED_NODE}/${file}$`), () => archive],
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
