import { createHash } from "node:crypto"
import { dirname } from "node:path"
import { deflateSync } from "node:zlib"
import { mean, quantile, sum } from "simple-statistics"
import { expect, test } from "vitest"
import { contentOf, differsIn, sourceFiles } from "../../../lib/directory/workloads/repository/source.ts"

const files = [...sourceFiles(2000)]
const contents = files.map((file) => contentOf(file, "main"))

test("the default tree is that of method 1", () => {
  const hash = createHash("sha256")
  for (const [index, { path }] of files.entries()) hash.update(path).update(contents[index])
  expect(hash.digest("hex")).toBe("ad4e0d20640e094b9d98c8b67f921eb40406afb2b196f4105898beb6c3a682c0")
})

test.each([100, 101, 2000, 100_000])("a tree of %i files has distinct paths, in folders that exist", (count) => {
  const paths = [...sourceFiles(count)].map(({ path }) => path)
  const folders = new Set(paths.map(dirname))
  expect(new Set(paths.map((path) => path.toLowerCase())).size).toBe(count)
  expect([...folders].filter((folder) => !folders.has(dirname(folder)))).toEqual([])
})

test("its shape is within that of the real projects in docs/rows.md", () => {
  const sizes = contents.map(({ length }) => length)
  const within = (value, low, high) => expect([value > low, value < high, value]).toEqual([true, true, value])
  within(quantile(sizes, 0.5), 1200, 2700)
  within(quantile(sizes, 0.9), 10_000, 22_000)
  within(files.length / new Set(files.map(({ path }) => dirname(path))).size, 2, 17)
  within(mean(files.map(({ path }) => path.split("/").length - 1)), 2.5, 4.2)
  within(sum(contents.map((content) => deflateSync(content).length)) / sum(sizes), 0.15, 0.29)
})

test("no two files are equal, as git would store them once", () => {
  expect(new Set(contents.map(String)).size).toBe(files.length)
})

test.each([
  ["edited", 20],
  ["other", 200],
])("the version %s changes %i files", (version, count) => {
  const changed = files.filter((file) => !contentOf(file, version).equals(contents[file.index]))
  expect(changed).toHaveLength(count)
  expect(changed).toEqual(files.filter((file) => differsIn(version, file)))
})
