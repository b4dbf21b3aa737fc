import { expect, test } from "vitest"
import { summariseDirectory } from "../../lib/report/directory-summary.ts"
import { toLines } from "../../lib/report/formats/terminal.ts"
import { around, directory } from "../support/results.mjs"

test.each([
  ["create", 1, "1 file"],
  ["create", 5, "5 files, 100 to 104"],
  ["create", 10, "10 files, p90 109"],
  ["write", 3, "3 runs, 100 to 102"],
  ["write", 10, "10 runs, 100 to 109"],
])("the summary of %s with %i samples says %s", (metric, count, words) => {
  const [, { text }] = toLines(summariseDirectory(directory({ [metric]: around(100, count) })))
  expect(text.split(/ {2,}/).at(-1)).toBe(words)
})
