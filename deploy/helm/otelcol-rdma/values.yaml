image:
  # Required: where you pushed the image from `make package`.
  repository: ""
  # Defaults to the chart's appVersion. A digest, if given, decides.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The name of the DaemonSet, and the start of the other objects' names. Defaults to
# RELEASE-otelcol-rdma.
fullnameOverride: ""
# Labels for every object and for the pods. The selector does not use them.
commonLabels: {}

# Reports which pod uses which device. This takes hostPID and read access to
# pods and their owners. Without it only the node's devices are reported.
pods:
  enabled: true
  # For nodes where `rdma system` says "netns exclusive", so that devices move
  # into pods. The collector then runs as root with SYS_ADMIN and SYS_PTRACE.
  exclusiveMode: false
  # Names a pod that opened its device on a thread that has since exited, as NCCL does.
  # The collector then runs as root with DAC_READ_SEARCH and SYS_PTRACE.
  readOpenFiles: false
  # Pod labels to report, as k8s.pod.label.<key>.
  labels: []
  # Keys that a pod may set in its rdma.tags annotation.
  tags: []
  # Owners to follow besides those in templates/rbac.yaml, such as
  # {apiGroup: ray.io, resources: [rayclusters, rayjobs]}.
  extraOwners: []

# Reads NIXL's telemetry from a directory of the node, which workloads mount
# too. The collector then runs as root with DAC_OVERRIDE, and with SYS_PTRACE
# if pods are reported.
nixl:
  enabled: false
  # Mounted at the same path. It is read with the directories directly in it.
  # To read deeper, set receiver.nixl.directories.
  hostPath: /run/nixl

# What the collector may do to find a fault's cause and its cable (docs/cables.md).
cables:
  # none:       nothing more. Link changes, FEC, temperatures, MTU and PFC need nothing.
  # network:    also optics and LLDP. The collector runs as root with NET_ADMIN and NET_RAW.
  # privileged: also drivers' faults from the kernel's log. The container is privileged,
  #             because Kubernetes lets no other container open the node's /dev/kmsg.
  access: none

infiniband:
  # A file of the node with the output of ibnetdiscover, which names the switch and port
  # of each link (docs/infiniband.md). Its directory is mounted read-only, so that a new
  # file is seen. Give it a directory of its own, and let every user read it.
  topologyFile: ""

# Keeps verdicts on links in a directory of the node, so that they outlast the pod
# and a reboot. An init container, which runs as root with CHOWN alone, gives that
# directory to the collector's user.
storage:
  enabled: true
  # Each release uses NAMESPACE/RELEASE under this path. The kubelet must be able
  # to make that directory. `helm uninstall` leaves it.
  hostPath: /var/lib/otelcol-rdma-helm

# The status file that rdmactl reads. By default it stays in the pod, where
# `kubectl exec POD -- rdmactl status` finds it.
statusFile:
  # Puts it in /run/otelcol-rdma on the node, for node-problem-detector. An init
  # container prepares that directory as for storage. Only one collector on a node
  # may use it, so do not also run the packaged service there.
  publishOnNode: false

# Tags for every metric and event. Values are taken literally and must be
# strings: quote numbers ("012", "1.10"), or use --set-string.
tags: {}
# Tags for some devices, such as {devices: [mlx5_0], tags: {rail: "0"}}.
deviceTags: []

# The receiver's other settings, such as collection_interval and health.
receiver: {}

# Serves metrics for Prometheus on the node's network.
prometheus:
  enabled: true
  # Defaults to the node's address as Kubernetes knows it.
  address: ""
  port: 9464
  # How long the last values are served if the receiver stalls. Defaults to three
  # collection intervals, and at least 45s.
  metricExpiration: ""
  # The metrics name every tenant's pods, and any pod can reach the node's
  # address. So a scrape must send a bearer token, as the PodMonitor does.
  auth:
    enabled: true
    # A Secret in the release's namespace that holds the token. Without one, the
    # chart makes a token and keeps it across upgrades. Set this if you deploy with
    # `helm template` or Argo CD, which would make a new token each time.
    existingSecret: ""
    # The token's key in the Secret.
    secretKey: token

# Further exporters, in the collector's own syntax. Each one gets the metrics.
# OTLP and remote write exporters get a small queue, unless you set its size.
exporters: {}
# The exporters that get link events. "debug" writes them to the pod's log.
# Define one that is for events alone under extraConfig.exporters.
eventExporters: [debug]
# Extensions, such as authenticators, in the collector's own syntax.
extensions: {}
# Merged over the finished configuration; lists replace lists.
extraConfig: {}
# Flags for the collector, such as --feature-gates=NAME.
extraArgs: []

# These two need the Prometheus Operator. Their labels are for its selectors.
podMonitor:
  enabled: false
  # NIXL's hold_time is twice this, unless receiver.nixl.hold_time is set.
  interval: 15s
  # At most the interval. Defaults to Prometheus's own setting.
  scrapeTimeout: ""
  labels: {}
  # These follow the chart's own, which set job and instance.
  relabelings: []
  metricRelabelings: []
prometheusRule:
  enabled: false
  # Where you serve this project's docs directory, for the alerts' runbook_url.
  docsURL: docs
  labels: {}
  # Labels to add to every alert, such as {team: network}.
  alertLabels: {}
  # Changes to single alerts, by name. Each may have enabled, for and labels:
  # {RDMACounterSaturated: {enabled: false}, RDMAPortDown: {for: 5m, labels: {severity: warning}}}
  alerts: {}

# Puts each Grafana dashboard in a ConfigMap, for Grafana's sidecar to load.
dashboards:
  enabled: false
  # Where the sidecar looks. Defaults to the release's namespace.
  namespace: ""
  labels:
    grafana_dashboard: "1"
  annotations: {}

# The probes' port, on the node's loopback address.
probePort: 9465

resources:
  requests: {cpu: 50m, memory: 96Mi}
  limits: {cpu: "1", memory: 512Mi}
# The most RDMA devices that a node has, virtual functions included. 512Mi is enough
# for 256. For more, this raises the memory limit to 256Mi plus 1Mi for each device.
maxDevices: 0

serviceAccount:
  create: true
  # Defaults to the DaemonSet's name.
  name: ""
  annotations: {}
rbac:
  create: true

# For secrets and certificates that exporters need. env can also replace the chart's
# GOMAXPROCS, GOGC and GOMEMLIMIT.
env: []
envFrom: []
volumes: []
volumeMounts: []

# Merged over the container's own, for example to set seLinuxOptions.
# Added capabilities join those that the mode needs.
securityContext: {}
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
affinity: {}
# GPU nodes are usually tainted, and a node that is drained for a bad link is
# the one to watch.
tolerations:
  - operator: Exists
updateStrategy:
  rollingUpdate:
    maxUnavailable: 10%
