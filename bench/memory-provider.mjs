// A provider whose sandboxes are objects: each answers as a real one did, at once. It exercises the controller alone.
import { createHash } from "node:crypto"
import { PassThrough, Writable } from "node:stream"

/** `recorded` is a real directory result with create, write and read. */
export function memoryProvider(recorded) {
  let digest
  const connection = (name) => {
    let release
    const operations = {
      clock: () => Date.now(),
      awaitMount: () => ({ record: { path: recorded.target.real_path, type: recorded.target.fs_type }, late: false }),
      verifyMount: () => null,
      openBarrier: () => release(),
      bench: async (emit) => {
        for (const waitingFor of ["start", "finish"]) {
          await new Promise((resolve) => {
            release = resolve
            emit({ progress: { phase: waitingFor, waitingFor } })
          })
        }
        return { ...recorded, timed_until_ms: Date.now() }
      },
    }
    const open = () => {
      const output = new PassThrough()
      const answer = (line) => output.write(`@archil-bench ${JSON.stringify(line)}\n`)
      const write = async (request, _, done) => {
        done()
        const { id, operation } = JSON.parse(request)
        const value = await operations[operation]?.((event) => answer({ type: "event", id, event }))
        if (operation) answer({ type: "done", id, value: value ?? null })
      }
      const input = new Writable({ write })
      return { input, output, said: () => "", close: () => input.destroy() }
    }
    const exec = async () => ({ code: 0, stdout: `node=${process.version}\n${digest}\n`, stderr: "" })
    const put = async (_, data) => {
      digest ??= createHash("sha256").update(data).digest("hex")
    }
    return { home: `/${name}`, exec, put, open }
  }
  const nothing = async () => undefined
  const attach = async ({ id, path }) => ({ kind: "volume", source: id, path, readOnly: false })
  return {
    ...{ name: "memory", options: {}, disposable: true, oneMachine: false, billed: false },
    volume: { name: "volume", recipe: { spec: "volume" }, sharing: "shared", create: nothing, delete: nothing, attach },
    check: async () => "memory",
    create: async ({ name }) => connection(name),
    delete: nothing,
  }
}
