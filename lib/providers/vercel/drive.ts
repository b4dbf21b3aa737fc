import { Failure } from "../../result/failure"
import { ownName } from "../../sandbox/names"
import type { Store } from "../../sandbox/store"
import { waitFor } from "../../sandbox/wait-for"
import { type Api, orAbsent } from "./api"
import type { Drive } from "./sdk"

export function driveStore(open: () => Promise<Api>, region: string): Store {
  /** Kept so that a timed fork is one request. */
  const made = new Map<string, Drive>()
  const find = async (name: string): Promise<Drive | null> =>
    orAbsent((await open()).call("find the Drive", ({ Drive }, access) => Drive.get({ ...access, name })))

  /** A Drive takes one writer, and is let go some time after that has stopped. */
  const released = async (name: string): Promise<Drive | null> => {
    const ask = async (): Promise<[Drive | null] | false> => {
      const drive = await find(name)
      return !drive?.currentSandboxName && [drive]
    }
    return (await waitFor(ask, { seconds: 90, everyMs: 500, otherwise: `a sandbox still holds the Drive ${name}.` }))[0]
  }

  return {
    name: "volume",
    recipe: { spec: "volume" },
    sharing: "watchable",
    create: async (name) => {
      const api = await open()
      const tally = { retries: 0 }
      const drive = await api.call(
        "create a Drive",
        (sdk, access) => sdk.Drive.getOrCreate({ ...access, name, region }),
        tally,
      )
      made.set(name, drive)
      return { ...tally }
    },
    delete: async (name) => {
      const drive = await released(ownName(name))
      if (drive) await orAbsent((await open()).call("delete the Drive", () => drive.delete()))
      made.delete(name)
    },
    attach: async ({ id, role, path }) => {
      if (role !== "watcher") await released(id)
      return { kind: "volume", source: id, path, readOnly: role === "watcher" }
    },
    fork: {
      how: "by the Drive's own fork, mounted in a new sandbox",
      separate: true,
      branch: async (id, _, name) => {
        const drive = made.get(id) ?? (await find(id))
        if (!drive) throw new Failure({ code: "NO_STORE", message: `The Drive ${id} is gone.` })
        await (await open()).call("fork the Drive", () => drive.fork({ name }))
        return undefined
      },
    },
  }
}
