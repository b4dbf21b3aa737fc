/** Where the results were measured: the environment table, and notes on the differences. */

import { type TableBlock, table } from "./document"
import type { Column, Place, Table } from "./model/types"
import { groupPairs, shortList } from "./text"

function machineOf({ environment }: Place): string | undefined {
  if (!environment) return undefined
  const { cpu, usable_cpus, usable_memory_bytes, platform, arch, gvisor } = environment
  // Rounded, because the memory size of one machine differs by a few pages between boots.
  const memory = `${Number((usable_memory_bytes / 2 ** 30).toPrecision(2))} GiB`
  return `${usable_cpus} × ${cpu ?? "unknown CPU"}, ${memory}, ${platform} ${arch}${gvisor ? ", gVisor" : ""}`
}

function major(name: string, version: string | null | undefined): string | undefined {
  return version ? `${name} ${/\d+/.exec(version)?.[0] ?? version}` : undefined
}

function versionOf(program: string, { programs }: Place): string | undefined {
  return programs?.find((one) => one.startsWith(`${program} `))
}

const ASPECTS: [describe: (place: Place) => string | undefined, sentence: string][] = [
  [machineOf, "The machines differ, so a difference may not be due to the store"],
  [({ provider }) => provider ?? undefined, "The providers differ, so a difference may not be due to the store"],
  [({ node }) => major("Node", node), "The major versions of Node differ, which affects npm ci and rm -rf"],
  [({ environment }) => major("npm", environment?.npm), "The major versions of npm differ, which affects npm ci"],
  [(place) => versionOf("git", place), "The versions of git differ, which affects the git rows"],
  [(place) => versionOf("sqlite3", place), "The versions of SQLite differ, which affects its commits"],
]

/** Returns a note for each difference between the results other than the store. */
export function environmentNotes(columns: Column[]): string[] {
  const notes = ASPECTS.flatMap(([describe, sentence]) => {
    const values = columns.flatMap(({ label, places }) =>
      places.flatMap((place) => describe(place) ?? []).map((value) => [value, label] as const),
    )
    const parts = groupPairs(values).map(([value, labels]) => `${value} (${shortList(labels)})`)
    return parts.length > 1 ? [`${sentence}: ${shortList(parts, "; ")}.`] : []
  })
  const unknown = columns.filter(({ places }) =>
    places.some(({ environment, provider, mount }) => !environment && !provider && !mount),
  )
  if (unknown.length > 0 && columns.length > 1) {
    const labels = shortList(unknown.map(({ label }) => label))
    notes.push(`The reference script records neither the machine nor a commit command (${labels}).`)
  }
  return notes
}

/** The location, the machine, and then the software. A fact that the result does not record is undefined. */
function placeFacts(subject: string, place: Place): (string | undefined)[] {
  const { node, engine, environment } = place
  const target = place.target ?? place.mount
  return [
    target?.fs_type && `${subject} (${target.fs_type})`,
    machineOf(place),
    node && `Node ${node}`,
    environment?.npm && `npm ${environment.npm}`,
    place.programs?.join(", "),
    environment && `kernel ${environment.kernel}`,
    engine && `${engine} engine`,
  ].map((fact) => fact || undefined)
}

function environmentRows({ label, subject, places }: Column): string[][] {
  const all = places.map((place) => placeFacts(subject, place))
  const known = [...new Map(all.map((facts) => [JSON.stringify(facts), facts])).values()]
  // A durability trial records fewer facts than a run in the same place, and so adds no row.
  const addsNothing = (facts: (string | undefined)[]): boolean =>
    known.some((other) => other !== facts && facts.every((fact, at) => !fact || fact === other[at]))
  return known
    .filter((facts) => !addsNothing(facts))
    .map(([where = subject, machine = "not recorded", ...software]) => [
      label,
      where,
      machine,
      software.filter(Boolean).join(", "),
    ])
}

export function environmentTable({ columns }: Table): TableBlock {
  return table(["store", "where", "machine", "software"], columns.flatMap(environmentRows))
}
