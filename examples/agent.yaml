# Runs on every node of a large cluster and pushes to gateway.yaml, so nodes open
# no port and hold no credentials for the backends. docs/backends.md works out
# the number of series, and fan-out.yaml explains CREDENTIALS_DIRECTORY.

receivers:
  rdma:
    storage: file_storage/verdicts
    status_file: ${env:RUNTIME_DIRECTORY:-/run/otelcol-rdma}/status.json # for rdmactl
    collection_interval: 30s
    tags: ${env:RDMA_TAGS:-} # such as "cluster=east,rack=12"

extensions:
  # Keeps verdicts across restarts. If this directory cannot be used, the collector
  # says so once and runs without it. systemd sets STATE_DIRECTORY.
  file_storage/verdicts:
    directory: ${env:STATE_DIRECTORY:-/var/lib/otelcol-rdma}/verdicts
    create_directory: true
    recreate: true # replaces a damaged file
    fsync: true # for a loss of power
  bearertokenauth:
    filename: ${env:CREDENTIALS_DIRECTORY:-/etc/otelcol-rdma/secrets}/token
  stop_deadline: # ends a stop or a reload after 15 s if a backend hangs

processors:
  # Refuses metrics if the collector's heap nears this size.
  memory_limiter:
    check_interval: 15s # each check costs CPU, and the heap grows only with a scrape
    limit_mib: 800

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
    middlewares: [{id: stop_deadline}]
    sending_queue:
      # 16 MiB of metrics and as much of events. When a queue is full, new data is refused.
      sizer: bytes
      queue_size: 16777216
      num_consumers: 1
    retry_on_failure:
      max_elapsed_time: 1h # the default drops a request after 5 minutes

service:
  extensions: [file_storage/verdicts, bearertokenauth, stop_deadline]
  pipelines:
    metrics:
      receivers: [rdma]
      processors: [memory_limiter]
      exporters: [otlp_grpc]
    logs:
      receivers: [rdma]
      exporters: [otlp_grpc]
  telemetry:
    metrics:
      level: none # no port for the collector's own metrics
