# Takes OTLP from the agents of agent.yaml, writes their metrics to a
# Prometheus-compatible store and forwards their events. It keeps no state, so
# run as many as the load needs. fan-out.yaml explains CREDENTIALS_DIRECTORY.
#
# The gateway has no queues and does not retry. It passes a backend's failure on
# to the agent, which keeps the data and tries again. So an outage of one backend
# takes none of the gateway's memory, and does not hold up the other backend.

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
  stop_deadline: # ends a stop or a reload after 15 s if a backend hangs

processors:
  # Refuses data when memory is short; the agents keep it and try again.
  memory_limiter:
    check_interval: 1s
    limit_mib: ${env:GATEWAY_MEMORY_MIB:-800} # about 80% of what the gateway may use

exporters:
  prometheus_remote_write:
    http:
      endpoint: ${env:PROMETHEUS_URL:-http://127.0.0.1:9090}/api/v1/write
      middlewares: [{id: stop_deadline}]
    disable_scope_info: true
    resource_constant_labels:
      excluded: ["service.*"]
    # Its queue has one sender for all agents. Without it, each agent's scrape is
    # written in that agent's own request: side by side, and in order for each.
    remote_write_queue:
      enabled: false
    retry_on_failure:
      enabled: false
  otlp_http/events:
    endpoint: ${env:EVENTS_ENDPOINT:-https://logs.example.com:4318}
    middlewares: [{id: stop_deadline}]
    sending_queue:
      enabled: false
    retry_on_failure:
      enabled: false

service:
  extensions: [bearertokenauth, stop_deadline]
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [prometheus_remote_write]
    logs:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http/events]
