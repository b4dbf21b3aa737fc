import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { afterAll, beforeEach, expect, onTestFinished, test } from "vitest"
import { compare, render } from "../../../dist/report.js"
import { findChromium, launchChromium, NO_CHROMIUM } from "../../../scripts/chromium.mjs"
import { scratch } from "../../support/cli.mjs"
import { need } from "../../support/need.mjs"
import { everything, fourStores, inputs, PUBLISHED, saved } from "../../support/results.mjs"

let browser

beforeEach(async (context) => {
  need(context, findChromium(), NO_CHROMIUM)
  browser ??= await launchChromium()
})

afterAll(() => browser?.close())

async function show(contents, options) {
  const file = join(scratch(), "report.html")
  writeFileSync(file, render(compare(inputs(...contents)), "html"))
  const page = await browser.newPage({ offline: true, ...options })
  onTestFinished(() => page.close())
  const requests = []
  page.on("request", (request) => requests.push(request.url()))
  await page.goto(pathToFileURL(file).href)
  return { page, requests }
}

/** A page with every kind of finding, unfolded. */
async function open(text, options) {
  const shown = await show([everything(text), ["write", "read", "probe"].map(saved), PUBLISHED], options)
  for (const summary of await shown.page.locator("summary").all()) await summary.click()
  return shown
}

test("for four stores, the answer and the grid fit a laptop's first screen, with under 400 words", async () => {
  const { page } = await show([fourStores()], { viewport: { width: 1366, height: 650 } })
  expect(await page.locator("h1").innerText()).toMatch(/^Use \/mnt\/nfs\./)
  const { y, height } = await page.locator("main > .grid").boundingBox()
  expect(y + height).toBeLessThan(650)
  await page.locator("svg").evaluateAll((plots) => plots.map((plot) => plot.remove()))
  expect((await page.locator("body").innerText()).match(/\S*\w\S*/g).length).toBeLessThan(400)
})

test("the page has the table and every plot, with no script and no request", async () => {
  const { page, requests } = await open("bucket", { javaScriptEnabled: false })
  expect(requests).toHaveLength(1)
  expect(await page.locator("script, link, img, iframe").count()).toBe(0)
  expect(await page.locator("details", { hasText: "Statistics" }).innerText()).toMatch(
    /bucket\s+718.*2\.3 × faster\s+fsync not durable/s,
  )
  expect(await page.locator("section:has(figure > svg) > h2").allInnerTexts()).toEqual([
    ...["Samples", "Latency", "Throughput over time", "Load", "Fsynced records"],
  ])
  expect(await page.locator("section:has(table) > :is(h2, h3)").allInnerTexts()).toEqual(
    expect.arrayContaining(["Durability", "Load on a: ext4", "Persistence on a (local)"]),
  )
  expect(await page.locator("section", { hasText: "Capabilities" }).innerText()).toContain("rename_over")
  expect(await page.locator("details", { hasText: "Environment" }).innerText()).toContain("AMD EPYC")
  const dots = page.locator("figure", { hasText: "write + fsync" }).first().locator("circle")
  expect(await dots.count()).toBe(6 + 6 + 1 + 3)
})

test("markup in a name or an error stays text, in the tables and in the plots", async () => {
  const text = "<hr>&lt;\"'</svg>"
  const { page } = await open(text)
  expect(await page.locator("hr").count()).toBe(0)
  expect(await page.locator(".statistics [scope=row]").allInnerTexts()).toContain(`a: ${text}`)
  expect(await page.locator("svg text").allTextContents()).toContain(`a: ${text}`)
})

test("a phone needs no sideways scrolling, and a plot's text stays legible", async () => {
  const { page } = await open("/long".repeat(40), { viewport: { width: 360, height: 700 } })
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360)
  const heights = await page
    .locator("svg text")
    .evaluateAll((all) => all.map((one) => one.getBoundingClientRect().height))
  expect(Math.min(...heights)).toBeGreaterThan(9)
})

function luminance(colour) {
  const [red, green, blue] = colour.match(/\d+/g).map((part) => (part / 255) ** 2.2)
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05
}

test("text stands out in light and in dark, and print is always light", async () => {
  const { page } = await open("bucket")
  const style = (selector, property) =>
    page
      .locator(selector)
      .first()
      .evaluate((element, name) => getComputedStyle(element)[name], property)
  for (const [colorScheme, media, isDark] of [
    ["light", "screen", false],
    ["dark", "screen", true],
    ["dark", "print", false],
  ]) {
    await page.emulateMedia({ colorScheme, media })
    const paper = luminance(await style("body", "backgroundColor"))
    expect(paper < 0.5).toBe(isDark)
    for (const ink of [await style("svg text", "fill"), await style(".quiet", "color"), await style(".bad", "color")]) {
      expect(Math.max(luminance(ink) / paper, paper / luminance(ink))).toBeGreaterThan(4.5)
    }
  }
})
