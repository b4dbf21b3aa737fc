/** What the stores of one provider share. */
import { Failure } from "../../../result/failure"
import type { ProviderOptions } from "../../core/provider"
import type { Sandbox } from "../../core/sandbox"
import { sh } from "../../core/shell"
import type { Kubectl } from "./kubectl"
import type { PodTemplate } from "./pod-template"

export interface Cluster {
  kubectl: Kubectl
  options: ProviderOptions
  pods: PodTemplate
  /** By class, the node on which its latest claim was bound. */
  boundOn: Map<string, string>
}

export interface Claim {
  metadata: { uid: string; deletionTimestamp?: string; annotations?: Record<string, string> }
  spec: { volumeName?: string; volumeMode?: string; storageClassName?: string; accessModes: string[] }
  status?: { phase?: string; capacity?: { storage: string } }
}

export const CLAIMS = "persistentvolumeclaims"

/** That of a class or of a claim. */
export const OBJECT_NAME = /^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/

/** Runs a script that writes to the volume at `path`. If that fails, the error names the volume's owner. */
export async function requireWritable(sandbox: Sandbox, path: string, script: string): Promise<void> {
  const owners = sh`echo "The Pod's user is $(id -u). $(stat -c "The volume has the owner %u:%g and the mode %a." ${path})"`
  const { code, stdout } = await sandbox.exec(`{ ${script}; } 2>&1 || { ${owners}; exit 1; }`)
  if (code === 0) return
  const message = `The Pod cannot write to the volume. ${stdout.trim().replaceAll("\n", ". ")} Name the volume's owner with --run-as-user.`
  throw new Failure({ code: "NOT_WRITABLE", path, message })
}
