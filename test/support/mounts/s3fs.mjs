import { readdir } from "node:fs/promises"
import { createFixture } from "./fixture.mjs"
import { startSeaweed } from "./seaweed.mjs"

/** Starts a server of its own, unless given one from startSeaweed() to share between mounts. */
export function mountS3fs({ server } = {}) {
  return createFixture("s3fs", async (fixture) => {
    if (!server) {
      server = await startSeaweed()
      fixture.defer(server.stop)
    }
    const scratch = await fixture.folder("scratch")
    const options = `url=${server.endpoint},passwd_file=${server.passwdFile},use_path_request_style,tmpdir=${scratch}`
    // The bare environment keeps the user's proxy and AWS keys away from it.
    const { dir, kill } = await fixture.mountFuse((point) => ["s3fs", server.bucket, point, "-f", "-o", options], {
      env: { PATH: process.env.PATH, HOME: scratch },
    })
    // s3fs mounts before it has checked the bucket.
    await readdir(dir)
    return { dir, server, kill }
  })
}
