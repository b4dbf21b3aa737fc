/** The checks that `run` and `choose` take, in their order. */
import type { Check } from "./check"
import { consistency } from "./consistency/consistency"
import { canBeCut, durability } from "./durability/durability"
import { probe } from "./run/probe"
import type { Setup } from "./trial"

/** Each column says whether that command takes the check. `choose` asks for one store at a time. */
interface Row extends Record<"run" | "choose", (setup: Setup) => boolean> {
  check: Check
}

const CHECKS: Row[] = [
  // choose probes each candidate as it first mounts it.
  { check: probe, run: ({ settings }) => settings.probe, choose: () => false },
  {
    check: durability,
    run: ({ settings }) => settings.durability,
    choose: ({ provider, stores }) => stores.every((store) => canBeCut(provider, store)),
  },
  { check: consistency, run: ({ settings }) => settings.consistency, choose: ({ settings }) => settings.consistency },
]

export function checksOf(command: "run" | "choose", setup: Setup): Check[] {
  return CHECKS.filter((row) => row[command](setup)).map(({ check }) => check)
}
