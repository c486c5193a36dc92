# Takes OTLP from the agents of agent.yaml, writes their metrics to a
# Prometheus-compatible store and forwards their events. It keeps no state, so
# run as many as the load needs. fan-out.yaml explains CREDENTIALS_DIRECTORY.
#
# What the store refuses with 429 (Too Many Requests) is dropped, unless the collector runs with
#   --feature-gates=exporter.prometheusremotewritexporter.RetryOn429

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:GATEWAY_LISTEN:-0.0.0.0:4317}
        max_recv_msg_size_mib: 32 # a scrape of a node with many virtual functions can exceed the default of 4
        auth:
          authenticator: bearertokenauth
        tls:
          cert_file: ${env:CREDENTIALS_DIRECTORY:-/etc/otelcol-rdma/secrets}/cert.pem
          key_file: ${env:CREDENTIALS_DIRECTORY:-/etc/otelcol-rdma/secrets}/key.pem

extensions:
  bearertokenauth:
    filename: ${env:CREDENTIALS_DIRECTORY:-/etc/otelcol-rdma/secrets}/token

processors:
  # Refuses data when memory is short; the agents keep it and try again.
  memory_limiter:
    check_interval: 1s
    limit_percentage: 80
    spike_limit_percentage: 20

exporters:
  prometheus_remote_write:
    http:
      endpoint: ${env:PROMETHEUS_URL:-http://127.0.0.1:9090}/api/v1/write
    disable_scope_info: true
    resource_constant_labels:
      excluded: ["service.*"]
    # Its queue has one sender for all agents. Without it, each agent's scrape is
    # written in that agent's own request: side by side, and in order for each.
    remote_write_queue:
      enabled: false
  otlp_http/events:
    endpoint: ${env:EVENTS_ENDPOINT:-https://logs.example.com:4318}

service:
  extensions: [bearertokenauth]
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [prometheus_remote_write]
    logs:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http/events]
