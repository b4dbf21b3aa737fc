import { truncate, writeFile } from "node:fs/promises"
import { join } from "node:path"
import { run } from "../process.mjs"
import { createFixture } from "./fixture.mjs"

/** The image is sparse, and lies in `folder` if that is given. mkfs.xfs refuses a `size` under 300 MiB. */
export function mountLoop(type, { size = 2 ** 30, folder } = {}) {
  return createFixture("loop", async (fixture) => {
    if (!["ext4", "xfs", "btrfs"].includes(type)) throw new Error(`mountLoop takes ext4, xfs or btrfs, not ${type}`)
    const image = join(folder ?? (await fixture.folder("image")), `${type}.img`)
    await writeFile(image, "")
    await truncate(image, size)
    await run([`mkfs.${type}`, "-q", image])
    // A device made by `-o loop` detaches itself at unmount.
    return { dir: await fixture.mount(["-t", type, "-o", "loop", image]), image }
  })
}
