// A mount that gives all files to root, as Azure Files does, refuses chmod to any other user.
import { expect, test } from "vitest"
import { blameOf } from "../../../dist/result/blame.js"
import { forTest } from "../../support/mounts/for-test.mjs"
import { missing, mountBindfs } from "../../support/mounts/index.mjs"
import { cliAsNobody } from "../../support/mounts/nobody.mjs"

test.skipIf(missing("bindfs")).for([
  ["git_clone", "--files=100"],
  ["exec", "--exec=git init ."],
])("%s that fails because another user owns the files does not blame the store", async ([row, flag]) => {
  const { dir } = await forTest(mountBindfs({ flags: ["--force-user=root", "--perms=a+rwX"] }))
  const { error } = (await cliAsNobody([dir, "--only", row, flag, "--runs=1"])).result.measurements[row]
  expect(error).toMatchObject({ code: "NOT_OWNER", message: expect.stringContaining("--run-as-user 0") })
  expect(blameOf({ detail: error })).toBe("ours")
})
