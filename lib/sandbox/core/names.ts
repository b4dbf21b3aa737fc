import { Failure } from "../../result/failure"

export type ResourceKind = "box" | "store" | "template"

export function resourceName(runId: string, kind: ResourceKind, number: number): string {
  return `archil-bench-${runId}-${kind}-${number}`
}

export const RESOURCE_NAME = /^archil-bench-[0-9a-f]{16}-(box|store|template)-\d+$/

/** Throws unless archil-bench made this name. Call it before the name goes into a path that is deleted. */
export function ownName(name: string): string {
  if (RESOURCE_NAME.test(name)) return name
  throw new Failure({ code: "NOT_OURS", message: `${JSON.stringify(name)} is not a name that archil-bench gives.` })
}
