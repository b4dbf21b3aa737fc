import { describe, expect, test } from "vitest"
import { answerLines } from "../../lib/report/answer/index.ts"
import { compare, render } from "../../lib/report.ts"
import { chosen, inputs, ok, rival, saved, store, verdict } from "../support/results.mjs"

const root = { ...saved("write").target, fs_type: "ext4", mount_point: "/", source: "/dev/vda", mount_root: "/" }
const fuse = (fs_type, source = "bucket") => ({ fs_type, source, mount_point: "/mnt/1" })

/** Stores a, b and so on, of which a wins. */
function choice(parts, decision) {
  const stores = parts.map(({ target, ...rest }, at) =>
    store("abc"[at], { exec: ok("exec", [at + 1], { first_s: at + 7 }) }, { target: { ...root, ...target }, ...rest }),
  )
  const result = chosen(stores, { by: "exec", watched_s: 42, rivals: [rival("b", "beaten", 2)], ...decision })
  return { ...result, settings: { ...result.settings, exec: "make test", prepare: "make deps" } }
}

const answer = (...given) => answerLines(compare(inputs(choice(...given))))
const screen = (result) => render(result).replace(/\s+/g, " ")

describe("the first screen of choose", () => {
  const retaken = { code: "retaken", message: "1 turn failed and was taken again. The latest error: exit 3." }
  const result = choice([
    { target: { options: ["rw", "relatime", "discard", "resuid=5"] }, durability: verdict("inconclusive", 0) },
    { target: { ...fuse("nfs4"), options: ["rw", "relatime", "soft", "addr=10.0.0.1"] }, warnings: [retaken] },
  ])

  test.each(["table", "markdown", "html", "csv", "json"])("has the conditions in %s", (format) => {
    const text = render(result, format)
      .replace(/<details.*?<\/details>/gs, "")
      .replace(/\s+/g, " ")
    for (const fact of [
      /Timed: --exec \S+make test\S+, --prepare \S+make deps\S+\. A first turn warmed the caches\./,
      "Watched for 42.0 s, in 7 rounds. The verdict speaks only of that time",
      "Mount options that differ: a has discard; b has soft.",
      "nfs4",
      retaken.message,
      "0 acknowledged records were gone.",
    ]) {
      expect(text).toMatch(fact)
    }
  })

  test("shows the file systems, the first turns, and words for an inconclusive check", () => {
    expect(screen(result)).toMatch(
      "file system ext4 nfs4 your command 1.00 s 2.00 s 2.0 × slower first turn, not tested 7.00 s 8.00 s fsynced data none lost, unproven not checked",
    )
    expect(render(result, "csv")).toMatch("first turn,b,not tested,s,8,")
  })

  test("claims no warm-up and no exact time for a result that records none", () => {
    expect(screen(choice([{}, {}], { watched_s: undefined }))).toMatch(
      "No turn warmed the caches. Watched for under 60 s",
    )
    expect(screen(saved("choose"))).toMatch("slow, fsynced data: All 402 acknowledged records survived, but so did")
  })
})

describe("candidates on one file system", () => {
  test.each([{}, { verdict: "tie", winner: null }])("are called that right after the verdict: %j", (decision) => {
    const ruled_out = [{ name: "c", reason: "is memory" }]
    expect(answer([{}, {}, { target: fuse("tmpfs") }], { ...decision, ruled_out })[1]).toBe(
      "a and b are on one file system (ext4 at /). If a store should be mounted there, it is not.",
    )
  })

  test("include directories that are bound into containers", () => {
    const bound = (name) => ({
      provider: "podman",
      target: { mount_point: "/m", mount_root: `/${name}/archil-bench/1` },
    })
    expect(answer([bound("a"), bound("b")])[1]).toMatch("one file system (ext4 on /dev/vda)")
  })

  const inContainer = (target) => ({ provider: "docker", target })
  test.each([
    ["two providers' disks", { provider: "local" }, { provider: "ssh" }],
    ["two mounts of one source", { target: { mount_point: "/box-1/m" } }, { target: { mount_point: "/box-2/m" } }],
    ["store files in two containers", inContainer(fuse("fuse.s3fs")), inContainer(fuse("fuse.s3fs"))],
    ["one device name in two containers", inContainer({ mount_point: "/m" }), inContainer({ mount_point: "/m" })],
    ["a path that was not resolved", {}, { target: { resolved: false } }],
  ])("do not include %s", (_, ...parts) => {
    expect(answer(parts)).toHaveLength(1)
  })
})

describe("a client that may acknowledge fsync early", () => {
  test.each([
    [fuse("fuse.rclone"), "rclone"],
    [fuse("fuse.juicefs"), "JuiceFS with --writeback"],
    [fuse("fuse", "blobfuse2"), "BlobFuse2"],
  ])("is named, with the way to test it: %j", (target, client) => {
    expect(answer([{ target }, {}])[1]).toMatch(new RegExp(`^a \\(${client}\\) may .* not tested.*"cut" command`))
  })

  test("is not named once it was tested, nor by the name of a bucket", () => {
    expect(answer([{ target: fuse("fuse.rclone"), durability: verdict("kept", 0) }, {}])).toHaveLength(1)
    expect(answer([{ target: fuse("fuse.s3fs", "rclone") }, {}])).toHaveLength(1)
  })
})
