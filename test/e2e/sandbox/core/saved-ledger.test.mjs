import { copyFileSync, mkdirSync, readdirSync, utimesSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { root } from "../../../support/cli.mjs"
import { workplace } from "../../../support/trial.mjs"

const saved = join(root, "test", "saved", "ledgers")

/** What each run had created when it was killed. */
const KINDS = {
  "ec4f1e1c761c8c99.jsonl": ["store", "sandbox", "mount", "mount", "folder"],
  "d4dd43d99304a1f1.jsonl": ["store", "sandbox", "mount"],
}

test.for(readdirSync(saved))("the saved ledger %s of a killed run opens whole", async (name) => {
  const place = workplace()
  const state = join(place.home, "saved-state")
  const ledgers = join(state, "archil-bench", "ledgers")
  mkdirSync(ledgers, { recursive: true })
  copyFileSync(join(saved, name), join(ledgers, name))
  utimesSync(join(ledgers, name), 1, 1)
  const { code, result } = await place.run(["teardown", "--dry-run"], { env: { XDG_STATE_HOME: state } })
  expect(code).toBe(0)
  expect(result.removed.map(({ kind }) => kind)).toEqual(KINDS[name])
})
