interface Library {
  errorFunction(x: number): number
  probit(share: number): number
}

// The package has a CommonJS build, but types that describe only its ES module.
const { errorFunction, probit } = require("simple-statistics") as Library

/** The chance that a standard normal value is further than this from 0. */
export function twoTails(z: number): number {
  return 1 - errorFunction(z / Math.SQRT2)
}

export function quantile(share: number): number {
  return probit(share)
}
