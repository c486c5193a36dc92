# Serves RDMA metrics for Prometheus, which must scrape with honor_labels: true,
# and writes link events to the collector's log. Upgrades keep your changes.
# The variables are set in /etc/otelcol-rdma/environment.

receivers:
  rdma:
    storage: file_storage/verdicts
    status_file: ${env:RUNTIME_DIRECTORY:-/run/otelcol-rdma}/status.json # for rdmactl
    tags: ${env:RDMA_TAGS:-}
    infiniband:
      topology_file: ${env:RDMA_TOPOLOGY_FILE:-}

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
    endpoint: ${env:RDMA_LISTEN:-127.0.0.1:9464}
    # If the receiver stalls, its last values are served for this long. Keep it
    # above twice the collection interval.
    metric_expiration: 45s
    without_scope_info: true
    # Makes labels of tags and job ids. service.* are job and instance.
    resource_constant_labels:
      excluded: ["service.*"]
  debug:
    verbosity: normal

service:
  extensions: [file_storage/verdicts]
  pipelines:
    metrics:
      receivers: [rdma]
      processors: [memory_limiter]
      exporters: [prometheus_lite]
    logs:
      receivers: [rdma]
      exporters: [debug]
  telemetry:
    metrics:
      level: none # no second port for the collector's own metrics
