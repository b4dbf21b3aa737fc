import { awaitsUnmount, unmountAdvice } from "../result/leftovers"
import type { SandboxResult } from "../result/sandbox-schema"
import { median } from "../result/statistics"
import type { Worksheet } from "../result/trial-schemas/persistence"
import { formatBytes, formatNumber } from "../result/units"
import { attachNotes } from "./attach"
import { adviceLines, viewsOf } from "./checks/table"
import { accessModeNotes, variantNotes } from "./conditions"
import { type Block, notes, section, sentences } from "./document"
import { storeEntry } from "./model/entry"
import { tabulate } from "./model/tabulate"
import type { Cell, Table } from "./model/types"
import { gridOf, startNotes } from "./overview"
import { groupPairs } from "./text"
import { warningLines } from "./wording"

/** Names the cells that match, as in "write, read on a; read on b". */
function locate({ columns, rows }: Table, matches: (cell: Cell) => boolean): string {
  const places = columns.flatMap(({ label }, at) => {
    const labels = rows.filter(({ cells }) => matches(cells[at] as Cell)).map((row) => row.label)
    return labels.length > 0 ? `${labels.join(", ")} on ${label}` : []
  })
  return places.join("; ")
}

/** Returns each error message of the matching cells once, with the cells that have it. */
function errorsOf(table: Table, matches: (cell: Cell) => boolean): [message: string, where: string][] {
  const cells = table.rows.flatMap((row) => row.cells).filter(matches)
  const groups = groupPairs(cells.flatMap((cell) => (cell.error ? [[cell.error.message, cell] as const] : [])))
  return groups.map(([message, group]) => [message, locate(table, (cell) => group.includes(cell))])
}

/** The warning has one example, and the table shows no spread, so this line names every unstable figure. */
function unstableLines(table: Table): string[] {
  const where = locate(table, ({ caveats }) => caveats.some(({ code }) => code === "unstable"))
  return where ? [`unstable: ${where}`] : []
}

function cpuLines({ stores }: SandboxResult): string[] {
  const times = stores.flatMap(({ name, measurements: { exec } }) =>
    exec?.status === "ok" && exec.cpu_s ? `${formatNumber(median(exec.cpu_s))} s on ${name}` : [],
  )
  return times.length > 0 ? [`CPU time of your command: ${times.join(", ")}`] : []
}

function limitsText({ cpus, memory_bytes }: Worksheet["limits_asked"], absent: string): string {
  const parts = [
    cpus === null ? "" : `${Number(cpus.toFixed(2))} ${cpus === 1 ? "CPU" : "CPUs"}`,
    memory_bytes === null ? "" : formatBytes(memory_bytes),
  ]
  return parts.filter(Boolean).join(" and ") || absent
}

function bytesText(bytes: number | null): string {
  return bytes === null ? "not known" : formatBytes(bytes)
}

function worksheetFacts(sheet: Worksheet): string[] {
  const versions = Object.entries(sheet.versions).flatMap(([name, version]) => (version ? [`${name} ${version}`] : []))
  const [first, last] = [sheet.timestamps[0], sheet.timestamps.at(-1)]
  return [
    `limits: asked for ${limitsText(sheet.limits_asked, "none")}; seen inside ${limitsText(sheet.limits_seen, "not measured")}`,
    ...(versions.length > 0 ? [`versions: ${versions.join(", ")}`] : []),
    ...(first && last ? [`observed from ${first.at} to ${last.at}`] : []),
    ...sheet.disk_inside.map(
      ({ what, fs_type, used_bytes, total_bytes }) =>
        `disk from inside, ${what}: ${bytesText(used_bytes)} used of ${bytesText(total_bytes)} (${fs_type ?? "unknown type"})`,
    ),
    ...sheet.disk_on_host.map(({ what, used_bytes }) => `disk on the host, ${what}: ${bytesText(used_bytes)}`),
    ...Object.entries(sheet.timings).map(
      ([label, { seconds, how }]) =>
        `${label.replace("_", " ")}: ${seconds === null ? `not measured. ${how}` : `${formatNumber(seconds)} s`}`,
    ),
  ]
}

function setupAndCleanupLines({ timings, removed, settings, left_behind }: SandboxResult): string[] {
  // The no-break spaces keep each figure on the line of its label.
  const times = Object.entries(timings)
    .filter(([, samples]) => samples.length > 0)
    .map(([label, samples]) => `${label}\u00a0${formatNumber(median(samples))}\u00a0s`)
  const verb = settings.dry_run ? "would remove" : "removed"
  return [
    ...(times.length > 0 ? [`not in the rows: ${times.join(", ")}`] : []),
    ...(removed?.length === 0 && left_behind.length === 0 ? ["nothing to remove"] : []),
    ...(removed ?? []).map(({ kind, name }) => `${verb} the ${kind} ${name}`),
  ]
}

export function leftBehindLines({ left_behind, error }: SandboxResult): string[] {
  const failed = left_behind.filter((one) => !awaitsUnmount(one))
  const advice = unmountAdvice(left_behind)
  return [
    ...failed.map(({ kind, name, error }) => `left behind: the ${kind} ${name}: ${error.message}`),
    ...(advice && !error?.message.includes(advice) ? [`left behind: ${advice}`] : []),
  ]
}

function errorLines(result: SandboxResult, table: Table): string[] {
  const faults = errorsOf(table, ({ status }) => status !== "unsupported" && status !== "interrupted")
  const { error } = result
  return [
    ...faults.map(([message, where]) => `error: ${message} (${where})`),
    ...leftBehindLines(result),
    ...(error && !faults.some(([message]) => message === error.message) ? [`error: ${error.message}`] : []),
  ]
}

export function summariseSandboxes(result: SandboxResult): Block[] {
  const { command, provider, stores, persistence, warnings } = result
  const table: Table = {
    ...tabulate(stores.map((store) => ({ label: store.name, group: 0, entries: [storeEntry(result, store)] }))),
    persistence: persistence ? [{ ...persistence, label: String(provider) }] : [],
  }
  const unsupported = errorsOf(table, ({ status }) => status === "unsupported")
  const remarks = [
    ...unsupported.map(([message, where]) => `unsupported: ${where}: ${message}`),
    ...[startNotes, variantNotes, accessModeNotes, attachNotes].flatMap((notesOf) => notesOf(table)),
    ...cpuLines(result),
    ...unstableLines(table),
    ...setupAndCleanupLines(result),
  ]
  return [
    ...sentences([provider ? `${command} on ${provider}` : command], "heading"),
    ...(table.rows.length > 0 ? [gridOf(table)] : []),
    notes(remarks),
    section("Worksheet", notes(persistence?.worksheet ? worksheetFacts(persistence.worksheet) : [])),
    ...viewsOf(table).flatMap(([, view]) => view.sections(table)),
    ...sentences(table.columns.flatMap((column) => adviceLines(column))),
    ...sentences(warningLines([...table.columns, { label: "", warnings }]), "warning"),
    ...sentences(errorLines(result, table), "error"),
  ]
}
