export interface Metric {
  label: string
  unit: "ms" | "s" | "MB/s"
  better: "lower" | "higher"
}

export const METRICS = {
  create: { label: "create + fsync", unit: "ms", better: "lower" },
  write: { label: "write + fsync", unit: "MB/s", better: "higher" },
  npm_ci: { label: "npm ci", unit: "s", better: "lower" },
  rm_rf: { label: "rm -rf", unit: "s", better: "lower" },
  read: { label: "read", unit: "MB/s", better: "higher" },
  visibility: { label: "visibility", unit: "ms", better: "lower" },
  provision: { label: "provision", unit: "s", better: "lower" },
  fork: { label: "fork", unit: "s", better: "lower" },
  upload: { label: "upload", unit: "MB/s", better: "higher" },
  download: { label: "download", unit: "MB/s", better: "higher" },
} as const satisfies Record<string, Metric>

export type MetricId = keyof typeof METRICS

export const METRIC_IDS = Object.keys(METRICS) as MetricId[]

/** The version of the result format. */
export const SCHEMA = 1

/** Changes when what is timed changes. */
export const METHOD = 1

export const STANDARD_SIZE: number = 2 ** 30
