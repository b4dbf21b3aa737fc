import { writeFileSync } from "node:fs"
import { join } from "node:path"
import fc from "fast-check"
import { expect, test } from "vitest"
import { readOverrides, secretValues, withOverrides } from "../../../lib/sandbox/providers/kubernetes/overrides.ts"
import { formatQuantity, parseQuantity } from "../../../lib/sandbox/providers/kubernetes/quantity.ts"
import { scratch } from "../../support/folders.mjs"
import { forAll } from "../../support/property.mjs"

test("a size is read as it was written", () => {
  forAll([fc.integer({ min: 1, max: 5000 }), fc.integer({ min: 0, max: 4 })], (count, power) => {
    expect(parseQuantity(formatQuantity(count * 1024 ** power))).toBe(count * 1024 ** power)
  })
  expect(["500m", "1.5Gi", "100G", "2k", "1e3", undefined].map((text) => parseQuantity(text))).toEqual([
    0.5,
    1.5 * 2 ** 30,
    100e9,
    2000,
    1000,
    0,
  ])
})

test("overrides merge objects and named items, add other items, and remove a key with null", () => {
  const own = { a: { b: 1, c: 2 }, list: [{ name: "x", d: 1 }], taints: [{ key: "e" }] }
  const given = { a: { c: null, f: { g: null } }, list: [{ name: "y" }, { name: "x", h: 2 }], taints: [{ key: "i" }] }
  expect(withOverrides(own, given)).toEqual({
    a: { b: 1, f: {} },
    list: [{ name: "x", d: 1, h: 2 }, { name: "y" }],
    taints: [{ key: "e" }, { key: "i" }],
  })
})

test.for([
  ["[]", /must hold a part of a Pod's manifest/],
  ['{"kind": "Deployment"}', /must hold a part of a Pod's manifest/],
  ['{"spec": null}', /must hold a part of a Pod's manifest/],
  ['{"serviceAccountName": "a"}', /outside "metadata" and "spec"/],
  ['{"metadata": {"namespace": "other"}}', /"namespace", which archil-bench must choose/],
  ['{"spec": {"containers": [{"command": ["a"]}]}}', /"command", which archil-bench must choose/],
  ['{"spec": {"volumes": [{"name": "a", "persistentVolumeClaim": {"claimName": "b"}}]}}', /Add "readOnly": true/],
  ["spec:\n  a: b", /is not JSON/],
])("the overrides %s are refused", ([text, message]) => {
  const file = join(scratch(), "pod.json")
  writeFileSync(file, text)
  expect(() => readOverrides(file)).toThrow(message)
})

test("a value of the overrides is a secret by its key, by the argument before it, or as a variable", () => {
  const metadata = { annotations: { "example.com/api-token": "first1", "gke-gcsfuse/volumes": "true" } }
  const container = {
    name: "sidecar",
    command: ["a", "--password", "second2", "-v"],
    env: [{ name: "A", value: "third3" }],
  }
  const volumes = [{ csi: { volumeAttributes: { secretAccessKey: "fourth4", bucketName: "data" } } }]
  const spec = { serviceAccountName: "bench", containers: [container], volumes }
  expect(secretValues({ metadata, spec })).toEqual(["first1", "second2", "third3", "fourth4"])
})
