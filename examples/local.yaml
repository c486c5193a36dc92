# A first look at one host, as `make run` gives it. Every metric is served on
# http://127.0.0.1:9464/metrics. The terminal gets a digest, and the events.

receivers:
  rdma:
    storage: file_storage/verdicts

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
    check_interval: 1s
    limit_mib: 400
  # Keeps state, traffic, and whatever says that something is wrong.
  filter/digest:
    metric_conditions:
      - not IsMatch(metric.name, "^rdma\\.(port\\.(io|up|fault)|source\\.up|device\\.missing|counter\\.saturated|symbol_error|link_downed)$")
      - datapoint.flags == FLAG_NO_RECORDED_VALUE # the end of a series, which has no value to print
      - datapoint.value_int == 0 and not IsMatch(metric.name, "^rdma\\.(port\\.(io|up)|source\\.up)$")

exporters:
  prometheus:
    endpoint: ${env:RDMA_LISTEN:-127.0.0.1:9464}
    metric_expiration: 45s
    without_scope_info: true
    # Makes labels of tags, pod names and job ids. service.* are job and instance.
    resource_constant_labels:
      excluded: ["service.*"]
  debug:
    verbosity: normal
    use_internal_logger: false

service:
  extensions: [file_storage/verdicts]
  pipelines:
    metrics:
      receivers: [rdma]
      processors: [memory_limiter]
      exporters: [prometheus]
    metrics/digest:
      receivers: [rdma]
      processors: [filter/digest]
      exporters: [debug]
    logs:
      receivers: [rdma]
      exporters: [debug]
  telemetry:
    metrics:
      level: none # no second port for the collector's own metrics
