# shellcheck shell=bash
# Real Kubernetes pieces for tests, as bash functions. Source this file.
#
#   start_api      etcd and kube-apiserver on loopback; runs anywhere
#   start_node     containerd and kubelet; only as root in a throwaway rdma-vm guest.
#                  Switch RDMA to exclusive mode first: no pod netns may exist yet.
#   run_pod        start a privileged pod and wait for it
#   stop_all       end the daemons (containers live until the guest stops)
#   under_systemd  run a test script so that start_node uses the systemd cgroup driver
#
# There is no scheduler or controller manager: set spec.nodeName and
# ownerReferences yourself. Tokens are "admin" and "reader" (no rights until bound).
# Debian's etcd 3.4 cannot serve streaming lists (sendInitialEvents).
# Set KUBE_DIR to an empty directory first. It receives the logs and the kubeconfig.
NODE=${NODE:-node1} IMAGE=localhost/rdma:test
API_PORT=${API_PORT:-16443} ETCD_PORT=${ETCD_PORT:-12379} ETCD_PEER_PORT=${ETCD_PEER_PORT:-12380}
kube_pids=()

# A daemon dies with its shell, which is all that a test that crashes takes with it.
spawn() { setpriv --pdeathsig KILL "$@" >"$KUBE_DIR/$1.log" 2>&1 & kube_pids=($! "${kube_pids[@]}"); }
stop_all() { local p; for p in "${kube_pids[@]}"; do kill -KILL "$p"; wait "$p" || true; done 2>/dev/null; }
await() { # SECONDS COMMAND...
  local end=$((SECONDS + $1))
  until "${@:2}" &>/dev/null; do
    ((SECONDS < end)) || { echo "timed out: ${*:2}" >&2; tail -n 15 "${KUBE_DIR:-/run}"/*.log >&2; stop_all; return 1; }
    sleep "${POLL:-1}"
  done
}
api() { # PATH [CURL-ARGS...]
  curl -sS --fail-with-body --noproxy '*' --cacert "$KUBE_DIR/tls.crt" \
    -H "Authorization: Bearer ${TOKEN:-admin}" "https://127.0.0.1:$API_PORT$1" "${@:2}"
}
create() { api "$1" -H 'Content-Type: application/yaml' --data-binary @-; } # PATH <YAML

start_api() {
  local d=${KUBE_DIR:?} etcd=http://127.0.0.1:$ETCD_PORT
  # One elliptic-curve key serves TLS and signs tokens: RSA is slow under emulation.
  openssl ecparam -name prime256v1 -genkey -noout -out "$d/tls.key"
  openssl req -x509 -key "$d/tls.key" -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -out "$d/tls.crt"
  printf '%s\n' admin,admin,1,system:masters reader,reader,2 >"$d/tokens.csv"
  cat >"$d/kubeconfig" <<END
{apiVersion: v1, kind: Config, current-context: t, contexts: [{name: t, context: {cluster: t, user: t}}],
 clusters: [{name: t, cluster: {server: "https://127.0.0.1:$API_PORT", certificate-authority: $d/tls.crt}}],
 users: [{name: t, user: {token: admin}}]}
END
  spawn etcd --data-dir "$d/etcd" --listen-client-urls "$etcd" --advertise-client-urls "$etcd" \
    --listen-peer-urls "http://127.0.0.1:$ETCD_PEER_PORT"
  spawn kube-apiserver --etcd-servers "$etcd" --bind-address 127.0.0.1 --secure-port "$API_PORT" \
    --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
    --tls-cert-file "$d/tls.crt" --tls-private-key-file "$d/tls.key" \
    --authorization-mode RBAC --token-auth-file "$d/tokens.csv" \
    --service-account-issuer https://127.0.0.1 --service-account-key-file "$d/tls.key" \
    --service-account-signing-key-file "$d/tls.key" --service-cluster-ip-range 10.96.0.0/24 \
    --disable-admission-plugins ServiceAccount,TaintNodesByCondition --allow-privileged
  await 600 api /readyz
}

make_image() { # busybox and ibv_rc_pingpong as an image archive, on standard output
  local d=$KUBE_DIR/image f rxe sum
  rxe=$(echo /usr/lib/*/libibverbs/librxe-*.so)
  mkdir -p "$d/root/bin"
  for f in /usr/bin/ibv_rc_pingpong /etc/libibverbs.d/rxe.driver "$rxe" \
    $(ldd /usr/bin/ibv_rc_pingpong "$rxe" | grep -o '/[^ ]* (' | tr -d '(' | sort -u); do
    cp -L --parents "$f" "$d/root"
  done
  cp "$(command -v busybox)" "$d/root/bin" && ln -s busybox "$d/root/bin/sh"
  tar -C "$d/root" -cf "$d/layer.tar" .
  sum=$(sha256sum <"$d/layer.tar")
  echo '{"architecture":"amd64","os":"linux","config":{"Cmd":["/bin/busybox","sleep","86400"]},
    "rootfs":{"type":"layers","diff_ids":["sha256:'"${sum%% *}"'"]}}' >"$d/config.json"
  echo '[{"Config":"config.json","RepoTags":["'$IMAGE'"],"Layers":["layer.tar"]}]' >"$d/manifest.json"
  tar -C "$d" -c manifest.json config.json layer.tar
}

start_node() { # static pods go in $KUBE_DIR/static
  [[ -d /run/rdma-vm ]] || { echo "start_node: only inside an rdma-vm guest" >&2; return 1; }
  local d=$KUBE_DIR m driver=cgroupfs systemd=false
  [[ ! -d /run/systemd/system ]] || driver=systemd systemd=true
  hostname "$NODE"
  modprobe -a overlay veth
  mount --make-rshared /
  # The guest's root is an overlay, which cannot hold another overlay's upper layer.
  for m in /var/lib/containerd /var/lib/kubelet; do mkdir -p $m; mount -t tmpfs tmpfs $m; done
  mkdir -p "$d/cni" "$d/static"
  ip link add node0 type dummy; ip addr add 10.9.0.1/32 dev node0; ip link set node0 up
  echo '{"cniVersion":"1.0.0","name":"pods","plugins":[{"type":"ptp",
    "ipam":{"type":"host-local","subnet":"10.244.0.0/24"}}]}' >"$d/cni/10.conflist"
  cat >"$d/containerd.toml" <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$IMAGE"
disable_apparmor = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "$d/cni"}
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {SystemdCgroup = $systemd}
END
  cat >"$d/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: $driver
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
staticPodPath: $d/static
enableServer: false
makeIPTablesUtilChains: false
localStorageCapacityIsolation: false
resolvConf: ""
tlsCertFile: $d/tls.crt
tlsPrivateKeyFile: $d/tls.key
END
  spawn containerd --config "$d/containerd.toml"
  await 300 test -S /run/containerd/containerd.sock
  make_image | ctr -n k8s.io images import - >/dev/null
  spawn kubelet --config "$d/kubelet.yaml" --kubeconfig "$d/kubeconfig" --node-ip 10.9.0.1
  await 600 api "/api/v1/nodes/$NODE"
}

pod_running() { api "/api/v1/namespaces/default/pods/$1" | grep -q '"phase": *"Running"'; }
run_pod() { # NAME HOST-NETWORK(true|false) SHELL-COMMAND
  jq -n --arg name "$1" --argjson host "$2" --arg cmd "$3" --arg node "$NODE" --arg image "$IMAGE" \
    '{apiVersion: "v1", kind: "Pod", metadata: {name: $name}, spec: {nodeName: $node,
      hostNetwork: $host, terminationGracePeriodSeconds: 1, containers: [{name: "main", image: $image,
      imagePullPolicy: "Never", command: ["/bin/sh", "-c", $cmd], securityContext: {privileged: true}}]}}' |
    create /api/v1/namespaces/default/pods >/dev/null
  await 180 pod_running "$1"
}

under_systemd() { # COMMAND...: run it in a new pid namespace whose process 1 is systemd
  [[ -d /run/rdma-vm ]] || { echo "under_systemd: only inside an rdma-vm guest" >&2; return 1; }
  mkdir -p /run/units # the only units that systemd gets to see
  printf '[Unit]\nDefaultDependencies=no\n' >/run/units/default.target
  container=test SYSTEMD_UNIT_PATH=/run/units:/run/systemd/transient SYSTEMD_GENERATOR_PATH=/run/none \
    unshare --pid --fork --mount-proc /lib/systemd/systemd &>/run/systemd.log &
  await 180 test -S /run/systemd/private
  nsenter --target "$(pgrep -P $!)" --pid --mount --wd="$PWD" "$@"
}
