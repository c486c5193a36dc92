# Recording and alerting rules for the RDMA receiver. They need resource
# attributes as labels, as every Prometheus example here sets up, and host names
# that are unique within one Prometheus. Tags are kept on every alert.
#
# A workload has an `instance` of its own, so joins use the host, device and port.
# They leave out series without a host name, which would match every host.
#
# The receiver ends a series as soon as it has no value for it, also when a read
# fails once. So that one gap neither ends an alert nor restarts its wait, rules
# look back 3m, which spans one missing scrape at an interval of 1m.

groups:
  - name: rdma
    rules:
      - record: rdma:virtual_function:info
        # topk, because a renamed parent's old series is in the range too.
        expr: |
          topk by (host_name, rdma_device_name) (1,
            group by (host_name, rdma_device_name, rdma_device_parent) (last_over_time(rdma_device_info{host_name!="", rdma_device_parent!=""}[3m]))
          )

      # Ports in a bad condition. A port keeps its status when its own reads fail, but not when
      # the search for devices fails. A port that has only now gone out of view keeps its condition.
      - record: rdma:port_condition:info
        expr: |
          rdma_port_status == 1
          or (
            last_over_time(rdma_port_status[3m]) == 1
            unless on (host_name, rdma_device_name, rdma_port_number, rdma_port_condition) rdma_port_status
            and on (host_name) changes(rdma_source_up{rdma_source_name=~"sysfs|namespaces"}[3m]) > 0
          )

      # The same, less the virtual functions that only mirror their parent: its port of the same
      # number or, if the function has just one, any port. In switchdev mode the uplink is the last.
      - record: rdma:port_fault:info
        expr: |
          rdma:port_condition:info
          unless on (host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (
            rdma:port_condition:info * on (host_name, rdma_device_name) group_left (rdma_device_parent) rdma:virtual_function:info
            and on (host_name, rdma_device_parent, rdma_port_number, rdma_port_condition)
            label_replace(rdma:port_condition:info, "rdma_device_parent", "$1", "rdma_device_name", "(.*)")
          )
          unless on (host_name, rdma_device_name, rdma_port_condition) (
            rdma:port_condition:info * on (host_name, rdma_device_name) group_left (rdma_device_parent) rdma:virtual_function:info
            and on (host_name, rdma_device_parent, rdma_port_condition)
            label_replace(rdma:port_condition:info, "rdma_device_parent", "$1", "rdma_device_name", "(.*)")
            unless on (host_name, rdma_device_name) rdma_port_status{rdma_port_number!="1"}
          )

      # Every port, whoever owns it, and whether or not its state can be read just now.
      - record: rdma:port:info
        expr: |
          group by (host_name, rdma_device_name, rdma_port_number) (rdma_port_up{host_name!=""} or rdma_port_status{host_name!=""})

      # Each workload with each device on which it has a context but no known port. Queue pairs
      # are often not listed: see workloads.list_objects. Those of UCX and NIXL never are.
      - record: rdma:workload_without_port:info
        expr: |
          group without (rdma_object_type) (rdma_workload_object_count{host_name!="", rdma_object_type="ctx"} > 0)
          unless on (host_name, instance, rdma_device_name) (
            rdma_port_up{rdma_workload_kind!=""} or rdma_workload_queue_pair_count{rdma_port_number!="0"} > 0
          )

      # Each workload with each port that it owns or has queue pairs on, or else with all ports of
      # the device. A join cannot be many-to-many, hence one for each of an adapter's four ports at
      # most, and one for the uplink in switchdev mode, which can have any number.
      - record: rdma:workload_port:info
        expr: |
          group without (rdma_queue_pair_state) (
            rdma_port_up{host_name!="", rdma_workload_kind!=""} or rdma_workload_queue_pair_count{host_name!="", rdma_port_number!="0"} > 0
          )
          or rdma:workload_without_port:info * on (host_name, rdma_device_name) group_left (rdma_port_number) rdma:port:info{rdma_port_number="1"}
          or rdma:workload_without_port:info * on (host_name, rdma_device_name) group_left (rdma_port_number) rdma:port:info{rdma_port_number="2"}
          or rdma:workload_without_port:info * on (host_name, rdma_device_name) group_left (rdma_port_number) rdma:port:info{rdma_port_number="3"}
          or rdma:workload_without_port:info * on (host_name, rdma_device_name) group_left (rdma_port_number) rdma:port:info{rdma_port_number="4"}
          or rdma:workload_without_port:info * on (host_name, rdma_device_name) group_left (rdma_port_number)
            topk by (host_name, rdma_device_name) (1, rdma:port:info{rdma_port_number!~"[1-4]"})

      # Which jobs are on an unhealthy link? A join cannot be many-to-many, hence one for each condition.
      - record: rdma:workload_on_unhealthy_link:info
        expr: |
          rdma:workload_port:info * on (host_name, rdma_device_name, rdma_port_number) group_left (rdma_port_condition)
            group by (host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (rdma:port_condition:info{rdma_port_condition="down"})
          or
          rdma:workload_port:info * on (host_name, rdma_device_name, rdma_port_number) group_left (rdma_port_condition)
            group by (host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (rdma:port_condition:info{rdma_port_condition="flapping"})
          or
          rdma:workload_port:info * on (host_name, rdma_device_name, rdma_port_number) group_left (rdma_port_condition)
            group by (host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (rdma:port_condition:info{rdma_port_condition="degraded"})

      # Times a second that a sender had to send again, whatever its driver calls that.
      # A device's counter is left out if its ports have it too, as on mlx4.
      - record: rdma:port_retransmits:rate5m
        expr: |
          sum without (rdma_counter_name) (
            label_replace(rate(rdma_packet_seq_err_total[5m]), "rdma_counter_name", "packet_seq_err", "", "")
            or label_replace(rate(rdma_local_ack_timeout_err_total[5m]), "rdma_counter_name", "local_ack_timeout_err", "", "")
            or label_replace(rate(rdma_roce_adp_retrans_total[5m]), "rdma_counter_name", "roce_adp_retrans", "", "")
            or (
              rate(rdma_driver_counter_total{rdma_counter_name=~"retrans_pkts|to_retransmits|seq_err_naks_rcvd|req_rx_pkt_seq_err|tx_rdma_ack_timeout|(tcp|ip[46])?RetransSegs|RcTimeOut|requester_(timeout|oos_nak)|completer_retry_err|sq_num_(oos|to)", rdma_port_number!="0"}[5m])
              or ignoring (rdma_port_number)
              rate(rdma_driver_counter_total{rdma_counter_name=~"retrans_pkts|to_retransmits|seq_err_naks_rcvd|req_rx_pkt_seq_err|tx_rdma_ack_timeout|(tcp|ip[46])?RetransSegs|RcTimeOut|requester_(timeout|oos_nak)|completer_retry_err|sq_num_(oos|to)"}[5m])
            )
          )

      - alert: RDMAPortDown
        expr: rdma:port_fault:info{rdma_port_condition="down"}
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.rdma_device_name }} port {{ $labels.rdma_port_number }} on {{ $labels.host_name }} is down."
          threshold: The receiver's verdict. Waiting 1m is our own choice.
          runbook_url: docs/troubleshooting.md#rdmaportdown

      - alert: RDMAPortFlapping
        expr: rdma:port_fault:info{rdma_port_condition="flapping"}
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.rdma_device_name }} port {{ $labels.rdma_port_number }} on {{ $labels.host_name }} is flapping."
          threshold: The receiver's health.flap_count and health.flap_window. Their defaults are our own choice.
          runbook_url: docs/troubleshooting.md#rdmaportflapping

      - alert: RDMAPortDegraded
        expr: rdma:port_fault:info{rdma_port_condition="degraded"}
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.rdma_device_name }} port {{ $labels.rdma_port_number }} on {{ $labels.host_name }} is slower than it should be."
          threshold: The receiver's health.expect, the best speed seen, or the PCIe limits. Waiting 5m is our own choice.
          runbook_url: docs/troubleshooting.md#rdmaportdegraded

      - alert: RDMADeviceMissing
        expr: last_over_time(rdma_device_missing[3m]) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.host_name }} lacks {{ $value }} of its expected RDMA devices."
          threshold: The receiver's health.expect. Waiting 5m, for drivers to load, is our own choice.
          runbook_url: docs/troubleshooting.md#rdmadevicemissing

      - alert: RDMADeviceVanished
        # By PCI address, which outlasts a rename and a move to a pod.
        expr: |
          group without (rdma_device_name, rdma_device_uverbs, rdma_device_firmware_version, rdma_device_parent_interface, rdma_device_nearest_gpu) (
            present_over_time(rdma_device_info{host_name!="", rdma_device_virtual="false", rdma_device_pci_address!=""}[1h])
          )
          unless on (host_name, rdma_device_pci_address) rdma_device_info
          and on (host_name) max_over_time(rdma_source_up{rdma_source_name="sysfs"}[3m]) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The adapter at {{ $labels.rdma_device_pci_address }} on {{ $labels.host_name }} has vanished."
          threshold: Absent for 5m after being seen within the last hour. This is our own choice.
          runbook_url: docs/troubleshooting.md#rdmadevicevanished

      - alert: RDMASymbolErrors
        # The wait is longer than the range, so the one burst from a replugged cable stays quiet.
        # A very bad link fills the counter before the wait is over.
        expr: |
          increase(rdma_symbol_error_total[10m]) > 10
          or max without (error_type) (increase(rdma_phy_errors_total[10m])) > 10
          or max without (rdma_counter_name) (last_over_time(rdma_counter_saturated{rdma_counter_name="symbol_error"}[3m])) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.rdma_device_name }} port {{ $labels.rdma_port_number }} on {{ $labels.host_name }} keeps receiving damaged data."
          threshold: More than 10 uncorrected errors in 10m, or a full counter, for 15m. This is our own choice.
          runbook_url: docs/troubleshooting.md#rdmasymbolerrors

      - alert: RDMACounterSaturated
        # port_xmit_wait fills up on any busy fabric.
        expr: last_over_time(rdma_counter_saturated{rdma_counter_name!="port_xmit_wait"}[3m]) == 1
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.rdma_counter_name }} of {{ $labels.rdma_device_name }} port {{ $labels.rdma_port_number }} on {{ $labels.host_name }} is stuck at its maximum."
          threshold: The counter's width in the kernel. Waiting 15m is our own choice.
          runbook_url: docs/troubleshooting.md#rdmacountersaturated

      - alert: RDMAPauseShareHigh
        expr: rate(rdma_pfc_pause_time_seconds_total[5m]) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Priority {{ $labels.rdma_priority }} of {{ $labels.network_interface_name }} on {{ $labels.host_name }} is paused {{ $value | humanizePercentage }} of the time ({{ $labels.network_io_direction }})."
          threshold: Paused more than 10% of the time, for 10m. This is our own choice.
          runbook_url: docs/troubleshooting.md#rdmapausesharehigh

      - alert: RDMARetransmitsHigh
        # Port 0 is the whole device, as on mlx5 in switchdev mode. Its packets are those of all its ports.
        expr: |
          (rdma:port_retransmits:rate5m > 1)
          / ignoring (network_io_direction) (
            rate(rdma_port_packets_total{network_io_direction="transmit"}[5m])
            or label_replace(
              sum without (rdma_port_number, rdma_port_link_layer, rdma_port_lid, rdma_port_gid, rdma_port_lanes, network_interface_name) (
                rate(rdma_port_packets_total{network_io_direction="transmit"}[5m])
              ),
              "rdma_port_number", "0", "", ""
            )
          )
          > 0.001
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.rdma_device_name }}{{ if ne $labels.rdma_port_number "0" }} port {{ $labels.rdma_port_number }}{{ end }} on {{ $labels.host_name }} retransmits for {{ $value | humanizePercentage }} of its packets.'
          threshold: More than 1 a second and 0.1% of the packets sent, for 10m. This is our own choice.
          runbook_url: docs/troubleshooting.md#rdmaretransmitshigh

      - alert: RDMACollectionStalled
        # Not `up`, which a Prometheus that is pushed to does not have.
        expr: |
          group without (rdma_source_name) (present_over_time(rdma_source_up[1h]))
          unless on (host_name) present_over_time(rdma_source_up[3m])
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.host_name }} has stopped reporting RDMA metrics."
          threshold: Silent for 5m after reporting within the last hour. This is our own choice.
          runbook_url: docs/troubleshooting.md#rdmacollectionstalled

      - alert: RDMAReadsFailing
        # A read that keeps failing is tried as rarely as every 5m, so the range spans several
        # tries. The wait is longer than the range, so one failure stays quiet.
        expr: increase(rdma_device_read_errors_total[35m]) > 0
        for: 40m
        labels:
          severity: warning
        annotations:
          summary: "Reads of {{ $labels.rdma_device_name }} on {{ $labels.host_name }} keep failing or timing out."
          threshold: A failure at least every 35m, for 40m. This is our own choice.
          runbook_url: docs/troubleshooting.md#rdmareadsfailing

      - alert: RDMASourceDown
        expr: rdma_source_up == 0
        for: 15m
        labels:
          # Without sysfs no link is watched.
          severity: '{{ if eq $labels.rdma_source_name "sysfs" }}warning{{ else }}info{{ end }}'
        annotations:
          summary: "The source {{ $labels.rdma_source_name }} does not work on {{ $labels.host_name }}."
          threshold: The receiver's own report. Waiting 15m is our own choice.
          runbook_url: docs/troubleshooting.md#rdmasourcedown

      - alert: NIXLTelemetryLost
        expr: increase(nixl_telemetry_overflows_total[5m]) > 0 or increase(nixl_telemetry_dropped_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The NIXL agent {{ $labels.nixl_agent_name }} on {{ $labels.host_name }} keeps losing telemetry, so its metrics read low."
          threshold: A loss at least every 5m, for 10m. This is our own choice.
          runbook_url: docs/troubleshooting.md#nixltelemetrylost
