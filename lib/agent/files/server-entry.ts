import { readFrames, writeFrame } from "./frames"
import { type Request, serveRequest } from "./requests"

async function serve(): Promise<void> {
  process.stdout.on("error", () => process.exit(1))
  for await (const frame of readFrames<Request>(process.stdin)) writeFrame(process.stdout, await serveRequest(frame))
}

void serve()
