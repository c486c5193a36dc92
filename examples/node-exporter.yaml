# Serves node_exporter's node_infiniband_* metrics beside the receiver's own, so
# that existing dashboards and alerts keep working. See docs/comparison.md.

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

processors:
  # Refuses metrics if the collector's heap nears this size.
  memory_limiter:
    check_interval: 15s # each check costs CPU, and the heap grows only with a scrape
    limit_mib: 800

  # node_exporter has only what belongs to the host, and no counter without a port.
  filter/host:
    metric_conditions:
      - resource.attributes["rdma.workload.kind"] != nil
      - datapoint.attributes["rdma.port.number"] == 0

  transform/node_exporter_names:
    metric_statements:
      - context: metric
        statements:
          - set(metric.name, "node_infiniband_info") where metric.name == "rdma.device.info"
          - set(metric.name, "node_infiniband_state_id") where metric.name == "rdma.port.state"
          - set(metric.name, "node_infiniband_physical_state_id") where metric.name == "rdma.port.physical_state"
          - set(metric.name, "node_infiniband_rate_bytes_per_second") where metric.name == "rdma.port.speed"
          - set(metric.name, "node_infiniband_excessive_buffer_overrun_errors_total") where metric.name == "rdma.excessive_buffer_overrun_errors"
          - set(metric.name, "node_infiniband_link_downed_total") where metric.name == "rdma.link_downed"
          - set(metric.name, "node_infiniband_link_error_recovery_total") where metric.name == "rdma.link_error_recovery"
          - set(metric.name, "node_infiniband_local_link_integrity_errors_total") where metric.name == "rdma.local_link_integrity_errors"
          - set(metric.name, "node_infiniband_multicast_packets_received_total") where metric.name == "rdma.multicast_rcv_packets"
          - set(metric.name, "node_infiniband_multicast_packets_transmitted_total") where metric.name == "rdma.multicast_xmit_packets"
          - set(metric.name, "node_infiniband_port_constraint_errors_received_total") where metric.name == "rdma.port_rcv_constraint_errors"
          - set(metric.name, "node_infiniband_port_constraint_errors_transmitted_total") where metric.name == "rdma.port_xmit_constraint_errors"
          - set(metric.name, "node_infiniband_port_data_received_bytes_total") where metric.name == "rdma.port_rcv_data"
          - set(metric.name, "node_infiniband_port_data_transmitted_bytes_total") where metric.name == "rdma.port_xmit_data"
          - set(metric.name, "node_infiniband_port_discards_transmitted_total") where metric.name == "rdma.port_xmit_discards"
          - set(metric.name, "node_infiniband_port_errors_received_total") where metric.name == "rdma.port_rcv_errors"
          - set(metric.name, "node_infiniband_port_packets_received_total") where metric.name == "rdma.port_rcv_packets"
          - set(metric.name, "node_infiniband_port_packets_transmitted_total") where metric.name == "rdma.port_xmit_packets"
          - set(metric.name, "node_infiniband_port_transmit_wait_total") where metric.name == "rdma.port_xmit_wait"
          - set(metric.name, "node_infiniband_unicast_packets_received_total") where metric.name == "rdma.unicast_rcv_packets"
          - set(metric.name, "node_infiniband_unicast_packets_transmitted_total") where metric.name == "rdma.unicast_xmit_packets"
          - set(metric.name, "node_infiniband_port_receive_remote_physical_errors_total") where metric.name == "rdma.port_rcv_remote_physical_errors"
          - set(metric.name, "node_infiniband_port_receive_switch_relay_errors_total") where metric.name == "rdma.port_rcv_switch_relay_errors"
          - set(metric.name, "node_infiniband_symbol_error_total") where metric.name == "rdma.symbol_error"
          - set(metric.name, "node_infiniband_vl15_dropped_total") where metric.name == "rdma.vl15_dropped"
          - set(metric.name, "node_infiniband_duplicate_requests_packets_total") where metric.name == "rdma.duplicate_request"
          - set(metric.name, "node_infiniband_implied_nak_seq_errors_total") where metric.name == "rdma.implied_nak_seq_err"
          - set(metric.name, "node_infiniband_local_ack_timeout_errors_total") where metric.name == "rdma.local_ack_timeout_err"
          - set(metric.name, "node_infiniband_np_cnp_packets_sent_total") where metric.name == "rdma.np_cnp_sent"
          - set(metric.name, "node_infiniband_np_ecn_marked_roce_packets_received_total") where metric.name == "rdma.np_ecn_marked_roce_packets"
          - set(metric.name, "node_infiniband_out_of_buffer_drops_total") where metric.name == "rdma.out_of_buffer"
          - set(metric.name, "node_infiniband_out_of_sequence_packets_received_total") where metric.name == "rdma.out_of_sequence"
          - set(metric.name, "node_infiniband_packet_sequence_errors_total") where metric.name == "rdma.packet_seq_err"
          - set(metric.name, "node_infiniband_req_cqes_errors_total") where metric.name == "rdma.req_cqe_error"
          - set(metric.name, "node_infiniband_req_cqes_flush_errors_total") where metric.name == "rdma.req_cqe_flush_error"
          - set(metric.name, "node_infiniband_req_remote_access_errors_total") where metric.name == "rdma.req_remote_access_errors"
          - set(metric.name, "node_infiniband_req_remote_invalid_request_errors_total") where metric.name == "rdma.req_remote_invalid_request"
          - set(metric.name, "node_infiniband_resp_cqes_errors_total") where metric.name == "rdma.resp_cqe_error"
          - set(metric.name, "node_infiniband_resp_cqes_flush_errors_total") where metric.name == "rdma.resp_cqe_flush_error"
          - set(metric.name, "node_infiniband_resp_local_length_errors_total") where metric.name == "rdma.resp_local_length_error"
          - set(metric.name, "node_infiniband_resp_remote_access_errors_total") where metric.name == "rdma.resp_remote_access_errors"
          - set(metric.name, "node_infiniband_rnr_nak_retry_packets_received_total") where metric.name == "rdma.rnr_nak_retry_err"
          - set(metric.name, "node_infiniband_roce_adp_retransmits_total") where metric.name == "rdma.roce_adp_retrans"
          - set(metric.name, "node_infiniband_roce_adp_retransmits_timeout_total") where metric.name == "rdma.roce_adp_retrans_to"
          - set(metric.name, "node_infiniband_roce_slow_restart_used_total") where metric.name == "rdma.roce_slow_restart"
          - set(metric.name, "node_infiniband_roce_slow_restart_cnps_total") where metric.name == "rdma.roce_slow_restart_cnps"
          - set(metric.name, "node_infiniband_roce_slow_restart_total") where metric.name == "rdma.roce_slow_restart_trans"
          - set(metric.name, "node_infiniband_rp_cnp_packets_handled_total") where metric.name == "rdma.rp_cnp_handled"
          - set(metric.name, "node_infiniband_rp_cnp_ignored_packets_received_total") where metric.name == "rdma.rp_cnp_ignored"
          - set(metric.name, "node_infiniband_rx_atomic_requests_total") where metric.name == "rdma.rx_atomic_requests"
          - set(metric.name, "node_infiniband_rx_dct_connect_requests_total") where metric.name == "rdma.rx_dct_connect"
          - set(metric.name, "node_infiniband_rx_read_requests_total") where metric.name == "rdma.rx_read_requests"
          - set(metric.name, "node_infiniband_rx_write_requests_total") where metric.name == "rdma.rx_write_requests"
          - set(metric.name, "node_infiniband_rx_icrc_encapsulated_errors_total") where metric.name == "rdma.rx_icrc_encapsulated"
      # The counters of old vendor drivers share one metric. The next filter leaves
      # each copy with its own counter.
      - context: metric
        statements:
          - copy_metric(name="node_infiniband_legacy_multicast_packets_received_total") where metric.name == "rdma.driver.counter"
          - copy_metric(name="node_infiniband_legacy_multicast_packets_transmitted_total") where metric.name == "rdma.driver.counter"
          - copy_metric(name="node_infiniband_legacy_data_received_bytes_total") where metric.name == "rdma.driver.counter"
          - copy_metric(name="node_infiniband_legacy_packets_received_total") where metric.name == "rdma.driver.counter"
          - copy_metric(name="node_infiniband_legacy_unicast_packets_received_total") where metric.name == "rdma.driver.counter"
          - copy_metric(name="node_infiniband_legacy_unicast_packets_transmitted_total") where metric.name == "rdma.driver.counter"
          - copy_metric(name="node_infiniband_legacy_data_transmitted_bytes_total") where metric.name == "rdma.driver.counter"
          - copy_metric(name="node_infiniband_legacy_packets_transmitted_total") where metric.name == "rdma.driver.counter"
          - copy_metric(name="node_infiniband_port_discards_received_total") where metric.name == "rdma.driver.counter"

  filter/node_exporter:
    metric_conditions:
      - not HasPrefix(metric.name, "node_infiniband_")
      - metric.name == "node_infiniband_legacy_multicast_packets_received_total" and datapoint.attributes["rdma.counter.name"] != "port_multicast_rcv_packets"
      - metric.name == "node_infiniband_legacy_multicast_packets_transmitted_total" and datapoint.attributes["rdma.counter.name"] != "port_multicast_xmit_packets"
      - metric.name == "node_infiniband_legacy_data_received_bytes_total" and datapoint.attributes["rdma.counter.name"] != "port_rcv_data_64"
      - metric.name == "node_infiniband_legacy_packets_received_total" and datapoint.attributes["rdma.counter.name"] != "port_rcv_packets_64"
      - metric.name == "node_infiniband_legacy_unicast_packets_received_total" and datapoint.attributes["rdma.counter.name"] != "port_unicast_rcv_packets"
      - metric.name == "node_infiniband_legacy_unicast_packets_transmitted_total" and datapoint.attributes["rdma.counter.name"] != "port_unicast_xmit_packets"
      - metric.name == "node_infiniband_legacy_data_transmitted_bytes_total" and datapoint.attributes["rdma.counter.name"] != "port_xmit_data_64"
      - metric.name == "node_infiniband_legacy_packets_transmitted_total" and datapoint.attributes["rdma.counter.name"] != "port_xmit_packets_64"
      - metric.name == "node_infiniband_port_discards_received_total" and datapoint.attributes["rdma.counter.name"] != "port_rcv_discards"

  transform/node_exporter_labels:
    metric_statements:
      # Without a resource, a series gets its job and instance from Prometheus.
      - context: resource
        statements:
          - keep_keys(resource.attributes, [])
      - context: metric
        statements:
          - set(metric.unit, "") # The exporter would add it to the name.
      - context: datapoint
        statements:
          # The kernel counts data in words of four bytes. A point with a flag is
          # the end of its series, and must stay without a value.
          - set(datapoint.value_int, datapoint.value_int * 4) where HasSuffix(metric.name, "_bytes_total") and datapoint.flags == FLAG_NONE
          - set(datapoint.attributes["device"], datapoint.attributes["rdma.device.name"])
          - set(datapoint.attributes["port"], datapoint.attributes["rdma.port.number"]) where datapoint.attributes["rdma.port.number"] != nil
          - set(datapoint.attributes["board_id"], datapoint.attributes["rdma.device.board_id"]) where datapoint.attributes["rdma.device.board_id"] != nil
          - set(datapoint.attributes["firmware_version"], datapoint.attributes["rdma.device.firmware_version"]) where datapoint.attributes["rdma.device.firmware_version"] != nil
          - keep_keys(datapoint.attributes, ["device", "port", "board_id", "firmware_version"])

exporters:
  prometheus_lite:
    # Anyone who can connect can read the names of the workloads. To let other
    # hosts scrape, use the address of a management network, or 0.0.0.0:9464.
    endpoint: ${env:RDMA_LISTEN:-127.0.0.1:9464}
    # If the receiver stalls, its last values are served for this long. Keep it
    # above twice the collection interval.
    metric_expiration: 45s
    without_scope_info: true
    # Makes labels of tags, pod names and job ids. service.* are job and instance.
    resource_constant_labels:
      excluded: ["service.*"]

service:
  extensions: [file_storage/verdicts]
  pipelines:
    metrics: # the receiver's own names, which the shipped alerts and dashboards need
      receivers: [rdma]
      processors: [memory_limiter]
      exporters: [prometheus_lite]
    metrics/node_exporter:
      receivers: [rdma]
      processors: [memory_limiter, filter/host, transform/node_exporter_names, filter/node_exporter, transform/node_exporter_labels]
      exporters: [prometheus_lite]
  telemetry:
    metrics:
      level: none # no second port for the collector's own metrics
