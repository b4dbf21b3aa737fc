import { execFileSync } from "node:child_process"
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { afterAll, beforeAll, expect } from "vitest"
import { root } from "../../../../support/cli.mjs"
import { IMAGE, startKubernetes } from "../../../../support/engines/engine.mjs"
import { until } from "../../../../support/process.mjs"
import { workplace } from "../../../../support/trial.mjs"

export const SMALL = ["--size=1MiB", "--creates=5", "--runs=1", "--rounds=1", "--settle=0"]

export const ON_CLUSTER = ["kubernetes", "--image", IMAGE]

/** The manual's own manifests, so that the tests show them to be enough. */
function documentedRole() {
  return /```yaml\n(.*?)```/s.exec(readFileSync(join(root, "docs", "kubernetes.md"), "utf8"))[1]
}

/**
 * Starts a cluster for one file. `kubectl` acts as its administrator. `env` is that of a user who has only the manual's
 * Role, in the namespace `bench`, which enforces the `restricted` level.
 */
export function useCluster() {
  let fixture
  const cluster = {
    kubectl: (args, input) =>
      execFileSync(join(fixture.dir, "bin", "kubectl"), args.split(" "), {
        input,
        encoding: "utf8",
        stdio: "pipe",
        env: { ...process.env, ...fixture.env },
      }),
    apply: (...items) => cluster.kubectl("apply -f -", JSON.stringify({ apiVersion: "v1", kind: "List", items })),
    place: (env = cluster.env) => workplace(env),
    async addSecondNode() {
      writeFileSync(join(fixture.dir, "kubernetes.sh.state", "second-node"), "")
      const taints = "get node second --ignore-not-found -o jsonpath={.metadata.name}{.spec.taints}"
      await until("the second node", () => cluster.kubectl(taints) === "second", 180_000)
    },
    expectNothingLeft(place) {
      expect(cluster.kubectl("get pods,pvc --all-namespaces -o name --selector owner!=user")).toBe("")
      expect(place.ledgers()).toEqual([])
    },
  }
  beforeAll(async () => {
    fixture = await startKubernetes()
    cluster.kubectl("create namespace bench")
    cluster.kubectl("label namespace bench pod-security.kubernetes.io/enforce=restricted")
    cluster.kubectl("apply -n bench -f -", documentedRole())
    cluster.kubectl("create serviceaccount user -n bench")
    cluster.kubectl("create rolebinding user -n bench --role archil-bench --serviceaccount bench:user")
    cluster.kubectl("create clusterrolebinding user --clusterrole archil-bench --serviceaccount bench:user")
    const config = JSON.parse(cluster.kubectl("config view --raw -o json"))
    config.users[0].user.token = cluster.kubectl("create token user -n bench --duration 4h").trim()
    config.contexts[0].context.namespace = "bench"
    const KUBECONFIG = join(fixture.dir, "user-config")
    writeFileSync(KUBECONFIG, JSON.stringify(config))
    Object.assign(cluster, { dir: fixture.dir, config, adminEnv: fixture.env, env: { ...fixture.env, KUBECONFIG } })
  }, 1_200_000)
  afterAll(() => fixture?.stop())
  return cluster
}

export function storageClass(name, more = {}) {
  return {
    apiVersion: "storage.k8s.io/v1",
    kind: "StorageClass",
    metadata: { name },
    provisioner: "kubernetes.io/host-path",
    ...more,
  }
}

/** The `nodeAffinity` of a volume that one node can reach, as in a zone that has no other. */
export function onlyOn(node) {
  const matchExpressions = [{ key: "kubernetes.io/hostname", operator: "In", values: [node] }]
  return { required: { nodeSelectorTerms: [{ matchExpressions }] } }
}
