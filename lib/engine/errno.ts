import { constants } from "node:os"

/** libuv has no name for some errors that network stores give, such as ESTALE and EDQUOT. */
export function errnoName(errno: number): string {
  const known = Object.entries(constants.errno).find(([, value]) => value === errno)
  return known ? known[0] : `ERRNO_${errno}`
}
