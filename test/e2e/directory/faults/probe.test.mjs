import { describe, expect, it } from "vitest"
import { cli } from "../../../support/cli.mjs"
import { expectFault } from "../../../support/faults.mjs"
import { faultyStore } from "../../../support/mounts/for-test.mjs"
import { missing } from "../../../support/mounts/index.mjs"

const probe = async (...rules) => cli([(await faultyStore({ rules })).dir, "probe"])
const gaps = ({ capabilities = {} }) => Object.keys(capabilities).filter((id) => capabilities[id].works === false)

describe.skipIf(missing("faultfs"))("probe", () => {
  it.each([
    { op: "write", errno: "EIO", after: 2 },
    { op: "write", errno: "EROFS", after: 20 },
    { op: "create", errno: "EACCES", after: 8 },
    { op: "open", errno: "EIO", after: 12 },
    { op: "write", errno: "EIO", match: "append", times: 1 },
  ])("gives an error and no verdict for the outage %j", async (rule) => {
    const run = await probe(rule)
    expectFault(run, { code: rule.errno })
    expect(gaps(run.result)).toEqual([])
  })

  it.each([
    ["symlink", { op: "symlink", errno: "EIO" }, "symlink gave EIO"],
    ["symlink", { op: "readlink", match: "/up", errno: "EPERM" }, "a target with .. is made, but cannot be followed"],
    ["symlink", { op: "readlink", match: "/absolute", errno: "EPERM" }, "an absolute target"],
    ["hardlink", { op: "link", errno: "EROFS" }, "link gave EROFS"],
    ["seek_data", { op: "lseek", errno: "ENXIO" }, "just written was reported as a hole"],
    ["seek_data", { op: "lseek", errno: "ENXIO", after: 3 }, "fsynced was reported as a hole"],
    ["copy_range", { op: "copy_file_range", ignore: true }, "without its effect"],
    ["copy_range", { op: "copy_file_range", errno: "EIO" }, "copy_file_range gave EIO"],
  ])("finds only %s missing under %j", async (id, rule, detail) => {
    const { code, result } = await probe(rule)
    expect([code, gaps(result)]).toEqual([0, [id]])
    expect(result.capabilities[id].detail).toContain(detail)
  })
})
