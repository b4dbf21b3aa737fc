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

test.for([
  "mysql -uroot -pSECRET db; redis-cli -a SECRET ping; sshpass -p SECRET x",
  "/usr/bin/mariadb-dump -h db \\\n  -pSECRET shop | gzip",
  "docker exec db mysql -e 'select 1; select 2' -pSECRET",
  "sh -c 'mysqladmin -pSECRET ping' && mkdir -p dir",
  "sshpass -v -pSECRET ssh -p 2222 host mkdir -p dir",
  "mysql <dump.sql 2>&1 -pSECRET",
  "mongosh -u ann -p SECRET --eval 1",
  "podman login -u ann -p SECRET registry.example && podman run -p 80:80 image",
  "sqlcmd -U sa -P SECRET",
  "smbclient //host/share -U ann%SECRET -c ls",
  "mount.cifs //host/share /mnt -o rw,user=ann%SECRET",
  "curl -suann:SECRET store.example",
  "lftp -u ann,SECRET host",
])("only the password in %j is hidden", (template) => {
  for (const secret of ["hunter22", "1234", "a\\ b", ...(template.startsWith("sh ") ? [] : ["'a; b'", '"a \\" b"'])])
    expect(redact(template.replaceAll("SECRET", secret))).toBe(template.replaceAll("SECRET", "***"))
})

test("a password that is quoted with its user is hidden", () => {
  expect(redact("smbclient -U 'ann%a b' //host/share")).toBe("smbclient -U *** //host/share")
})

test.for([
  "mkdir -p dir && cp -a a b",
  "mysql -P3306 --port=3306 -p db",
  "redis-cli ping; cp -a a b",
  "mongosh --eval 1\nmkdir -p dir",
  "sshpass -e ssh -p 2222 host",
  "docker run -p 80:80 image",
  "docker run --name mongo -d image",
  "cp -r mysql-data -pv b",
])("%j has no password flag", (text) => expect(redact(text)).toBe(text))
