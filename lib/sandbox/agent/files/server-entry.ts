import { watchForPauses } from "../../../process/pauses"
import { readFrames, writeFrame } from "./frames"
import { type Request, reuseReadBuffer, serveRequest } from "./requests"

async function serve(): Promise<void> {
  process.stdout.on("error", () => process.exit(1))
  reuseReadBuffer()
  const watch = watchForPauses()
  let reported: number | null = null
  for await (const frame of readFrames<Request>(process.stdin)) {
    const { head, payload } = await serveRequest(frame)
    const resumedAt = watch.resumedAt()
    writeFrame(process.stdout, { head: { ...head, paused: resumedAt !== reported }, payload })
    reported = resumedAt
  }
}

void serve()
