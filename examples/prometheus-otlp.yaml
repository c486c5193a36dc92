# Pushes metrics over OTLP to a Prometheus that was started with
# --web.enable-otlp-receiver. It needs no other setting.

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
  # Prometheus makes labels of point attributes only, so tags, pod names and job
  # ids are copied there. service.* become job and instance. Where prometheus.yml
  # sets otlp.promote_all_resource_attributes, drop this and send less.
  transform/labels:
    metric_statements:
      - merge_maps(datapoint.attributes, resource.attributes, "insert")
      - delete_matching_keys(datapoint.attributes, "^service\\.")

exporters:
  otlp_http:
    endpoint: ${env:PROMETHEUS_URL:-http://127.0.0.1:9090}/api/v1/otlp
    middlewares: [{id: stop_deadline}]
    sending_queue:
      # 16 MiB. When the queue is full, new scrapes are dropped.
      sizer: bytes
      queue_size: 16777216
      num_consumers: 1 # Prometheus refuses samples that arrive out of order
    retry_on_failure:
      max_elapsed_time: 1h # the default drops a request after 5 minutes

service:
  extensions: [file_storage/verdicts, stop_deadline]
  pipelines:
    metrics:
      receivers: [rdma]
      processors: [memory_limiter, transform/labels]
      exporters: [otlp_http]
  telemetry:
    metrics:
      level: none # no port for the collector's own metrics
