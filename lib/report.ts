/** `archil-bench/report`: pure functions from saved results to a comparison, and from that to text. */
export { type CompareOptions, compare } from "./report/compare"
export type { Input } from "./report/input/sources"
export type { Comparison } from "./report/model/types"
export { type Format, render } from "./report/render"
