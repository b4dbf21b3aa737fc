/** Puts on a store, once and untimed, the files that later turns work in: a checkout, or the copy of the workspace. */
import type { TrialSettings } from "../../options/settings"
import type { Mode } from "../../result/directory-schema"
import { Failure } from "../../result/failure"
import type { Mount, Volume } from "../core/mount"
import type { Sandbox } from "../core/sandbox"
import { bench } from "./bench"
import type { MountedStore } from "./store-run"
import type { Trial } from "./trial"
import { sendWorkspace } from "./workspace"

export interface Contents {
  /** The number of files in the checkout. */
  checkout?: number
  workspace?: boolean
}

const held = new WeakMap<Volume | Sandbox, Contents>()

/** The name is short, as the path of a socket has at most 107 bytes. */
export function workdirOf({ dir }: Mount): string {
  return `${dir}/w`
}

function lacks(has: Contents = {}, { checkout, workspace }: Contents): Contents {
  return {
    ...(checkout && has.checkout !== checkout && { checkout }),
    ...(workspace && !has.workspace && { workspace }),
  }
}

export function holds(volume: Volume, wanted: Contents): boolean {
  return Object.keys(lacks(held.get(volume), wanted)).length === 0
}

/** Runs a mode that measures nothing, and throws its failure. */
export async function runUntimed(
  trial: Trial,
  { recorder, mount }: MountedStore,
  mode: Mode,
  settings: Partial<TrialSettings>,
): Promise<void> {
  const { error, outcome } = await bench(trial, recorder, mount, mode, { settings: { ...settings, only: [] } })
  if (!error) return
  const isUnsupported = ["UNSUPPORTED", "NO_PROGRAM"].includes(error.code) || error.missing_operations
  const status = isUnsupported ? "unsupported" : error.code.endsWith("_TIMEOUT") ? "timed-out" : "failed"
  throw new Failure(error, outcome === "stalled" ? outcome : status)
}

export async function provide(trial: Trial, store: MountedStore, wanted: Contents): Promise<void> {
  const { mount, volume } = store
  // A sandbox's own disk goes with its sandbox.
  const place = volume.store.sharing === "private" ? mount.sandbox : volume
  const has = held.get(place) ?? {}
  held.set(place, has)
  const { checkout, workspace } = lacks(has, wanted)
  if (checkout) {
    const growsCheckout = has.checkout !== undefined && has.checkout < checkout
    has.checkout = undefined
    await runUntimed(trial, store, "checkout", { files: checkout, growsCheckout })
    has.checkout = checkout
  }
  if (workspace) {
    const began = performance.now()
    const project = await sendWorkspace(trial, mount.sandbox)
    await runUntimed(trial, store, "workspace", { project, workdir: workdirOf(mount) })
    trial.manager.note("workspace_copy", (performance.now() - began) / 1000)
    has.workspace = true
  }
}
