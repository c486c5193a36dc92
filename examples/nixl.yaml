# NIXL's transfers beside the adapters' counters, and a record of each slow one.
# Start the inference server with
#
#   NIXL_TELEMETRY_ENABLE=y NIXL_TELEMETRY_DIR=/run/nixl
#
# The directory must exist, and the collector must be allowed to write the files
# in it. See docs/nixl.md.
#
# Prometheus must scrape with honor_labels: true.

receivers:
  rdma:
    storage: file_storage/verdicts
    status_file: ${env:RUNTIME_DIRECTORY:-/run/otelcol-rdma}/status.json # for rdmactl
    tags: ${env:RDMA_TAGS:-} # such as "cluster=east,model=llama"
    nixl:
      directories:
        - ${env:NIXL_TELEMETRY_DIR:-/run/nixl}
        - ${env:NIXL_TELEMETRY_DIR:-/run/nixl}/* # a directory for each job, where agents' names repeat
        # Every pod's emptyDir volume that is called nixl-telemetry:
        # - /var/lib/kubelet/pods/*/volumes/kubernetes.io~empty-dir/nixl-telemetry
      # Set this to twice Prometheus's scrape_interval, or Prometheus can miss
      # a new agent's 0 and the last totals of an agent that has exited.
      hold_time: 30s
      min_duration: 100ms # for records only: the metrics count every transfer
    events:
      nixl.transfer:
        enabled: true

extensions:
  # Keeps verdicts across restarts. If this directory cannot be used, the collector
  # says so once and runs without it. systemd sets STATE_DIRECTORY.
  file_storage/verdicts:
    directory: ${env:STATE_DIRECTORY:-/var/lib/otelcol-rdma}/verdicts
    create_directory: true
    recreate: true # replaces a damaged file
    fsync: true # for a loss of power

processors:
  # Refuses metrics if the collector's heap nears this size.
  memory_limiter:
    check_interval: 15s # each check costs CPU, and the heap grows only with a scrape
    limit_mib: 800
  # Records of transfers can fill a file in seconds. They get a file of their own,
  # so that they do not rotate the link events out of theirs.
  filter/events:
    log_conditions:
      - log.event_name == "nixl.transfer"
  filter/transfers:
    log_conditions:
      - log.event_name != "nixl.transfer"

exporters:
  prometheus_lite:
    endpoint: ${env:RDMA_LISTEN:-127.0.0.1:9464}
    metric_expiration: 45s # how long the last values are served if the receiver stalls
    without_scope_info: true
    resource_constant_labels:
      excluded: ["service.*"]
  file:
    # systemd sets STATE_DIRECTORY. Without systemd, a user other than root must.
    path: ${env:STATE_DIRECTORY:-/var/lib/otelcol-rdma}/events.jsonl
    create_directory: true
    rotation: &rotation
      max_megabytes: 10
      max_backups: 3
  file/transfers:
    path: ${env:STATE_DIRECTORY:-/var/lib/otelcol-rdma}/transfers.jsonl
    create_directory: true
    rotation: *rotation

service:
  extensions: [file_storage/verdicts]
  # One receiver in all pipelines: a ring can have only one reader.
  pipelines:
    metrics:
      receivers: [rdma]
      processors: [memory_limiter]
      exporters: [prometheus_lite]
    logs:
      receivers: [rdma]
      processors: [filter/events]
      exporters: [file]
    logs/transfers:
      receivers: [rdma]
      processors: [filter/transfers]
      exporters: [file/transfers]
  telemetry:
    metrics:
      level: none # no second port for the collector's own metrics
