import { UsageError } from "../../result/failure"
import { isUnfinished } from "../../result/findings/finding"
import type { SandboxResult, StoreResult } from "../../result/sandbox-schema"
import { callEntry, directoryEntry, type Entry, persistenceEntry, storeEntry } from "../model/entry"
import { fileLabels, type Source } from "../model/grouping"
import { referenceEntry } from "../model/reference-entry"
import { checkTableSize } from "../model/table-size"
import type { Comparison, Explained, Table } from "../model/types"
import { readResults, type Saved } from "./results"

export interface Input {
  /** Used in messages, and as the column's name if there is no label. */
  name: string
  /** Inputs with the same label are treated as one file. */
  label?: string
  /** A file's bytes or text, a result, or an array of results. */
  content: string | Uint8Array | object
}

interface Gathered {
  sources: Source[]
  persistence: Table["persistence"]
  notes: string[]
  /** The inputs whose results measure nothing. */
  unmeasured: string[]
  decision?: Comparison["decision"]
  explanations: Explained[]
}

/** A result of `choose` is shown from its leader to the stores that were ruled out. */
function inOrderOfRank({ stores, decision }: SandboxResult): StoreResult[] {
  const ranked = [decision?.leader, ...(decision?.rivals ?? []).map(({ name }) => name)]
  const rankOf = ({ name }: StoreResult): number => (ranked.includes(name) ? ranked.indexOf(name) : ranked.length)
  return [...stores].sort((a, b) => rankOf(a) - rankOf(b))
}

function isExplained(result: Saved): result is SandboxResult & { command: "explain" } {
  return "command" in result && result.command === "explain"
}

function explainedOf(
  { stores: [store], explanation, error, settings, environment }: SandboxResult,
  label: string,
): Explained {
  return {
    label,
    store: store?.name ?? "the store",
    explanation,
    error: error?.message,
    isInterrupted: error?.code === "INTERRUPTED",
    isInPlace: "program" in settings,
    isCold: settings.cold === true,
    isGvisor: (store?.environment ?? environment).gvisor,
    warnings: store?.warnings ?? [],
  }
}

function entriesOf(result: Saved): Entry[] {
  if (isExplained(result)) return []
  if ("command" in result) {
    checkTableSize(result.stores.length, "columns")
    return inOrderOfRank(result).map((store) => storeEntry(result, store))
  }
  if ("context" in result) return [callEntry(result)]
  return ["schema" in result ? directoryEntry(result) : referenceEntry(result)]
}

function hasFindings({ readings, capabilities, durability, consistency, load, findings = [] }: Entry): boolean {
  return (
    readings.size > 0 || Boolean(capabilities ?? durability ?? consistency ?? load) || !findings.every(isUnfinished)
  )
}

/** The gate also needs the trials that failed before their first finding, and those of `persistence`. */
function entriesForGate(result: Saved): Entry[] {
  const isPersistence = "command" in result && (result.persistence || result.command === "persistence")
  const entries = [...entriesOf(result), ...(isPersistence ? [persistenceEntry(result)] : [])]
  return entries.filter((entry) => hasFindings(entry) || entry.findings?.length)
}

function hasRows({ measurements }: StoreResult): boolean {
  return Object.keys(measurements).length > 0
}

function resultsOf({ name, content }: Input): Saved[] {
  try {
    return readResults(content)
  } catch (error) {
    throw error instanceof UsageError ? new UsageError(`${name}: ${error.message}`) : error
  }
}

/** Returns each input's results, without those that its column already has. A copy is not another sample. */
function withoutCopies(inputs: Input[], notes: Set<string>): Saved[][] {
  const all = inputs.map((input, index) => ({
    name: input.name,
    scope: input.label === undefined ? String(index) : `=${input.label}`,
    results: resultsOf(input),
  }))
  const isRunning = (result: Saved): boolean => "outcome" in result && result.outcome === "running"
  const final = new Map<string, Saved>()
  for (const { scope, results } of all) {
    for (const result of results) {
      const key = "run_id" in result ? `${result.run_id} ${scope}` : null
      if (key && (!final.has(key) || isRunning(final.get(key) as Saved))) final.set(key, result)
    }
  }
  const seen = new Set<string>()
  return all.map(({ name, scope, results }) =>
    results.filter((result) => {
      if (!("run_id" in result || "context" in result)) return true
      if ("run_id" in result && isRunning(result) && final.get(`${result.run_id} ${scope}`) !== result) return false
      const key = scope + JSON.stringify(result)
      if (seen.has(key)) notes.add(`${name} repeats a result, which counts once.`)
      return !seen.has(key) && seen.add(key)
    }),
  )
}

function outcomeNotes(name: string, result: Saved): string[] {
  if (!("outcome" in result) || result.outcome === "completed") return []
  if (result.outcome === "running") return [`${name} was saved before its run ended, so rows may be missing.`]
  const subject = "decision" in result ? "The run of choose" : `${name} has a run that`
  return [`${subject} ended as ${result.outcome}${result.error ? ` (${result.error.code})` : ""}.`]
}

/** With `needsFigures`, a result of `explain` counts as one that measures nothing. */
export function gather(inputs: Input[], isGate: boolean, needsFigures: boolean): Gathered {
  const notes = new Set<string>()
  const titles = fileLabels(inputs.map(({ name }) => name))
  const gathered: Gathered = { sources: [], persistence: [], notes: [], unmeasured: [], explanations: [] }
  const all = withoutCopies(inputs, notes)
  for (const [index, results] of all.entries()) {
    const { name, label } = inputs[index] as Input
    const entries = isGate ? results.flatMap(entriesForGate) : results.flatMap(entriesOf).filter(hasFindings)
    const matrices = results.flatMap((result) =>
      "command" in result && result.persistence
        ? [{ ...result.persistence, label: `${label ?? titles[index]} (${result.provider})` }]
        : [],
    )
    const explained = results.flatMap((result) =>
      isExplained(result) ? explainedOf(result, label ?? (titles[index] as string)) : [],
    )
    for (const one of explained) gathered.explanations.push(one)
    for (const note of results.flatMap((result) => outcomeNotes(name, result))) notes.add(note)
    const shown = entries.length + matrices.length + (needsFigures ? 0 : explained.length)
    if (results.length > 0 && shown === 0) gathered.unmeasured.push(name)
    gathered.sources.push({ name, label, entries })
    for (const matrix of matrices) gathered.persistence.push(matrix)
  }
  const [first, ...others] = all.flat().filter((result) => !("command" in result) || result.stores.some(hasRows))
  const decision =
    first && first === all[0]?.[0] && others.length === 0 && "decision" in first ? first.decision : undefined
  if (!decision && all.flat().some((result) => "decision" in result)) {
    notes.add("A verdict of choose is shown only if its result comes first, and no other has timed rows.")
  }
  return { ...gathered, notes: [...notes], decision }
}
