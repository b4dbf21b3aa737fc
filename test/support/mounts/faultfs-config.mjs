import { constants } from "node:os"

// The others have to hand something back, such as a handle, an inode or data.
const IGNORABLE = `access chmod chown copy_file_range fallocate flock flush fsync fsyncdir lock removexattr rename
  rmdir setxattr truncate unlink utimens write`.split(/\s+/)
const ANSWERING = `create getattr getxattr link listxattr lseek mkdir mknod open opendir read readdir readlink release
  releasedir statfs symlink`.split(/\s+/)
export const OPERATIONS = [...IGNORABLE, ...ANSWERING].sort()

const amount = (value) => Number.isFinite(value) && value >= 0
const count = (value) => Number.isSafeInteger(value) && value >= 0
const flag = (value) => value === true

const SETTINGS = {
  fsyncDelayMs: amount,
  bytesPerSecond: amount,
  burstBytes: count,
  burstBytesPerSecond: amount,
  reopenDelayMs: amount,
  ioSizeFactor: count,
  objectStore: flag,
  refuseDirect: (value) => value === "open" || value === "transfer",
}
const EFFECTS = {
  errno: (value) => count(value) && value > 0,
  hang: flag,
  delayMs: amount,
  short: (value) => flag(value) || count(value),
  ignore: flag,
  corrupt: flag,
  zero: flag,
}
const RULE = { match: () => true, after: count, times: count, ...EFFECTS }

function words(object, checks) {
  return Object.entries(object)
    .filter(([, value]) => value !== undefined && value !== false)
    .map(([key, value]) => {
      if (!checks[key]) throw new Error(`faultfs has no key "${key}" here. Use ${Object.keys(checks).join(", ")}`)
      if (!checks[key](value)) throw new Error(`faultfs cannot take ${key}: ${JSON.stringify(value)}`)
      return `${key}=${value}`
    })
}

function ruleWords({ op, match = "", errno, ...rest }) {
  if (op !== "*") {
    if (!OPERATIONS.includes(op)) throw new Error(`faultfs has no operation "${op}". Use *, ${OPERATIONS.join(", ")}`)
    if (rest.ignore && !IGNORABLE.includes(op)) throw new Error(`faultfs cannot ignore ${op}, which needs an answer`)
    if ((rest.short || rest.corrupt) && op !== "read" && op !== "write") {
      throw new Error(`faultfs can shorten or corrupt only read and write, not ${op}`)
    }
  }
  const rule = { match: Buffer.from(match).toString("hex"), errno: constants.errno[errno] ?? errno, ...rest }
  const encoded = words(rule, RULE)
  if (!Object.keys(EFFECTS).some((key) => rule[key] !== undefined)) {
    throw new Error(`The faultfs rule for ${op} needs one of ${Object.keys(EFFECTS).join(", ")}`)
  }
  return [`op=${op}`, ...encoded]
}

/** Strict, because a misspelt fault would let a test pass without meeting it. */
export function encodeConfig({ rules = [], ...settings }) {
  return [...words(settings, SETTINGS), ...rules.flatMap(ruleWords)].join(" ")
}
