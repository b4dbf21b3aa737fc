import { existsSync } from "node:fs"
import { delimiter, join } from "node:path"
import { chromium } from "playwright-core"

export const NO_CHROMIUM = "chromium is not on PATH; on Debian: apt-get install chromium"

export function findChromium() {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, "chromium"))
    .find((path) => existsSync(path))
}

/** The system's own browser, told to contact nothing by itself. */
export function launchChromium() {
  const executablePath = findChromium()
  if (!executablePath) throw new Error(NO_CHROMIUM)
  const args = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
  return chromium.launch({ executablePath, args })
}
