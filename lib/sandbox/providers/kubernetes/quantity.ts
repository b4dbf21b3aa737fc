/** Kubernetes' notation for amounts, such as 4Gi and 500m. */

/** In the largest unit that is exact, as people write it. */
export function formatQuantity(bytes: number): string {
  const power = [4, 3, 2, 1].find((one) => bytes % 1024 ** one === 0)
  return power ? `${bytes / 1024 ** power}${"KMGT"[power - 1]}i` : String(bytes)
}

/** The API server has validated the text. A missing amount is 0. */
export function parseQuantity(text = "0"): number {
  const [, number, prefix = "", binary] = /^(.*?)(?:([mkKMGTPE])(i)?)?$/.exec(text) as RegExpExecArray
  if (prefix === "m") return Number(number) / 1000
  return Number(number) * (binary ? 1024 : 1000) ** (prefix ? "KMGTPE".indexOf(prefix.toUpperCase()) + 1 : 0)
}
