import { BaseSequencer } from "vitest/node"

/** Without times from an earlier run, as in CI, Vitest starts the largest files first. These take long for their size. */
const SLOW =
  /\/e2e\/(package|node-versions|directory\/(npm|mounts)|vendors\/trials|sandbox\/(providers|trials\/(persistence|choose|consistency)))\/|\/clean-up\./

/** Starts the slow files first, so that no worker is left with a long file at the end. */
export default class SlowFirst extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).sort((a, b) => SLOW.test(b.moduleId) - SLOW.test(a.moduleId))
  }
}
