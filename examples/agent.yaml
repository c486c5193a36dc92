# Runs on every node of a large cluster and pushes to gateway.yaml, so nodes open
# no port and hold no credentials for the backends. docs/backends.md works out
# the number of series, and fan-out.yaml explains CREDENTIALS_DIRECTORY.

receivers:
  rdma:
    collection_interval: 30s
    tags: ${env:RDMA_TAGS:-} # such as "cluster=east,rack=12"

extensions:
  bearertokenauth:
    filename: ${env:CREDENTIALS_DIRECTORY:-/etc/otelcol-rdma/secrets}/token

exporters:
  otlp_grpc:
    # An agent keeps to one gateway for as long as it answers, so its samples
    # stay in order. Spread the agents with a TCP load balancer.
    endpoint: ${env:GATEWAY_ENDPOINT:-gateway.example.com:4317}
    balancer_name: pick_first
    auth:
      authenticator: bearertokenauth
    tls:
      ca_file: ${env:CREDENTIALS_DIRECTORY:-/etc/otelcol-rdma/secrets}/ca.pem
    sending_queue:
      queue_size: 20 # scrapes, in memory: ten minutes
      num_consumers: 1
    retry_on_failure:
      max_elapsed_time: 10m

service:
  extensions: [bearertokenauth]
  pipelines:
    metrics:
      receivers: [rdma]
      exporters: [otlp_grpc]
    logs:
      receivers: [rdma]
      exporters: [otlp_grpc]
  telemetry:
    metrics:
      level: none # no port for the collector's own metrics
