/** Both clients commit to one database, in each journal mode. */
import { mapValues, range, sumBy } from "es-toolkit"
import type { CheckResult } from "../../../result/trial-schemas/consistency"
import { broken, type Check, holds, inTurn, notRepeated, type Peers, type ReadBack, unsupported } from "./check"
import type { Peer } from "./peer"

/** SQLite's name for each mode. */
const MODES = { wal: "wal", rollback: "delete" }
type Mode = keyof typeof MODES

/** A cached name of the other client's journal fails a commit on NFS, but only if one try closely follows another. */
const FORCED_TRIES = 6
const TURNS = 6
const CONCURRENT_ROWS = 20
const CONCURRENT_LIMIT_MS = 10_000
const BUSY_MS = 5000

const IS_BUSY = /database is locked/
const IS_IO_ERROR = /disk I\/O error|unable to open database file/
const IS_READ_ONLY = /readonly database/

const nameOf = (mode: Mode): string => `sqlite/${mode}.db`
const insert = (id: number): string => `INSERT INTO rows VALUES (${id}, randomblob(1000));`

/** The shell's position in its input is of no use to a reader. */
function messageOf(output: string): string {
  return (output.split("\n")[0] as string).replace(/^.*?near line \d+: /, "").slice(0, 200)
}

/** The modes in which one client alone could not make a database, by the client that tried. */
const refusals = new WeakMap<Peer, Partial<Record<Mode, string>>>()

class SharedDatabase {
  private readonly acknowledged: number[] = []
  private nextId = 0
  /** What went wrong while the clients wrote. */
  private problem: CheckResult | undefined

  constructor(
    private readonly name: string,
    private readonly peers: Peers,
  ) {}

  /** An I/O error may be from a short outage, so it is a finding only if a second try goes wrong too. */
  async write(): Promise<void> {
    await this.writeOnce()
    const { problem } = this
    if (!problem || !IS_IO_ERROR.test(problem.detail)) return
    this.problem = undefined
    await this.writeOnce()
    if (!this.problem) throw notRepeated({ code: "EIO", message: problem.detail })
    this.problem = problem
  }

  private async writeOnce(): Promise<void> {
    const { name, peers } = this
    for (const turn of range(FORCED_TRIES)) if (!this.problem) await this.overlap(inTurn(peers, turn))
    for (const turn of range(TURNS)) if (!this.problem) await this.insertRows(inTurn(peers, turn)[0], 1)
    if (!this.problem) await Promise.all(peers.map((peer) => this.insertRows(peer, CONCURRENT_ROWS)))
    for (const peer of peers) await peer.call("closeDatabase", { name })
  }

  async readBack(reader: Peer): Promise<CheckResult> {
    const { name, acknowledged, problem } = this
    if (problem?.verdict === "unsupported") return problem
    const integrity = await reader.call("sql", { name, statements: "PRAGMA integrity_check;" })
    const ids = (await reader.call("sql", { name, statements: "SELECT id FROM rows;" })).split("\n")
    await reader.call("closeDatabase", { name })
    const lost = acknowledged.filter((id) => !ids.includes(String(id))).length
    const damage = [
      ...(problem ? [problem.detail] : []),
      ...(integrity === "ok" ? [] : [`integrity_check gave: ${messageOf(integrity)}`]),
      ...(lost > 0 ? [`${lost} of ${acknowledged.length} committed rows were lost`] : []),
    ]
    if (damage.length > 0) return broken(damage.join(", and "))
    return holds(acknowledged.length, `all ${acknowledged.length} committed rows were kept`)
  }

  /** One client holds a write transaction open while the other tries to commit. */
  private async overlap([holder, other]: Peers): Promise<void> {
    const { name } = this
    const [held, tried] = [this.nextId++, this.nextId++]
    const begin = `.timeout ${BUSY_MS}\nBEGIN IMMEDIATE; ${insert(held)}`
    if (!this.succeeded(await holder.call("sql", { name, statements: begin }))) return
    const output = await other.call("sql", { name, statements: `.timeout 0\n${insert(tried)}\n.timeout ${BUSY_MS}` })
    if (output === "") {
      this.acknowledged.push(tried)
      this.problem = broken("both clients held the write lock")
    } else if (!IS_BUSY.test(output)) this.succeeded(output)
    if (this.succeeded(await holder.call("sql", { name, statements: "COMMIT;" }))) this.acknowledged.push(held)
  }

  /** Under contention, SQLite may turn a writer away. That row is not acknowledged, and nothing is wrong. */
  private async insertRows(peer: Peer, count: number): Promise<void> {
    const ids = range(count).map(() => this.nextId++)
    const outputs = await peer.call("sqlEach", { name: this.name, each: ids.map(insert), limitMs: CONCURRENT_LIMIT_MS })
    for (const [at, output] of outputs.entries()) {
      if (count > 1 && IS_BUSY.test(output)) continue
      if (this.succeeded(output)) this.acknowledged.push(ids[at] as number)
    }
  }

  private succeeded(output: string): boolean {
    if (output) this.problem ??= (IS_READ_ONLY.test(output) ? unsupported : broken)(`SQLite said: ${messageOf(output)}`)
    return output === ""
  }
}

/** A database that came through intact proves nothing if the locks that protect it do not work. */
export function judgeModes(found: Record<string, CheckResult>, locks: CheckResult | undefined): CheckResult {
  const modes = mapValues(found, (one) =>
    one.verdict === "holds" && locks?.verdict === "broken" ? broken(`${one.detail}, but fcntl locks are broken`) : one,
  )
  const has = (wanted: string): boolean => Object.values(modes).some(({ verdict }) => verdict === wanted)
  const detail = Object.entries(modes)
    .map(([mode, one]) => `${mode} mode: ${one.detail}`)
    .join("; ")
  const tries = sumBy(Object.values(modes), (one) => one.tries ?? 0)
  const whole = has("broken") ? broken(detail) : has("unsupported") ? unsupported(detail) : holds(tries, detail)
  return { ...whole, modes: mapValues(modes, ({ verdict }) => verdict) }
}

/** Returns SQLite's message if it fails. */
async function createDatabase(peer: Peer, name: string, pragma: string): Promise<string | undefined> {
  const statements = `PRAGMA journal_mode=${pragma};\nCREATE TABLE rows (id INTEGER PRIMARY KEY, body BLOB);`
  const output = await peer.call("sql", { name, statements })
  await peer.call("closeDatabase", { name })
  return output === pragma ? undefined : messageOf(output.replace(`${pragma}\n`, ""))
}

export const sqlite: Check = {
  needsTwoWriters: true,
  async prepare(first) {
    const refused: Partial<Record<Mode, string>> = {}
    for (const [mode, pragma] of Object.entries(MODES) as [Mode, string][]) {
      const refusal = await createDatabase(first, nameOf(mode), pragma)
      if (refusal === undefined) continue
      if (IS_IO_ERROR.test(refusal) && (await createDatabase(first, `sqlite/again-${mode}.db`, pragma)) === undefined) {
        throw notRepeated({ code: "EIO", message: `SQLite said: ${refusal}` })
      }
      refused[mode] = refusal
    }
    refusals.set(first, refused)
    return (Object.keys(MODES) as Mode[]).filter((mode) => !(mode in refused)).map(nameOf)
  },
  async run(peers, earlier) {
    const readBacks: [Mode, ReadBack][] = []
    for (const mode of Object.keys(MODES) as Mode[]) {
      const refusal = refusals.get(peers[0])?.[mode]
      const database = new SharedDatabase(nameOf(mode), peers)
      if (refusal === undefined) await database.write()
      const alone = unsupported(`one client alone cannot use it (${refusal})`)
      readBacks.push([mode, async (reader) => (refusal === undefined ? database.readBack(reader) : alone)])
    }
    return async (reader) => {
      const found: Record<string, CheckResult> = {}
      for (const [mode, readBack] of readBacks) found[mode] = await readBack(reader)
      return judgeModes(found, earlier.fcntl)
    }
  },
}
