# Pushes metrics by remote write: to a Prometheus that was started with
# --web.enable-remote-write-receiver, or to another store under its own path.
#
# What the store refuses with 429 (Too Many Requests) is dropped, unless the collector runs with
#   --feature-gates=exporter.prometheusremotewritexporter.RetryOn429

receivers:
  rdma:
    tags: ${env:RDMA_TAGS:-} # such as "cluster=east,rack=12"

exporters:
  prometheus_remote_write:
    http:
      endpoint: ${env:PROMETHEUS_URL:-http://127.0.0.1:9090}/api/v1/write
    disable_scope_info: true
    # Makes labels of tags, pod names and job ids. service.* are job and instance.
    resource_constant_labels:
      excluded: ["service.*"]

service:
  pipelines:
    metrics:
      receivers: [rdma]
      exporters: [prometheus_remote_write]
  telemetry:
    metrics:
      level: none # no port for the collector's own metrics
