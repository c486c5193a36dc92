# Sends metrics and events to two OTLP backends, over TLS and with credentials.
# Each has its own queue on disk: an outage of one does not hold up the other,
# and what is queued outlives a restart.
#
# systemd sets STATE_DIRECTORY. Without systemd, a user other than root must.
# systemd also sets CREDENTIALS_DIRECTORY, and keeps the originals readable by
# root alone, given this in `systemctl edit otelcol-rdma`:
#
#   [Service]
#   LoadCredential=ca.pem:/etc/otelcol-rdma/secrets/ca.pem
#   LoadCredential=token:/etc/otelcol-rdma/secrets/token
#   LoadCredential=password:/etc/otelcol-rdma/secrets/password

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
  file_storage: # the queues
    directory: ${env:STATE_DIRECTORY:-/var/lib/otelcol-rdma}/queue
    create_directory: true
    fsync: true # for a loss of power; a crash of the collector alone needs none
  bearertokenauth:
    filename: ${env:CREDENTIALS_DIRECTORY:-/etc/otelcol-rdma/secrets}/token
  basicauth:
    client_auth:
      username: ${env:SECONDARY_USER:-rdma}
      password_file: ${env:CREDENTIALS_DIRECTORY:-/etc/otelcol-rdma/secrets}/password
  stop_deadline: # ends a stop or a reload after 15 s if a backend hangs

processors:
  # Refuses metrics if the collector's heap nears this size.
  memory_limiter:
    check_interval: 15s # each check costs CPU, and the heap grows only with a scrape
    limit_mib: 800
  # The receiver sends an event again if the pipeline refuses it. This processor
  # passes events on at once and returns no error, so that one backend's full
  # queue does not make the other backend get them twice.
  batch/events:
    timeout: 0s

exporters:
  otlp_grpc/primary:
    endpoint: ${env:PRIMARY_ENDPOINT:-primary.example.com:4317}
    auth:
      authenticator: bearertokenauth
    tls: &tls
      # Leave this out for a certificate from a public authority.
      ca_file: ${env:CREDENTIALS_DIRECTORY:-/etc/otelcol-rdma/secrets}/ca.pem
    middlewares: [{id: stop_deadline}]
    sending_queue: &queue
      storage: file_storage
      # 512 MiB of metrics and as much of events. When a queue is full, new data is dropped.
      sizer: bytes
      queue_size: 536870912
      num_consumers: 1 # keeps the order, which some backends insist on
    retry_on_failure: &retry
      max_elapsed_time: 0s # never give up; the default drops a scrape after 5 minutes
  otlp_http/secondary:
    endpoint: ${env:SECONDARY_ENDPOINT:-https://secondary.example.com:4318}
    auth:
      authenticator: basicauth
    tls: *tls
    middlewares: [{id: stop_deadline}]
    sending_queue: *queue
    retry_on_failure: *retry

service:
  extensions: [file_storage/verdicts, file_storage, bearertokenauth, basicauth, stop_deadline]
  pipelines:
    metrics:
      receivers: [rdma]
      processors: [memory_limiter]
      exporters: [otlp_grpc/primary, otlp_http/secondary]
    logs:
      receivers: [rdma]
      processors: [batch/events]
      exporters: [otlp_grpc/primary, otlp_http/secondary]
  # The collector's own metrics, such as otelcol_exporter_queue_size, are on localhost:8888.
