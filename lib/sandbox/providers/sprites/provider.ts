import { timed } from "../../../process/pauses"
import { Failure } from "../../../result/failure"
import type { Connection } from "../../core/connection"
import { ownName } from "../../core/names"
import type { Provider, SandboxSpec } from "../../core/provider"
import type { Store } from "../../core/store"
import { diskStore } from "../../stores/disk"
import { countingRetries, creationLimit, HOSTED, lazy } from "../vendor"
import { KeepAlive, runFirstCommand, spriteConnection } from "./connection"
import { calls, openSprites, type Sprite, type SpritesClient } from "./sdk"

/** The response starts at once with status 200, even if the checkpoint then fails or the stream breaks. */
async function takeCheckpoint(sprite: Sprite, comment: string): Promise<void> {
  let complete = false
  let problem: string | undefined
  for await (const { type, data, error } of await sprite.createCheckpoint(comment)) {
    if (type === "complete") complete = true
    if (type === "error") problem = error ?? data ?? "an error"
  }
  if (complete && problem === undefined) return
  const message = `The Sprite's checkpoint did not complete: ${problem ?? "the answer ended early"}.`
  throw new Failure({ code: "CHECKPOINT_FAILED", message })
}

function spriteDisk(client: () => Promise<SpritesClient>): Store {
  return {
    ...diskStore,
    provisionedWithSandbox: true,
    beforeRead: {
      how: "after dropping the page cache, which leaves the Sprite's NVMe cache warm",
      run: async (sandbox) =>
        void (await sandbox.must("drop the page cache", "sync && echo 3 > /proc/sys/vm/drop_caches")),
    },
    fork: {
      how: "a checkpoint of the whole Sprite, timed from this machine",
      checkpoint: async ({ name }, _, checkpoint) => {
        const sprite = (await client()).sprite(name)
        // Only the attempt that succeeds is timed.
        const take = (): Promise<[unknown, number]> => timed(() => takeCheckpoint(sprite, checkpoint))
        const [, seconds] = await calls.call("take a checkpoint", take, { once: true })
        return seconds
      },
    },
  }
}

/** A Sprite has no time limit, so after a killed run it stays until teardown deletes it. */
export function spritesProvider(): Provider {
  const keepAlives = new Map<string, KeepAlive>()
  const open = lazy(openSprites)
  const client = async (): Promise<SpritesClient> => (await open()).client

  const find = async (name: string, what = "look for the Sprite"): Promise<Sprite | null> => {
    const sprites = await client()
    return calls.find(what, () => sprites.getSprite(name))
  }

  const start = async ({ name }: SandboxSpec): Promise<Connection> => {
    const sprites = await client()
    const sprite = await calls.call(
      "create a Sprite",
      async (isRetry) => (isRetry && (await find(name))) || sprites.createSprite(name, { labels: ["archil-bench"] }),
    )
    await runFirstCommand(sprite)
    return connection(name, sprite)
  }

  const connection = (name: string, sprite: Sprite): Connection => {
    const keepAlive = keepAlives.get(name) ?? new KeepAlive(sprite)
    keepAlives.set(name, keepAlive)
    return spriteConnection(sprite, keepAlive)
  }

  const release = async (name: string): Promise<void> => {
    await keepAlives.get(name)?.stop()
    keepAlives.delete(name)
  }

  const onDisk = { restart: "kept", recreate: "lost" } as const
  return {
    ...HOSTED,
    name: "sprites",
    options: {},
    disk: spriteDisk(client),
    documented: { tools: onDisk, files: onDisk },
    check: async () => {
      await find("archil-bench", "sign in")
      return (await open()).scope
    },
    beforeCreate: creationLimit(10, 60),
    create: countingRetries(start),
    // A Sprite that has paused keeps its mounts, so it counts as running.
    connect: async (name) => {
      const sprite = await find(name)
      return sprite && connection(name, sprite)
    },
    delete: async (name) => {
      const sprites = await client()
      await release(name)
      await calls.find("delete the Sprite", () => sprites.deleteSprite(ownName(name)))
    },
    close: async () => {
      for (const name of [...keepAlives.keys()]) await release(name)
    },
  }
}
