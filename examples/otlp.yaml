# Pushes metrics and link events to any backend that takes OTLP over HTTP:
#
#   OTLP_ENDPOINT=https://otlp.example.com:4318 otelcol-rdma --config otlp.yaml
#
# fan-out.yaml shows how to add credentials and a queue on disk.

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
  stop_deadline: # ends a stop or a reload after 15 s if a backend hangs

processors:
  # Refuses metrics if the collector's heap nears this size.
  memory_limiter:
    check_interval: 15s # each check costs CPU, and the heap grows only with a scrape
    limit_mib: 800

exporters:
  otlp_http:
    endpoint: ${env:OTLP_ENDPOINT:-http://127.0.0.1:4318}
    middlewares: [{id: stop_deadline}]
    sending_queue:
      # 16 MiB of metrics and as much of events. When a queue is full, new data is dropped.
      sizer: bytes
      queue_size: 16777216
      num_consumers: 1 # keeps the samples in order
    retry_on_failure:
      max_elapsed_time: 1h # the default drops a request after 5 minutes

service:
  extensions: [file_storage/verdicts, stop_deadline]
  pipelines:
    metrics:
      receivers: [rdma]
      processors: [memory_limiter]
      exporters: [otlp_http]
    logs:
      receivers: [rdma]
      exporters: [otlp_http]
  telemetry:
    metrics:
      level: none # no port for the collector's own metrics
