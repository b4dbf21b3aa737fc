import type { Persistence, Worksheet } from "../result/trial-schemas/persistence"
import { formatBytes, formatNumber } from "../result/units"
import { paragraph } from "./grid"

function limits({ cpus, memory_bytes }: Worksheet["limits_asked"], absent: string): string {
  const parts = [
    cpus === null ? "" : `${Number(cpus.toFixed(2))} ${cpus === 1 ? "CPU" : "CPUs"}`,
    memory_bytes === null ? "" : formatBytes(memory_bytes),
  ]
  return parts.filter(Boolean).join(" and ") || absent
}

function amount(bytes: number | null): string {
  return bytes === null ? "not known" : formatBytes(bytes)
}

function facts(sheet: Worksheet): string[] {
  const versions = Object.entries(sheet.versions).flatMap(([name, version]) => (version ? [`${name} ${version}`] : []))
  const [first, last] = [sheet.timestamps[0], sheet.timestamps.at(-1)]
  return [
    `limits: asked for ${limits(sheet.limits_asked, "none")}; seen inside ${limits(sheet.limits_seen, "not measured")}`,
    ...(versions.length > 0 ? [`versions: ${versions.join(", ")}`] : []),
    ...(first && last ? [`observed from ${first.at} to ${last.at}`] : []),
    ...sheet.disk_inside.map(
      ({ what, fs_type, used_bytes, total_bytes }) =>
        `disk from inside, ${what}: ${amount(used_bytes)} used of ${amount(total_bytes)} (${fs_type ?? "unknown type"})`,
    ),
    ...sheet.disk_on_host.map(({ what, used_bytes }) => `disk on the host, ${what}: ${amount(used_bytes)}`),
    ...Object.entries(sheet.timings).map(
      ([label, { seconds, how }]) =>
        `${label.replace("_", " ")}: ${seconds === null ? `not measured. ${how}` : `${formatNumber(seconds)} s`}`,
    ),
  ]
}

export function worksheetLines({ worksheet }: Persistence): string[] {
  return worksheet ? ["Worksheet", ...facts(worksheet).flatMap((fact) => paragraph(fact, "  "))] : []
}
