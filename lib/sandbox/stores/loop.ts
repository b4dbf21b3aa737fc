import { UsageError } from "../../result/failure"
import { localShell } from "../core/launcher"
import { ownName } from "../core/names"
import type { Provider } from "../core/provider"
import { requireProgram } from "../core/require-program"
import { quote, sh, succeed } from "../core/shell"
import type { Store, Use } from "../core/store"

interface FileSystem {
  make: string
  debianPackage: string
  mountOptions: string
  /** A command that changes a copy's id, so that it can be mounted beside its original. */
  changeId?: string
}

const FILE_SYSTEMS: Record<string, FileSystem> = {
  // Lazy initialisation would keep writing in the background during the first measurements.
  ext4: {
    make: "mkfs.ext4 -q -F -b 4096 -E lazy_itable_init=0,lazy_journal_init=0",
    debianPackage: "e2fsprogs",
    mountOptions: "rw",
  },
  xfs: { make: "mkfs.xfs -q -f -s size=4096", debianPackage: "xfsprogs", mountOptions: "nouuid" },
  btrfs: { make: "mkfs.btrfs -q -f", debianPackage: "btrfs-progs", mountOptions: "rw", changeId: "btrfstune -f -m" },
}

const ADMIN_PATH = 'PATH="$PATH:/usr/sbin:/sbin"\n'
const COPY = "cp --reflink=auto --sparse=always"

/** A new file system in an image file under `parent`, on a loop device. */
export function loopStore(type: string, provider: Provider, parent: string): Store {
  const system = Object.hasOwn(FILE_SYSTEMS, type) ? FILE_SYSTEMS[type] : undefined
  if (!system) throw new UsageError(`loop: takes ${Object.keys(FILE_SYSTEMS).join(", ")}; got ${JSON.stringify(type)}`)
  if (provider.disposable || !provider.host?.local) throw new UsageError("a loop: store needs the local provider")
  const folderOf = (id: string): string => `${parent}/${ownName(id)}`
  const imageOf = (id: string, name = "data"): string => `${folderOf(id)}/${name}.img`
  const run = async (what: string, script: string): Promise<undefined> =>
    void succeed(what, await localShell.exec(ADMIN_PATH + script))
  const unmountScript = ({ path }: Use): string => sh`umount ${path}`

  return {
    name: `loop:${type}`,
    recipe: { spec: `loop:${type}`, parent },
    sharing: "exclusive",
    check: async () => {
      if (process.getuid?.() !== 0) throw new UsageError(`loop:${type} needs root: run archil-bench with sudo`)
      const script = `${ADMIN_PATH}for program in losetup mkfs.${type}; do command -v $program || { echo "no $program." >&2; exit 1; }; done`
      await requireProgram(
        ["sh", "-c", script],
        `Install it, as with: apt-get install util-linux ${system.debianPackage}`,
      )
      return "this machine"
    },
    create: (id, bytes) => {
      const size = Math.ceil((bytes * 1.25) / 2 ** 30 + 1) * 2 ** 30
      const image = quote(imageOf(id))
      const script = `${sh`mkdir -p ${folderOf(id)}`} && truncate -s ${size} ${image} && ${system.make} ${image}`
      return run(`make a ${type} image`, script)
    },
    delete: (id) =>
      run(
        "remove the image",
        sh`for image in ${folderOf(id)}/*.img; do
  [ -e "$image" ] || continue
  for device in $(losetup -n -O NAME -j "$image"); do losetup -d "$device"; done
  if [ -n "$(losetup -n -O NAME -j "$image")" ]; then echo "$image is still in use" >&2; exit 1; fi
done
rm -f ${folderOf(id)}/*.img && { [ ! -e ${folderOf(id)} ] || rmdir ${folderOf(id)}; }`,
      ),
    // The image's own pages are dropped and then bypassed, or they would serve a read that looks cold. Detaching a
    // device that is in use only marks it, so that it is freed at the unmount.
    mount: async (sandbox, { id, branch, path }) => {
      const script = sh`image=${imageOf(id, branch)}
sync "$image" && dd if="$image" iflag=nocache count=0 status=none || exit
device=$(losetup --find --show --sector-size 4096 --direct-io=on "$image") || exit
mount -t ${type} -o ${system.mountOptions} "$device" ${path}; code=$?
losetup -d "$device"; exit $code`
      await sandbox.must(`mount the ${type} image`, ADMIN_PATH + script)
    },
    unmount: async (sandbox, use) => void (await sandbox.must("unmount the image", unmountScript(use))),
    fork: {
      how: "by copying the image, with a reflink where the disk beneath has them",
      checkpoint: (sandbox, { id, path }, checkpoint) => {
        const to = quote(imageOf(id, checkpoint))
        return sandbox.time(
          "copy the image",
          `${sh`sync -f ${path}`} && ${COPY} ${quote(imageOf(id))} ${to} && sync ${to}`,
        )
      },
      branch: (id, checkpoint, branch) => {
        const to = quote(imageOf(id, branch))
        const changeId = system.changeId ? ` && ${system.changeId} ${to}` : ""
        return run("copy the checkpoint", `${COPY} ${quote(imageOf(id, checkpoint))} ${to}${changeId} && sync ${to}`)
      },
      discard: (id, checkpoint, branch) =>
        run("remove the fork", sh`rm -f ${imageOf(id, checkpoint)} ${imageOf(id, branch)}`),
    },
    cut: {
      what: "a power cut: the writer is killed, and the mounted image is copied without a sync and takes its place",
      cannotShow: "It shows what the file system had sent to its device, not whether a real drive honours a flush.",
      writerFirst: true,
      run: async (sandbox, use) => {
        const [image, copy] = [imageOf(use.id), imageOf(use.id, "cut")].map(quote)
        // Copying takes time. If the image changes meanwhile, the copy could hold a state that no power cut leaves.
        const script = `for try in 1 2 3 4 5; do
  before=$(stat -c %y ${image}) && ${COPY} ${image} ${copy} || exit
  if [ "$(stat -c %y ${image})" = "$before" ]; then ${unmountScript(use)} && mv ${copy} ${image}; exit; fi
done
echo "The image kept changing while it was copied." >&2; exit 1`
        await sandbox.must("cut the power", script)
      },
    },
  }
}
