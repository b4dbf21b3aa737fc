// `npm test`: sets the project up, then runs the tests. Arguments go to vitest.
import { installAndBuild, step, tool } from "./steps.mjs"

installAndBuild()
step(tool("vitest"), ["run", ...process.argv.slice(2)], { stdio: "inherit" })
