import { expect, test } from "vitest"
import { parseRows } from "../../lib/options/rows.ts"

const METHOD = ["create", "write", "npm_ci", "rm_rf"]
const TASK = ["git_clone", "tree_stat", "tree_read", "git_status", "git_commit", "git_checkout", "agent_task"]

test.each([
  ["directory", {}, METHOD],
  ["directory", { only: "method" }, METHOD],
  ["directory", { only: "rm_rf" }, ["npm_ci", "rm_rf"]],
  ["directory", { only: "git_status" }, ["git_status"]],
  ["directory", { only: "agent" }, [...TASK, "sqlite_commit"]],
  ["directory", { only: ["tree_read", "create", "tree_read"] }, ["create", "tree_read"]],
  ["directory", { exec: "make" }, ["exec"]],
  ["directory", { exec: "make", only: "create" }, ["create", "exec"]],
  ["run", { only: "agent" }, [...TASK, "agent_resume", "sqlite_commit"]],
  ["load", { only: "method" }, ["create", "write", "read"]],
])("%s with %j measures the right rows", (command, options, rows) => {
  expect(parseRows(command, options)).toEqual(rows)
})

test("all is every group, and not exec", () => {
  const rows = parseRows("directory", { only: "all" })
  expect(rows).toEqual(expect.arrayContaining([...METHOD, ...TASK]))
  expect(rows).not.toContain("exec")
})

test.each([
  ["directory", { only: "exec" }, /needs --exec/],
  ["directory", { prepare: "make" }, /--prepare needs --exec/],
  ["directory", { exec: "" }, /--exec is empty/],
  ["directory", { only: "agent_resume" }, /got "agent_resume".* archil-bench run --store DIR/],
  ["directory", { only: "create,fork" }, /archil-bench run --store DIR --only fork$/],
  ["run", { only: "upload" }, /archil-bench transfer --only upload$/],
  ["load", { only: "npm_ci" }, /archil-bench run --only npm_ci$/],
  ["directory", { only: "constructor" }, /got "constructor"$/],
  ["transfer", { only: "agent" }, /takes upload, download/],
])("%s refuses %j", (command, options, message) => {
  expect(() => parseRows(command, options)).toThrow(message)
})
