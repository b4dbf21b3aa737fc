import { succeeds } from "../../process/retry"
import type { Mount } from "./mount"
import { removeOwnFolder } from "./own-folder"
import type { Sandbox } from "./sandbox"
import { sh } from "./shell"

/** Removes a run's folder from a borrowed store, which `open` mounts in a new sandbox. */
export async function removeBorrowedFolder(
  open: () => Promise<Mount>,
  close: (sandbox: Sandbox) => Promise<unknown>,
): Promise<void> {
  const withMount = async <T>(work: (mount: Mount) => Promise<T>): Promise<T> => {
    const mount = await open()
    return mount.guard(() => work(mount)).finally(() => close(mount.sandbox))
  }
  const committed = await withMount(async (mount) => {
    await removeOwnFolder(mount.base, mount.use.id, {
      run: (script) => mount.sandbox.must(`remove ${mount.dir}`, script),
      removeTrees: (paths) => mount.sandbox.ask("removeTrees", { paths }),
    })
    const commit = mount.commit()
    return !commit || succeeds(mount.sandbox.time("commit", commit, mount.variables))
  })
  if (committed) return
  await withMount(({ sandbox, dir }) =>
    sandbox.must(`remove ${dir} for good, as the commit command fails`, sh`test ! -e ${dir}`),
  )
}
