import fc from "fast-check"
import { expect, onTestFinished, test, vi } from "vitest"
import { redact, rememberSecret } from "../../lib/result/redact.ts"
import { forAll } from "../support/property.mjs"

test.for([
  "https://ann:SECRET@store.example/path",
  "https://SECRET@store.example/",
  "mount ann:SECRET@store.example",
  "https://store.example/a?X-Amz-Signature=SECRET&b=1",
  "rw,password=SECRET,uid=0",
  "MOUNT_TOKEN='a SECRET' sync /vol",
  "flush --api-key SECRET /vol",
  "curl -u ann:SECRET store.example",
  "curl -H 'Authorization: Bearer SECRET'",
  '{"token":"SECRET"}',
])("the credential in %j is hidden", (template) => {
  forAll([fc.stringMatching(/^[A-Za-z0-9][\w.~+-]{11,40}$/)], (secret) => {
    expect(redact(template.replace("SECRET", secret))).not.toContain(secret)
  })
})

test.for(["sync /vol", "rw,relatime,size=64k", "https://store.example/@babel/core/-/core-7.26.0.tgz", "ms@2.1.3"])(
  "%j is left as it is",
  (text) => expect(redact(text)).toBe(text),
)

test("a secret known by its variable or remembered is hidden wherever it stands", () => {
  vi.stubEnv("STORE_API_KEY", "from-the/environment")
  onTestFinished(() => vi.unstubAllEnvs())
  for (const secret of ["issued-a-moment-ago", ""]) rememberSecret(secret)
  expect(redact("a from-the%2Fenvironment b issued-a-moment-ago")).toBe("a *** b ***")
})

test.for(["bench --keys 1000", "llm --max-tokens=500 --passes 3", "key_size=16", "git log --author ann"])(
  "%j holds no secret",
  (text) => expect(redact(text)).toBe(text),
)

test.for(["--key 1234", "--password 1234", "--token=1234", "--api-keys 1234", "SECRET_KEYS=1234", "--keys a1234"])(
  "%j may hold a short secret",
  (text) => expect(redact(`run ${text}`)).not.toContain("1234"),
)
