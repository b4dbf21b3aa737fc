import { mkdirSync, symlinkSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import fc from "fast-check"
import { describe, expect, test, vi } from "vitest"
import { namesIn, relocate } from "../../lib/directory/workspace/relocate.ts"
import { scanWorkspace } from "../../lib/directory/workspace/scan.ts"
import { extrapolate } from "../../lib/sandbox/trials/run/attach.ts"
import { project } from "../support/project.mjs"

const named = (path, ...others) => ({ paths: [path], others })

describe("relocate", () => {
  test.each([
    ["#!/me/app/.venv/bin/python", "#!/copy/.venv/bin/python"],
    ["/me/app:/me/app/bin:/usr/bin", "/copy:/copy/bin:/usr/bin"],
    ['cc -I/me/app/include "/me/app"', 'cc -I/copy/include "/copy"'],
    ["file:///me/app/x", "file:///copy/x"],
  ])("changes %s", (text, expected) => expect(relocate(text, named("/me/app"), "/copy")).toBe(expected))

  test.each(["/me/app2", "/me/app.old", "/me/app-b/x", "/me/appé", "/backup/me/app", "./me/app", "my-dir/me/app"])(
    "keeps %s",
    (text) => expect(relocate(text, named("/me/app"), "/copy")).toBe(text),
  )

  test("takes any characters in both paths as they are", () => {
    const path = fc.string({ minLength: 1 }).map((name) => `/me/${name}`)
    const property = fc.property(path, path, (root, copy) => relocate(`"${root}"`, named(root), copy) === `"${copy}"`)
    fc.assert(property, { seed: 1 })
  })

  test("changes a path as JSON and a URL spell it", () => {
    const names = named(Buffer.from("/me/prøj x").toString("latin1"))
    expect(relocate('"/me/pr\\u00f8j x/a" file:///me/pr%C3%B8j%20x', names, "/copy")).toBe('"/copy/a" file:///copy')
  })

  test("keeps the path of a neighbour whose name goes on after a space", () => {
    expect(relocate("cp '/me/app old/x' /me/app ", named("/me/app", "/me/app old"), "/copy")).toBe(
      "cp '/me/app old/x' /copy ",
    )
  })

  test("a root of one component counts only in generated files", () => {
    expect(["/src/routes.ts", "/.venv/bin/pip"].map((name) => namesIn(name, named("/app")).paths)).toEqual([
      [],
      ["/app"],
    ])
  })
})

describe("the targets of links", () => {
  const targetOf = async (link, more) => {
    const root = project({ "a.txt": "a", "sub/link": (at) => ({ link: link(at) }), ...more })
    const { entries } = await scanWorkspace(root)
    return entries.find(({ name }) => name === "/sub/link").target.replace(dirname(root), "PARENT")
  }

  test.each([
    ["a relative one", () => "../a.txt", "../a.txt"],
    ["a dangling one", () => "missing/x", "missing/x"],
    ["a loop", () => "link", "link"],
    ["an absolute one", (root) => `${root}/a.txt`, "../a.txt"],
    ["an absolute one to a missing file", (root) => `${root}/new.txt`, "../new.txt"],
    ["one to the root", (root) => root, ".."],
    ["one that leaves and comes back", () => "../../app/a.txt", "../a.txt"],
    ["one to a program", () => "/bin/sh", "/bin/sh"],
    ["a relative one to the outside", () => "../../other", "PARENT/other"],
  ])("%s", async (_, link, expected) => expect(await targetOf(link)).toBe(expected))

  test("one that reaches the workspace by another of its names", async () => {
    const root = project({ "a.txt": "a", link: (at) => ({ link: `${dirname(at)}/alias/a.txt` }) })
    symlinkSync(root, join(dirname(root), "alias"))
    expect((await scanWorkspace(root)).entries.find(({ name }) => name === "/link").target).toBe("a.txt")
  })
})

describe("a workspace is refused", () => {
  test.each([
    [{ up: { link: ".." } }, /up points to .*, which holds the workspace/],
    [{ ".git": "gitdir: /somewhere/.git/worktrees/app\n" }, /would change your own repository/],
    [{ ".git": "gitdir: ../.git/modules/app\r\n" }, /would change your own repository/],
    [{ ".git": { link: "../repository" } }, /would change your own repository/],
  ])("with %j", (entries, message) => expect(scanWorkspace(project(entries))).rejects.toThrow(message))

  test("if a linked folder links back", async () => {
    const root = project({ "node_modules/b": { link: "../../b" } })
    mkdirSync(join(root, "../b/node_modules"), { recursive: true })
    symlinkSync("../../app", join(root, "../b/node_modules/app"))
    await expect(scanWorkspace(root)).rejects.toThrow(/points back into the workspace/)
  })

  test("if it takes several links to get back", async () => {
    const root = project({ l: { link: "../one" }, "../one/l": { link: "../two" }, "../two/l": { link: "../app" } })
    await expect(scanWorkspace(root)).rejects.toThrow(/two\/l, which points back into the workspace/)
  })

  describe("if it is installed as editable in an environment outside it", () => {
    const install = { "../venv/lib/python3.12/site-packages/app.pth": (root) => `${root}/src\n` }

    test("to which it links", () =>
      expect(scanWorkspace(project({ ...install, ".venv": { link: "../venv" } }))).rejects.toThrow(/editable install/))

    test("which is active", async () => {
      const root = project(install)
      expect((await scanWorkspace(root)).summary.files).toBe(0)
      vi.stubEnv("VIRTUAL_ENV", join(root, "../venv"))
      await expect(scanWorkspace(root).finally(() => vi.unstubAllEnvs())).rejects.toThrow(/editable install/)
    })
  })
})

test("the digest follows the project's files, and not git's", async () => {
  const root = project({ "a.txt": "a", ".git/index": "1", "lib/.git": "gitdir: ../.git/modules/lib" })
  const digest = async () => (await scanWorkspace(root)).summary.digest
  const first = await digest()
  writeFileSync(join(root, ".git/index"), "22")
  expect(await digest()).toBe(first)
  writeFileSync(join(root, "a.txt"), "b")
  expect(await digest()).not.toBe(first)
})

test("a larger size is estimated from the last two", () => {
  expect(extrapolate([[1000, 30]], 10_000)).toBe(300)
  expect(
    extrapolate(
      [
        [100, 6],
        [1000, 15],
      ],
      10_000,
    ),
  ).toBe(105)
  expect(
    extrapolate(
      [
        [100, 6],
        [1000, 5],
      ],
      10_000,
    ),
  ).toBe(5)
})
