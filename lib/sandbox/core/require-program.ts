import { timeoutSignal } from "../../process/timeout"
import { Failure, UsageError } from "../../result/failure"
import { type Launcher, runOver } from "./launcher"
import { outputTail } from "./shell"

/** For a `check`: returns the output of a program, or of a command run by `launch`, or throws a UsageError that ends in `remedy`. */
export async function requireProgram(
  argv: string[],
  remedy: string,
  launch: Launcher = (same) => same,
): Promise<string> {
  const [program] = launch(argv)
  const exit = await runOver(launch, argv, { signal: timeoutSignal(60) }).catch((error: Error) => {
    throw new UsageError(`${error instanceof Failure ? error.message : `${program} did not answer.`} ${remedy}`)
  })
  if (exit.code !== 0) throw new UsageError(`${program} is not usable: ${outputTail(exit)} ${remedy}`)
  return exit.stdout.trim()
}
