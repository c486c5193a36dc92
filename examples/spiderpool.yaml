# Serves spiderpool's RDMA metric names and labels beside the receiver's own, so
# that its queries and dashboards keep working. See docs/comparison.md.

receivers:
  rdma:
    storage: file_storage/verdicts
    status_file: ${env:RUNTIME_DIRECTORY:-/run/otelcol-rdma}/status.json # for rdmactl
    tags: ${env:RDMA_TAGS:-} # such as "cluster=east,rack=12"
    root_path: ${env:RDMA_ROOT:-/} # in a container, where the host's / is mounted
    devices:
      attributes:
        - rdma.device.node_guid
        - rdma.device.sys_image_guid
        - rdma.device.virtual
        - rdma.device.parent_interface
        - network.interface.name
    ethtool:
      virtual_functions: true # a pod's traffic counters are its virtual function's
      extra_statistics: ["*vport_[^r]*"] # the vport counters of Ethernet traffic
    kubernetes:
      enabled: true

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
  transform/spiderpool:
    metric_statements:
      - context: resource
        statements:
          - set(resource.attributes["node_name"], resource.attributes["host.name"])
      - context: resource
        conditions:
          - resource.attributes["k8s.pod.name"] != nil
        statements:
          - set(resource.attributes["pod_name"], resource.attributes["k8s.pod.name"])
          - set(resource.attributes["pod_namespace"], resource.attributes["k8s.namespace.name"])
      - context: resource
        conditions:
          - resource.attributes["rdma.workload.owner.name"] != nil
        statements:
          - set(resource.attributes["owner_api_version"], resource.attributes["rdma.workload.owner.api_version"])
          - set(resource.attributes["owner_kind"], resource.attributes["rdma.workload.owner.kind"])
          - set(resource.attributes["owner_name"], resource.attributes["rdma.workload.owner.name"])
          - set(resource.attributes["owner_namespace"], resource.attributes["k8s.namespace.name"])

      # The other metrics have spiderpool's names already.
      - context: metric
        statements:
          - copy_metric(name="rdma.rx_pause") where metric.name == "rdma.pfc.pause.frames"
          - copy_metric(name="rdma.tx_pause") where metric.name == "rdma.pfc.pause.frames"
          - copy_metric(name="rdma.rx_discards") where metric.name == "rdma.pfc.discards"
          - copy_metric(name="rdma.tx_discards") where metric.name == "rdma.pfc.discards"
          - copy_metric(name="rdma.device_tos") where metric.name == "rdma.device.traffic_class"
          - copy_metric(name="rdma.vport_speed_mbps", unit="{Mbit}") where metric.name == "rdma.port.speed"
          # Spiderpool sends these two levels as counters, hence their _total.
          - convert_gauge_to_sum("cumulative", true) where metric.name == "rdma.device_tos" or metric.name == "rdma.vport_speed_mbps"

      - context: datapoint
        conditions:
          - datapoint.attributes["rdma.device.name"] != nil
        statements:
          # A point with a flag is the end of its series, and must stay without a value.
          - set(datapoint.value_int, datapoint.value_int / 125000) where metric.name == "rdma.vport_speed_mbps" and datapoint.flags == FLAG_NONE
          - set(datapoint.attributes["ifname"], datapoint.attributes["rdma.device.name"])
          - set(datapoint.attributes["port"], datapoint.attributes["rdma.port.number"]) where datapoint.attributes["rdma.port.number"] != nil
          - set(datapoint.attributes["priority"], datapoint.attributes["rdma.priority"]) where datapoint.attributes["rdma.priority"] != nil
          - set(datapoint.attributes["net_dev_name"], datapoint.attributes["network.interface.name"]) where datapoint.attributes["network.interface.name"] != nil
          - set(datapoint.attributes["rdma_parent_name"], datapoint.attributes["rdma.device.parent_interface"]) where datapoint.attributes["rdma.device.parent_interface"] != nil
          - set(datapoint.attributes["is_root"], true) where datapoint.attributes["rdma.device.virtual"] == false
          - set(datapoint.attributes["is_root"], false) where datapoint.attributes["rdma.device.virtual"] == true
          - set(datapoint.attributes["node_guid"], datapoint.attributes["rdma.device.node_guid"]) where datapoint.attributes["rdma.device.node_guid"] != nil
          - set(datapoint.attributes["sys_image_guid"], datapoint.attributes["rdma.device.sys_image_guid"]) where datapoint.attributes["rdma.device.sys_image_guid"] != nil
          # Spiderpool spells a GUID backwards, byte by byte.
          - replace_pattern(datapoint.attributes["node_guid"], "^(..)(..):(..)(..):(..)(..):(..)(..)$$", "$$8:$$7:$$6:$$5:$$4:$$3:$$2:$$1")
          - replace_pattern(datapoint.attributes["sys_image_guid"], "^(..)(..):(..)(..):(..)(..):(..)(..)$$", "$$8:$$7:$$6:$$5:$$4:$$3:$$2:$$1")
          - delete_matching_keys(datapoint.attributes, "^rdma\\.device\\.(node_guid|sys_image_guid|virtual|parent_interface)$$") where metric.name != "rdma.device.info"

  # Each copy of a PFC metric keeps one direction...
  filter/spiderpool:
    metric_conditions:
      - datapoint.attributes["network.io.direction"] == "transmit" and HasPrefix(metric.name, "rdma.rx_")
      - datapoint.attributes["network.io.direction"] == "receive" and HasPrefix(metric.name, "rdma.tx_")
  # ...and loses the label, so that rdma_rx_pause_total + rdma_tx_pause_total still matches.
  transform/spiderpool_direction:
    metric_statements:
      - delete_key(datapoint.attributes, "network.io.direction") where HasPrefix(metric.name, "rdma.rx_") or HasPrefix(metric.name, "rdma.tx_")

exporters:
  prometheus_lite:
    # Anyone who can connect can read the names of the pods. To let other hosts
    # scrape, use the node's address.
    endpoint: ${env:RDMA_LISTEN:-127.0.0.1:9464}
    metric_expiration: 45s # how long the last values are served if the receiver stalls
    without_scope_info: true
    resource_constant_labels:
      excluded: ["service.*"]

service:
  extensions: [file_storage/verdicts]
  pipelines:
    metrics:
      receivers: [rdma]
      processors: [memory_limiter, transform/spiderpool, filter/spiderpool, transform/spiderpool_direction]
      exporters: [prometheus_lite]
  telemetry:
    metrics:
      level: none # no second port for the collector's own metrics
