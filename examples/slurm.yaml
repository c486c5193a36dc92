# A Slurm compute node with eight adapters. Jobs are found from their cgroups
# (ProctrackType=proctrack/cgroup) and get the label slurm_job_id. That needs no
# privilege and no connection to Slurm.
#
# Prometheus must scrape with honor_labels: true.

receivers:
  rdma:
    storage: file_storage/verdicts
    status_file: ${env:RUNTIME_DIRECTORY:-/run/otelcol-rdma}/status.json # for rdmactl
    tags: ${env:RDMA_TAGS:-} # such as "cluster=east,partition=gpu"
    device_tags:
      - {devices: ["mlx5_[0-3]"], tags: {plane: a}}
      - {devices: ["mlx5_[4-7]"], tags: {plane: b}}
    health:
      # Optional. This also finds an adapter that the collector has never seen, and a
      # node whose links are all slow.
      expect:
        - {devices: ["mlx5_[0-7]"], count: 8, speed_gbps: 400}

extensions:
  # Keeps verdicts across restarts. If this directory cannot be used, the collector
  # says so once and runs without it. systemd sets STATE_DIRECTORY.
  file_storage/verdicts:
    directory: ${env:STATE_DIRECTORY:-/var/lib/otelcol-rdma}/verdicts
    create_directory: true
    recreate: true # replaces a damaged file
    fsync: true # for a loss of power

processors:
  # Refuses metrics if the collector's heap nears this size.
  memory_limiter:
    check_interval: 15s # each check costs CPU, and the heap grows only with a scrape
    limit_mib: 800

exporters:
  prometheus_lite:
    # Anyone who can connect can see which jobs run here.
    endpoint: ${env:RDMA_LISTEN:-127.0.0.1:9464}
    metric_expiration: 45s # how long the last values are served if the receiver stalls
    without_scope_info: true
    resource_constant_labels:
      excluded: ["service.*"]
  # Link events, with the jobs that they hit, for an epilog or a health check to read.
  file:
    # systemd sets STATE_DIRECTORY. Without systemd, a user other than root must.
    path: ${env:STATE_DIRECTORY:-/var/lib/otelcol-rdma}/events.jsonl
    create_directory: true
    rotation:
      max_megabytes: 10
      max_backups: 3

service:
  extensions: [file_storage/verdicts]
  pipelines:
    metrics:
      receivers: [rdma]
      processors: [memory_limiter]
      exporters: [prometheus_lite]
    logs:
      receivers: [rdma]
      exporters: [file]
  telemetry:
    metrics:
      level: none # no second port for the collector's own metrics
