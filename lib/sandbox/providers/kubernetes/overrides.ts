/** `--pod-overrides`: the user's JSON, which is merged into every Pod's manifest. */
import { resolve } from "node:path"
import { isPlainObject, omitBy } from "es-toolkit"
import { UsageError } from "../../../result/failure"
import { redact } from "../../../result/redact"
import { parseDescription, readDescription } from "../../core/description-file"
import { CONTAINER } from "./manifests"

export type Json = Record<string, unknown>

const TOP_KEYS = ["apiVersion", "kind", "metadata", "spec"]

/** archil-bench finds, uses and deletes its Pods by these. */
const FIXED = {
  metadata: ["name", "generateName", "namespace", "finalizers"],
  spec: ["restartPolicy"],
  container: ["command", "args"],
}

function containersOf({ spec }: Json): Json[] {
  const { containers } = Object(spec) as Json
  return Array.isArray(containers) ? containers.filter(isPlainObject) : []
}

interface Volume {
  name?: string
  persistentVolumeClaim?: { claimName?: string; readOnly?: boolean }
  csi?: { readOnly?: boolean }
}

export function volumesOf(overrides: Json | undefined): Volume[] {
  const { volumes } = Object(overrides?.spec) as Json
  return Array.isArray(volumes) ? volumes.filter(isPlainObject) : []
}

function requireReadOnly({ name, persistentVolumeClaim, csi }: Volume, path: string): void {
  const source = persistentVolumeClaim ?? csi
  if (!source || source.readOnly === true) return
  throw new UsageError(
    `${path} adds the volume ${name}, and the kubelet could give all its files to the Pod's fsGroup. Add "readOnly": true to its source, or measure it as claim:NAME`,
  )
}

function check(value: unknown, path: string): Json {
  const example = '{"spec": {"serviceAccountName": "bench"}}'
  const parts = isPlainObject(value) ? [value.metadata, value.spec].filter((part) => part !== undefined) : [value]
  if (!isPlainObject(value) || !parts.every(isPlainObject) || (value.kind ?? "Pod") !== "Pod") {
    throw new UsageError(`${path} must hold a part of a Pod's manifest, as in ${example}`)
  }
  const unknownKey = Object.keys(value).find((key) => !TOP_KEYS.includes(key))
  if (unknownKey)
    throw new UsageError(`${path} has "${unknownKey}" outside "metadata" and "spec". Write it as in ${example}`)
  // A container without a name is the sandbox.
  for (const container of containersOf(value)) container.name ??= CONTAINER
  const given: Json = { ...value, container: containersOf(value).find(({ name }) => name === CONTAINER) }
  for (const [part, keys] of Object.entries(FIXED)) {
    const fixed = keys.find((key) => Object.hasOwn(Object(given[part]), key))
    if (fixed) throw new UsageError(`${path} sets the ${part}'s "${fixed}", which archil-bench must choose itself`)
  }
  for (const volume of volumesOf(value)) requireReadOnly(volume, path)
  return value
}

export function readOverrides(given: string): { path: string; content: Json } {
  return { path: resolve(given), content: check(parseDescription(readDescription("overrides", given), given), given) }
}

function nameOf(item: unknown): unknown {
  return isPlainObject(item) ? (item.mountPath ?? item.name) : undefined
}

function mergeLists(own: unknown[], given: unknown[]): unknown[] {
  const twinOf = (item: unknown, list: unknown[]): unknown =>
    nameOf(item) === undefined ? undefined : list.find((other) => nameOf(other) === nameOf(item))
  const merged = own.map((item) => withOverrides(item, twinOf(item, given)))
  return [...merged, ...given.filter((item) => twinOf(item, own) === undefined)]
}

/** Objects are merged, and null removes a key. A list gains the items, and those of one name are merged. */
export function withOverrides<T>(own: T, given: unknown): T {
  if (given === undefined) return own
  if (Array.isArray(own) && Array.isArray(given)) return mergeLists(own, given) as T
  if (!isPlainObject(given)) return given as T
  const base: Json = isPlainObject(own) ? own : {}
  const merged = Object.entries(given).map(([key, value]) => [key, withOverrides(base[key], value)])
  return omitBy({ ...base, ...Object.fromEntries(merged) }, (value) => value === null) as T
}

/** The values that may be secrets: those of all variables, and any whose key or the argument before it says so. */
export function secretValues(overrides: Json): string[] {
  const values: string[] = []
  const hides = (before: string, value: unknown): boolean =>
    typeof value === "string" && !redact(`${before}${value}`).endsWith(value)
  JSON.stringify(overrides, (key, value: unknown) => {
    if (hides(`${key.replace(/\W/g, "_")}=`, value)) values.push(value as string)
    if (!Array.isArray(value)) return value
    values.push(...value.filter((item, at) => hides(`${value.slice(0, at).join(" ")} `, item)))
    if (key === "env") values.push(...value.flatMap((one) => Object(one).value ?? []).map(String))
    return value
  })
  return values
}
