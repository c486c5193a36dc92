# Pushes metrics by remote write: to a Prometheus that was started with
# --web.enable-remote-write-receiver, or to another store under its own path.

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
  prometheus_remote_write:
    http:
      endpoint: ${env:PROMETHEUS_URL:-http://127.0.0.1:9090}/api/v1/write
      middlewares: [{id: stop_deadline}]
    disable_scope_info: true
    # Makes labels of tags, pod names and job ids. service.* are job and instance.
    resource_constant_labels:
      excluded: ["service.*"]
    remote_write_queue:
      queue_size: 40 # scrapes: ten minutes. When it is full, new ones are dropped.
    retry_on_failure:
      max_elapsed_time: 1h # the default drops a request after 5 minutes

service:
  extensions: [file_storage/verdicts, stop_deadline]
  pipelines:
    metrics:
      receivers: [rdma]
      processors: [memory_limiter]
      exporters: [prometheus_remote_write]
  telemetry:
    metrics:
      level: none # no port for the collector's own metrics
