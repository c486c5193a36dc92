# Serves RDMA metrics for Prometheus, which must scrape with honor_labels: true,
# and writes link events to the collector's log. Upgrades keep your changes.
# The variables are set in /etc/otelcol-rdma/environment.

receivers:
  rdma:
    tags: ${env:RDMA_TAGS:-}

processors:
  # Refuses metrics if the collector's heap nears this size.
  memory_limiter:
    check_interval: 1s
    limit_mib: 400

exporters:
  prometheus:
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
  pipelines:
    metrics:
      receivers: [rdma]
      processors: [memory_limiter]
      exporters: [prometheus]
    logs:
      receivers: [rdma]
      exporters: [debug]
  telemetry:
    metrics:
      level: none # no second port for the collector's own metrics
