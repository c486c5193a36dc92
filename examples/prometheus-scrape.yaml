# Serves metrics for Prometheus to scrape. In prometheus.yml:
#
#   scrape_configs:
#     - job_name: rdma
#       honor_labels: true  # keeps job and instance, which tell workloads apart
#       scrape_interval: 15s
#       static_configs:
#         - targets: ["node1:9464"]

receivers:
  rdma:
    storage: file_storage/verdicts
    status_file: ${env:RUNTIME_DIRECTORY:-/run/otelcol-rdma}/status.json # for rdmactl
    tags: ${env:RDMA_TAGS:-} # such as "cluster=east,rack=12"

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

exporters:
  prometheus_lite:
    # Anyone who can connect can read the names of the workloads. To let other
    # hosts scrape, use the address of a management network, or 0.0.0.0:9464.
    endpoint: ${env:RDMA_LISTEN:-127.0.0.1:9464}
    # If the receiver stalls, its last values are served for this long. Keep it
    # above twice the collection interval.
    metric_expiration: 45s
    without_scope_info: true
    # Makes labels of tags, pod names and job ids. service.* are job and instance.
    resource_constant_labels:
      excluded: ["service.*"]

service:
  extensions: [file_storage/verdicts]
  pipelines:
    metrics:
      receivers: [rdma]
      processors: [memory_limiter]
      exporters: [prometheus_lite]
  telemetry:
    metrics:
      level: none # no second port for the collector's own metrics
