# Serves at most 200 series for a node with 8 ports, for backends that charge by
# the series. Every verdict and every shipped alert still works, and rdmactl shows
# all that it did. Link events go to the collector's log. Prometheus must scrape
# with honor_labels: true. See "Fewer series" in docs/backends.md.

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
  # Drops every metric that is not named here. Verdicts are made before this step.
  filter/lean:
    metric_conditions:
      - >-
        not IsMatch(metric.name, "^rdma[.]port[.](up|status|fault|speed|io|packets|retransmits|timeouts|falls|neighbor[.]info)$$")
        and not IsMatch(metric.name, "^rdma[.]device[.](info|missing|vanished|read_errors)$$")
        and not IsMatch(metric.name, "^rdma[.]workload[.](object[.]count|queue_pair[.]count|impaired[.]time)$$")
        and not IsMatch(metric.name, "^nixl[.]telemetry[.](dropped|overflows)$$")
        and metric.name != "rdma.counter.saturated"
        and metric.name != "rdma.source.up"
      # Contexts are enough to tell which workload uses which device.
      - metric.name == "rdma.workload.object.count" and datapoint.attributes["rdma.object.type"] != "ctx"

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
  debug:
    verbosity: normal

service:
  extensions: [file_storage/verdicts]
  pipelines:
    metrics:
      receivers: [rdma]
      processors: [memory_limiter, filter/lean]
      exporters: [prometheus_lite]
    logs:
      receivers: [rdma]
      exporters: [debug]
  telemetry:
    metrics:
      level: none # no second port for the collector's own metrics
