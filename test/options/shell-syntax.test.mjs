import fc from "fast-check"
import { expect, it } from "vitest"
import { requireForegroundEnd, requirePosixSyntax } from "../../lib/options/shell-syntax.ts"
import { quote } from "../../lib/sandbox/core/shell.ts"
import { forAll } from "../support/property.mjs"

it.each([
  ["sleep 1 &>/dev/null", "&>"],
  ["make &>>log; echo 'done'", "&>"],
  ["cat <<EOF &>log\ntext\nEOF", "&>"],
  ["for i in {1..1000}; do touch $i; done", "{a..b}"],
  ["mkdir -p src/{a,b}", "{a,b}"],
  ["if [[ -f a ]]; then make; fi", "[["],
  ["cd app\nsource venv/bin/activate; pytest", "source"],
])("refuses %j", (command, syntax) => {
  expect(() => requirePosixSyntax("--exec", command)).toThrow(`--exec has bash's ${syntax},`)
})

it.each([
  "server & client >/dev/null 2>&1",
  "a &&>file b",
  "bash -c 'for i in {1..9}; do x &>/dev/null; done'",
  'echo "a &> b" \\&>c # &> {1..2}',
  "cat > f <<'EOF'\nit's {a,b} &> c\nsource x\nEOF\nmake",
  "find . -exec rm {} + ; { a; b; } ; echo $" + "{x:-a,b}",
  "cp -r source target; grep [[:alpha:]] f",
])("accepts %j", (command) => {
  expect(() => requirePosixSyntax("--exec", command)).not.toThrow()
  expect(() => requireForegroundEnd("--exec", command)).not.toThrow()
})

it.each(["make &", "a & b & # both\n", "(make &)"])("refuses to time %j, which ends at once", (command) => {
  expect(() => requireForegroundEnd("--exec", command)).toThrow("ends in &")
})

it("never reads quoted text as syntax, and still reads what follows it", () => {
  const text = fc.array(fc.constantFrom("&>", "{1..2}", "'", '"', "\\", "\n", "#", " ", "<<E", "E", "&"))
  forAll([text], (parts) => {
    const command = `echo ${quote(parts.join(""))}`
    expect(() => requirePosixSyntax("--exec", command)).not.toThrow()
    expect(() => requirePosixSyntax("--exec", `${command} &>f`)).toThrow("&>")
  })
})
