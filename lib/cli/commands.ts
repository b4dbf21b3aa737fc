import type { CommandName } from "../options/commands"
import type { Command } from "./command"

const PROVIDERS =
  "Providers: local (the default), ssh, docker, podman, kubernetes, vercel, modal, daytona, sprites, e2b, sbx, FILE.json."

export const COMMANDS: Record<Exclude<CommandName, "directory">, Command> = {
  choose: {
    usage: "<candidate>...",
    summary: "which store should the agents use?",
    help: `A candidate is a directory or a --store value of run, optionally followed by @provider.
${PROVIDERS}
Any verdict exits 0.

Examples:
  archil-bench choose /mnt/nfs /mnt/juicefs sshfs.json
  archil-bench choose /mnt/a /mnt/b --exec 'make test' --prepare 'cp -r ~/project/. .' --budget 20m
  archil-bench choose pvc:gp3@kubernetes pvc:efs@kubernetes
  archil-bench choose volume@vercel archil@vercel volume@modal --out result.json`,
    load: () => import("./choose.js"),
  },
  explain: {
    usage: "<candidate> | -- <command>...",
    summary: "why is my command slow on this store, and what makes it faster?",
    help: `A command after -- runs once, in the current folder. A candidate is as in choose, and is used through a copy.
A command that fails exits 1.

Examples:
  archil-bench explain -- git status
  archil-bench explain /mnt/ws               the agent's task, in a new folder
  archil-bench explain sshfs.json --workspace ~/app --exec 'npx tsc --noEmit' --cold --try`,
    load: () => import("./explain.js"),
  },
  run: {
    usage: "[provider]",
    summary: "every row of the method, on each --store, in sandboxes",
    help: `${PROVIDERS}

Examples:
  archil-bench run                           a scratch folder on this machine
  archil-bench run --store /mnt/data --store sshfs.json --out result.json
  archil-bench run podman --image node:22 --cpus 2 --memory 4GiB`,
    load: () => import("./trial.js"),
  },
  durability: {
    usage: "[provider]",
    summary: "do fsynced writes survive an abrupt stop?",
    help: `${PROVIDERS}
Any verdict exits 0.

Examples:
  archil-bench durability --store loop:ext4 --store rclone.json
  archil-bench durability podman`,
    load: () => import("./trial.js"),
  },
  consistency: {
    usage: "[provider]",
    summary: "is it safe for two sandboxes to share a store?",
    help: `${PROVIDERS}
Any verdict exits 0.

Examples:
  archil-bench consistency --store sshfs.json --store rclone.json
  archil-bench consistency ssh --host a --host b --store /nfs`,
    load: () => import("./trial.js"),
  },
  persistence: {
    usage: "[provider]",
    summary: "what survives stop, removal and a template?",
    help: `${PROVIDERS}
A dir: store is the host workspace, and any other store is the volume.

Example:
  archil-bench persistence podman --image node:22 --cpus 2 --memory 2GiB`,
    load: () => import("./trial.js"),
  },
  transfer: {
    usage: "[provider]",
    summary: "upload and download speed",
    help: `${PROVIDERS}

Example:
  archil-bench transfer ssh --host build1 --size 256MiB`,
    load: () => import("./trial.js"),
  },
  load: {
    usage: "[provider]",
    summary: "many sandboxes on one store at once",
    help: `${PROVIDERS}

Example:
  archil-bench load podman --sandboxes 1,2,4,8 --size 256MiB`,
    load: () => import("./trial.js"),
  },
  teardown: {
    usage: "",
    summary: "delete sandboxes and stores that a killed run left behind",
    help: "It touches only what the ledgers in the state folder name, and never a run that is still alive.",
    load: () => import("./teardown.js"),
  },
  compare: {
    usage: "<file>...",
    summary: "saved results side by side",
    help: `A file, or - for stdin, holds results of archil-bench or of the reference script, up to 128 MiB.

Examples:
  archil-bench compare ext4.json archil.json
  archil-bench compare run.json --format html > report.html
  archil-bench compare main.json branch.json --fail-on-regression 20 --format markdown`,
    load: () => import("./compare.js"),
  },
  bundle: {
    usage: "<file>",
    summary: "write the directory commands as one self-contained .mjs file",
    help: "Example:\n  archil-bench bundle bench.mjs && node bench.mjs /vol",
    load: () => import("./bundle.js"),
  },
}
