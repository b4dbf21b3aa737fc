#!/usr/bin/env bash
# kubernetes.sh start|stop DIR: a single-node Kubernetes in namespaces of its own.
# `start` returns once a pod has run. It leaves DIR/bin/kubectl, DIR/kubeconfig, the StorageClasses `standard`
# (the default) and `late` (WaitForFirstConsumer), and the image localhost/archil-bench-node:latest.
# Creating the file DIR/kubernetes.sh.state/second-node adds the node `second`, which shares /tmp with the first.
# A pod must set imagePullPolicy, since `latest` defaults to Always. A new volume is root's, with mode 0777.
# Only DIR/bin/kubectl can reach the API. Pods reach each other by address; there is no DNS, Service or way out.
# Needs root, cgroup v1, Debian 12 with apt's lists, micromamba, openssl, iproute2, and what image.sh needs.
set -euo pipefail
source "$(dirname "$0")/namespaces.sh"

ADDRESS=10.88.0.1

configure() {
  local token
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >tokens.csv
  openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=admin/O=system:masters \
    -addext "subjectAltName=IP:$ADDRESS" -keyout key.pem -out cert.pem 2>log/openssl.log
  cat >kubeconfig <<YAML
apiVersion: v1
kind: Config
current-context: fixture
contexts: [{name: fixture, context: {cluster: fixture, user: admin}}]
clusters: [{name: fixture, cluster: {server: "https://$ADDRESS:6443", certificate-authority-data: $(base64 -w0 cert.pem)}}]
users: [{name: admin, user: {token: "$token"}}]
YAML
  cat >containerd.toml <<TOML
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/archil-bench-pause:latest"
# Lowering a score takes CAP_SYS_RESOURCE, which root may lack.
restrict_oom_score_adj = true
disable_apparmor = true
cni = { bin_dir = "/run/cache/containerd/usr/lib/cni", conf_dir = "/run/state/cni" }
TOML
  mkdir cni
  cat >cni/pods.conflist <<JSON
{"cniVersion": "0.4.0", "name": "pods", "plugins": [
  {"type": "bridge", "bridge": "pods", "ipam": {"type": "host-local", "subnet": "${ADDRESS%.*}.0/24"}}]}
JSON
  cat >kubelet.yaml <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: $ADDRESS
authentication: {x509: {clientCAFile: /run/state/cert.pem}}
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
failSwapOn: false
protectKernelDefaults: true
oomScoreAdj: $(</proc/self/oom_score_adj)
makeIPTablesUtilChains: false
resolvConf: ""
volumePluginDir: /var/lib/kubelet/volume-plugins
# The disk is shared with the machine, and a collected image could not be pulled again.
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
YAML
}

daemon() { "$@" &>"log/$1.log" & }

import_images() {
  until ctr version &>/dev/null; do sleep 0.2; done
  ctr -n k8s.io images import /run/cache/images/pause.tar
  ctr -n k8s.io images import /run/cache/images/node.tar
}

# It runs in a mount namespace of its own. Its pods' cgroups are outside those that the first kubelet cleans up.
second_node() {
  local path
  for path in /var/lib/kubelet /var/lib/containerd /var/log /run/containerd; do
    mkdir -p "second$path"
    mount --bind "second$path" "$path"
  done
  mount --make-rshared /
  containerd --config containerd.toml &>log/second-containerd.log &
  import_images
  kubelet --kubeconfig kubeconfig --config kubelet.yaml --node-ip "$ADDRESS" --hostname-override second \
    --port 10260 --healthz-port 0 --cgroups-per-qos=false --enforce-node-allocatable= &>log/second-kubelet.log
}

serve() {
  isolate
  # The host-path provisioner keeps its volumes in /tmp.
  shadow /var/lib /var/log /opt /tmp
  mount --make-rshared /
  PATH=/run/cache/kubernetes/bin:/run/cache/containerd/usr/bin:$PATH
  ip link add pods type bridge
  ip address add "$ADDRESS/24" dev pods
  ip link set pods up

  # The kubelet demands these machine-wide values, so it is shown files that hold them.
  local setting
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    echo "${setting#*=}" >"/run/${setting##*/}"
    mount --bind "/run/${setting##*/}" "/proc/sys/${setting%=*}"
  done

  daemon containerd --config containerd.toml
  daemon etcd --data-dir etcd
  daemon kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address $ADDRESS --advertise-address $ADDRESS \
    --tls-cert-file cert.pem --tls-private-key-file key.pem --token-auth-file tokens.csv --authorization-mode RBAC \
    --service-account-issuer fixture --service-account-key-file key.pem --service-account-signing-key-file key.pem \
    --kubelet-client-certificate cert.pem --kubelet-client-key key.pem --kubelet-preferred-address-types InternalIP \
    --service-cluster-ip-range 10.89.0.0/24 --allow-privileged \
    --feature-gates MutatingAdmissionPolicy=true --runtime-config admissionregistration.k8s.io/v1beta1=true
  import_images
  until kubectl --kubeconfig kubeconfig --cache-dir kubectl get --raw /readyz &>/dev/null; do sleep 0.2; done
  daemon kube-controller-manager --kubeconfig kubeconfig --leader-elect=false --secure-port 0 --root-ca-file cert.pem \
    --enable-hostpath-provisioner --flex-volume-plugin-dir /var/lib/kubelet/volume-plugins
  daemon kube-scheduler --kubeconfig kubeconfig --leader-elect=false --secure-port 0
  # The provisioner makes volumes 0750 and ignores fsGroup, which would shut out every pod that is not root.
  mkdir /tmp/hostpath_pv
  while sleep 0.2; do find /tmp/hostpath_pv -mindepth 1 -maxdepth 1 -perm 750 -exec chmod 777 {} + || true; done &
  daemon kubelet --kubeconfig kubeconfig --config kubelet.yaml --node-ip $ADDRESS
  export -f import_images second_node
  {
    until [[ -f second-node ]]; do sleep 0.2; done
    ADDRESS=$ADDRESS unshare --mount bash -c second_node
  } &
  wait -n
}

start() {
  local kubectl=$DIR/bin/kubectl
  unpack "$CACHE/containerd" containerd runc containernetworking-plugins
  [[ -x $CACHE/kubernetes/bin/kubelet ]] || micromamba create -qy -p "$CACHE/kubernetes" \
    --override-channels -c conda-forge kubernetes-{server,node,client}=1.34.3 etcd=3.4.16 >&2
  bash "$HERE/image.sh" "$CACHE/images"
  (cd "$STATE" && configure)
  launch

  install -m 600 "$STATE/kubeconfig" "$DIR/kubeconfig"
  mkdir -p "$DIR/bin"
  cat >"$kubectl" <<SH
#!/usr/bin/env bash
grep -qs /$CGROUP /proc/$(<"$STATE/pid")/cgroup || { echo "kubectl: the cluster is stopped" >&2; exit 1; }
export KUBECONFIG=\${KUBECONFIG:-${DIR@Q}/kubeconfig} KUBECACHEDIR=${STATE@Q}/kubectl
exec nsenter --target $(<"$STATE/pid") --net ${CACHE@Q}/kubernetes/bin/kubectl "\$@"
SH
  chmod +x "$kubectl"

  unset KUBECONFIG
  await "service account" "$kubectl" get serviceaccount default
  "$kubectl" create -f - >/dev/null <<YAML
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: standard, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: kubernetes.io/host-path
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: late}
provisioner: kubernetes.io/host-path
volumeBindingMode: WaitForFirstConsumer
YAML
  "$kubectl" run first --image localhost/archil-bench-node:latest --image-pull-policy Never --restart Never -- true >/dev/null
  await "first pod" "$kubectl" wait pod/first --for 'jsonpath={.status.phase}=Succeeded' --timeout 5s
  "$kubectl" delete pod first >/dev/null
}

main "$@"
