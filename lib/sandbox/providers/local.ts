import { hostname } from "node:os"
import { resolve } from "node:path"
import { temporaryFolderPath } from "../../directory/target/temporary-folder"
import { secureTemporaryFolder } from "../core/folders"
import { localShell } from "../core/launcher"
import type { Provider, ProviderOptions } from "../core/provider"
import { ProcessTrees, TREE_CUT } from "./process-tree"

/** A sandbox is a fresh process tree with a folder of its own, in this machine's mount namespace. */
export function localProvider(options: ProviderOptions = {}): Provider {
  const scratch = resolve(options.scratch ?? temporaryFolderPath())
  const trees = new ProcessTrees((argv) => argv, scratch, process.execPath)
  return {
    name: "local",
    options: { scratch },
    disposable: false,
    oneMachine: true,
    billed: false,
    host: { ...localShell, samePath: true, local: true },
    cut: TREE_CUT,
    check: async () => `the machine ${hostname()}`,
    prepare: secureTemporaryFolder,
    create: ({ name }) => trees.create(name),
    connect: (name) => trees.connect(name),
    delete: (name) => trees.delete(name),
  }
}
