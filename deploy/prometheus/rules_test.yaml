# promtool test rules rules_test.yaml
#
# Each case has series that must fire, and others, or earlier times, that must not.

rule_files: [rules.yaml]
evaluation_interval: 1m

tests:
  - name: a port that is down, and virtual functions
    input_series:
      - {series: 'rdma_port_status{host_name="a", rack="12", rdma_device_name="pf", rdma_port_number="1", rdma_port_condition="down"}', values: 0 1x4 0x5}
      # It mirrors its parent, and has just moved from the host to a pod.
      - {series: 'rdma_port_status{host_name="a", instance="pod", rdma_device_name="vf", rdma_port_number="1", rdma_port_condition="down"}', values: 0 1x4 0x5}
      - {series: 'rdma_device_info{host_name="a", instance="pod", rdma_device_name="vf", rdma_device_parent="pf"}', values: 1x10}
      - {series: 'rdma_device_info{host_name="a", instance="a", rdma_device_name="vf", rdma_device_parent="pf"}', values: "1"}
      # On another host, one is down alone. Its parent has been renamed.
      - {series: 'rdma_port_status{host_name="b", rdma_device_name="vf", rdma_port_number="1", rdma_port_condition="down"}', values: 0 1x4 0x5}
      - {series: 'rdma_port_status{host_name="b", rdma_device_name="pf", rdma_port_number="1", rdma_port_condition="down"}', values: 0x10}
      - {series: 'rdma_device_info{host_name="b", rdma_device_name="vf", rdma_device_parent="pf"}', values: 1x10}
      - {series: 'rdma_device_info{host_name="b", rdma_device_name="vf", rdma_device_parent="old"}', values: "1"}
    alert_rule_test:
      - {alertname: RDMAPortDown, eval_time: 1m}
      - alertname: RDMAPortDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, host_name: a, rack: "12", rdma_device_name: pf, rdma_port_number: "1", rdma_port_condition: down}
            exp_annotations:
              summary: pf port 1 on a is down.
              threshold: The receiver's verdict. Waiting 1m is our own choice.
              runbook_url: docs/troubleshooting.md#rdmaportdown
          - exp_labels: {severity: critical, host_name: b, rdma_device_name: vf, rdma_port_number: "1", rdma_port_condition: down}
            exp_annotations:
              summary: vf port 1 on b is down.
              threshold: The receiver's verdict. Waiting 1m is our own choice.
              runbook_url: docs/troubleshooting.md#rdmaportdown
      - {alertname: RDMAPortDown, eval_time: 6m}
      - {alertname: RDMAPortFlapping, eval_time: 2m}

  - name: which port of its parent a virtual function mirrors
    input_series:
      # The uplink, whatever its number, but only in the conditions that it has.
      - {series: 'rdma_device_info{host_name="switchdev", rdma_device_name="vf", rdma_device_parent="pf"}', values: "1"}
      - {series: 'rdma_port_status{host_name="switchdev", rdma_device_name="pf", rdma_port_number="9", rdma_port_condition="down"}', values: "1"}
      - {series: 'rdma_port_status{host_name="switchdev", rdma_device_name="pf", rdma_port_number="9", rdma_port_condition="degraded"}', values: "0"}
      - {series: 'rdma_port_status{host_name="switchdev", rdma_device_name="vf", rdma_port_number="1", rdma_port_condition="down"}', values: "1"}
      - {series: 'rdma_port_status{host_name="switchdev", rdma_device_name="vf", rdma_port_number="1", rdma_port_condition="degraded"}', values: "1"}
      # With two ports each, only the one of the same number.
      - {series: 'rdma_device_info{host_name="dual", rdma_device_name="vf", rdma_device_parent="pf"}', values: "1"}
      - {series: 'rdma_port_status{host_name="dual", rdma_device_name="pf", rdma_port_number="1", rdma_port_condition="down"}', values: "0"}
      - {series: 'rdma_port_status{host_name="dual", rdma_device_name="pf", rdma_port_number="2", rdma_port_condition="down"}', values: "1"}
      - {series: 'rdma_port_status{host_name="dual", rdma_device_name="vf", rdma_port_number="1", rdma_port_condition="down"}', values: "1"}
      - {series: 'rdma_port_status{host_name="dual", rdma_device_name="vf", rdma_port_number="2", rdma_port_condition="down"}', values: "1"}
    promql_expr_test:
      - expr: sum without () (rdma:port_fault:info)
        eval_time: 0m
        exp_samples:
          - {labels: '{host_name="switchdev", rdma_device_name="pf", rdma_port_number="9", rdma_port_condition="down"}', value: 1}
          - {labels: '{host_name="switchdev", rdma_device_name="vf", rdma_port_number="1", rdma_port_condition="degraded"}', value: 1}
          - {labels: '{host_name="dual", rdma_device_name="pf", rdma_port_number="2", rdma_port_condition="down"}', value: 1}
          - {labels: '{host_name="dual", rdma_device_name="vf", rdma_port_number="1", rdma_port_condition="down"}', value: 1}

  - name: flapping and degraded
    input_series:
      - {series: 'rdma_port_status{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="flapping"}', values: 0 1x9 0}
      - {series: 'rdma_port_status{host_name="a", rdma_device_name="d", rdma_port_number="2", rdma_port_condition="degraded"}', values: 0 1x9 0}
    alert_rule_test:
      - {alertname: RDMAPortFlapping, eval_time: 0m}
      - alertname: RDMAPortFlapping
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, host_name: a, rdma_device_name: d, rdma_port_number: "1", rdma_port_condition: flapping}
            exp_annotations:
              summary: d port 1 on a is flapping.
              threshold: The receiver's health.flap_count and health.flap_window. Their defaults are our own choice.
              runbook_url: docs/troubleshooting.md#rdmaportflapping
      - {alertname: RDMAPortDegraded, eval_time: 5m}
      - alertname: RDMAPortDegraded
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, host_name: a, rdma_device_name: d, rdma_port_number: "2", rdma_port_condition: degraded}
            exp_annotations:
              summary: d port 2 on a is slower than it should be.
              threshold: The receiver's health.expect, the best speed seen, or the PCIe limits. Waiting 5m is our own choice.
              runbook_url: docs/troubleshooting.md#rdmaportdegraded

  - name: which jobs are on an unhealthy link
    input_series:
      - {series: 'rdma_port_status{host_name="a", instance="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="flapping"}', values: "1"}
      - {series: 'rdma_port_status{host_name="a", instance="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="degraded"}', values: "1"}
      - {series: 'rdma_port_status{host_name="a", instance="a", rdma_device_name="d", rdma_port_number="2", rdma_port_condition="down"}', values: "0"}
      - {series: 'rdma_port_up{host_name="a", instance="a", rdma_device_name="d", rdma_port_number="1"}', values: "1"}
      - {series: 'rdma_workload_queue_pair_count{host_name="a", instance="job1", rdma_device_name="d", rdma_port_number="1", rdma_queue_pair_state="RTS"}', values: "8"}
      - {series: 'rdma_workload_queue_pair_count{host_name="a", instance="job1", rdma_device_name="d", rdma_port_number="1", rdma_queue_pair_state="ERR"}', values: "2"}
      - {series: 'rdma_workload_queue_pair_count{host_name="a", instance="job2", rdma_device_name="d", rdma_port_number="1", rdma_queue_pair_state="RTS"}', values: "1"}
      - {series: 'rdma_workload_queue_pair_count{host_name="a", instance="other port", rdma_device_name="d", rdma_port_number="2", rdma_queue_pair_state="RTS"}', values: "1"}
      - {series: 'rdma_workload_queue_pair_count{host_name="b", instance="other host", rdma_device_name="d", rdma_port_number="1", rdma_queue_pair_state="RTS"}', values: "1"}
      - {series: 'rdma_port_up{host_name="a", instance="pod", rdma_workload_kind="pod", rdma_device_name="vf", rdma_port_number="1"}', values: "0"}
      - {series: 'rdma_port_status{host_name="a", instance="pod", rdma_workload_kind="pod", rdma_device_name="vf", rdma_port_number="1", rdma_port_condition="down"}', values: "1"}
    promql_expr_test:
      - expr: sum by (instance, rdma_port_condition) (rdma:workload_on_unhealthy_link:info)
        eval_time: 0m
        exp_samples:
          - {labels: '{instance="job1", rdma_port_condition="flapping"}', value: 1}
          - {labels: '{instance="job1", rdma_port_condition="degraded"}', value: 1}
          - {labels: '{instance="job2", rdma_port_condition="flapping"}', value: 1}
          - {labels: '{instance="job2", rdma_port_condition="degraded"}', value: 1}
          - {labels: '{instance="pod", rdma_port_condition="down"}', value: 1}

  - name: workloads whose queue pairs are not listed
    input_series:
      - {series: 'rdma_port_up{host_name="a", instance="a", rdma_device_name="dual", rdma_port_number="1"}', values: "1"}
      # This port's state cannot be read.
      - {series: 'rdma_port_status{host_name="a", instance="a", rdma_device_name="dual", rdma_port_number="2", rdma_port_condition="down"}', values: "1"}
      - {series: 'rdma_port_up{host_name="b", instance="b", rdma_device_name="dual", rdma_port_number="3"}', values: "1"}
      - {series: 'rdma_port_up{host_name="a", instance="a", rdma_device_name="switchdev", rdma_port_number="17"}', values: "1"}
      - {series: 'rdma_workload_object_count{host_name="a", instance="ucx", rdma_device_name="dual", rdma_object_type="ctx"}', values: "2"}
      - {series: 'rdma_workload_object_count{host_name="a", instance="ucx", rdma_device_name="switchdev", rdma_object_type="ctx"}', values: "2"}
      # Its only queue pair has no port yet.
      - {series: 'rdma_workload_object_count{host_name="a", instance="starting", rdma_device_name="dual", rdma_object_type="ctx"}', values: "2"}
      - {series: 'rdma_workload_queue_pair_count{host_name="a", instance="starting", rdma_device_name="dual", rdma_port_number="0"}', values: "1"}
      # Its queue pairs say which port of one device it uses, and nothing about the other device.
      - {series: 'rdma_workload_object_count{host_name="a", instance="listed", rdma_device_name="dual", rdma_object_type="ctx"}', values: "2"}
      - {series: 'rdma_workload_queue_pair_count{host_name="a", instance="listed", rdma_device_name="dual", rdma_port_number="1"}', values: "1"}
      - {series: 'rdma_workload_object_count{host_name="a", instance="listed", rdma_device_name="switchdev", rdma_object_type="ctx"}', values: "2"}
      # It owns the device, and its port has a label that its context lacks.
      - {series: 'rdma_port_up{host_name="a", instance="owner", rdma_workload_kind="pod", rdma_device_name="vf", rdma_port_number="1", rdma_port_lid="7"}', values: "1"}
      - {series: 'rdma_workload_object_count{host_name="a", instance="owner", rdma_device_name="vf", rdma_object_type="ctx"}', values: "2"}
    promql_expr_test:
      - expr: sum by (instance, rdma_device_name, rdma_port_number) (rdma:workload_port:info)
        eval_time: 0m
        exp_samples:
          - {labels: '{instance="ucx", rdma_device_name="dual", rdma_port_number="1"}', value: 1}
          - {labels: '{instance="ucx", rdma_device_name="dual", rdma_port_number="2"}', value: 1}
          - {labels: '{instance="ucx", rdma_device_name="switchdev", rdma_port_number="17"}', value: 1}
          - {labels: '{instance="starting", rdma_device_name="dual", rdma_port_number="1"}', value: 1}
          - {labels: '{instance="starting", rdma_device_name="dual", rdma_port_number="2"}', value: 1}
          - {labels: '{instance="listed", rdma_device_name="dual", rdma_port_number="1"}', value: 1}
          - {labels: '{instance="listed", rdma_device_name="switchdev", rdma_port_number="17"}', value: 1}
          - {labels: '{instance="owner", rdma_device_name="vf", rdma_port_number="1"}', value: 1}
      - expr: sum by (instance, rdma_device_name, rdma_port_number) (rdma:workload_on_unhealthy_link:info)
        eval_time: 0m
        exp_samples:
          - {labels: '{instance="ucx", rdma_device_name="dual", rdma_port_number="2"}', value: 1}
          - {labels: '{instance="starting", rdma_device_name="dual", rdma_port_number="2"}', value: 1}

  - name: a read that fails once, at 4m and again at 20m, restarts no wait and ends no alert
    input_series:
      - {series: 'rdma_source_up{host_name="a", rdma_source_name="sysfs"}', values: 1x3 0 1x14 0 1x4}
      - {series: 'rdma_port_status{host_name="a", rdma_device_name="pf", rdma_port_number="1", rdma_port_condition="down"}', values: &gaps 1x3 stale 1x14 stale 1x4}
      - {series: 'rdma_port_status{host_name="a", rdma_device_name="pf", rdma_port_number="1", rdma_port_condition="flapping"}', values: *gaps}
      - {series: 'rdma_port_status{host_name="a", rdma_device_name="pf", rdma_port_number="1", rdma_port_condition="degraded"}', values: *gaps}
      - {series: 'rdma_port_status{host_name="a", rdma_device_name="vf", rdma_port_number="1", rdma_port_condition="flapping"}', values: *gaps}
      - {series: 'rdma_device_info{host_name="a", rdma_device_name="vf", rdma_device_parent="pf"}', values: *gaps}
      - {series: 'rdma_device_info{host_name="a", rdma_device_name="gone", rdma_device_virtual="false", rdma_device_pci_address="1"}', values: 1 stale}
      - {series: 'rdma_device_missing{host_name="a"}', values: *gaps}
      - {series: 'rdma_counter_saturated{host_name="a", rdma_device_name="pf", rdma_port_number="1", rdma_counter_name="symbol_error"}', values: *gaps}
    promql_expr_test:
      # The minutes, of the first 23, in which each alert fired.
      - expr: sum by (alertname) (count_over_time(ALERTS{alertstate="firing"}[1h]))
        eval_time: 22m
        exp_samples:
          - {labels: '{alertname="RDMAPortFlapping"}', value: 23}
          - {labels: '{alertname="RDMAPortDown"}', value: 22}
          - {labels: '{alertname="RDMAPortDegraded"}', value: 18}
          - {labels: '{alertname="RDMADeviceMissing"}', value: 18}
          - {labels: '{alertname="RDMADeviceVanished"}', value: 17}
          - {labels: '{alertname="RDMACounterSaturated"}', value: 8}
          - {labels: '{alertname="RDMASymbolErrors"}', value: 8}

  - name: a port that goes down as its device is removed raises no alert
    input_series:
      - {series: 'rdma_source_up{host_name="a", rdma_source_name="sysfs"}', values: 1x5}
      - {series: 'rdma_source_up{host_name="a", rdma_source_name="namespaces"}', values: 0x5}
      - {series: 'rdma_port_status{host_name="a", rdma_device_name="vf", rdma_port_number="1", rdma_port_condition="down"}', values: 0 1 stale}
    alert_rule_test:
      - {alertname: RDMAPortDown, eval_time: 2m}

  - name: a missing device
    input_series:
      - {series: 'rdma_device_missing{host_name="a"}', values: 2x10}
      - {series: 'rdma_device_missing{host_name="booting"}', values: 8 8 8 0x7}
    alert_rule_test:
      - {alertname: RDMADeviceMissing, eval_time: 2m}
      - alertname: RDMADeviceMissing
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, host_name: a}
            exp_annotations:
              summary: a lacks 2 of its expected RDMA devices.
              threshold: The receiver's health.expect. Waiting 5m, for drivers to load, is our own choice.
              runbook_url: docs/troubleshooting.md#rdmadevicemissing

  - name: symbol errors
    input_series:
      - {series: 'rdma_symbol_error_total{host_name="a", rdma_device_name="ib", rdma_port_number="1"}', values: 0+2x30}
      - {series: 'rdma_phy_errors_total{host_name="a", rdma_device_name="roce", rdma_port_number="1", error_type="crc"}', values: 0+2x30}
      - {series: 'rdma_phy_errors_total{host_name="a", rdma_device_name="roce", rdma_port_number="1", error_type="symbol"}', values: 0+9x30}
      - {series: 'rdma_symbol_error_total{host_name="a", rdma_device_name="replugged", rdma_port_number="1"}', values: 0x19 5000x10}
      - {series: 'rdma_symbol_error_total{host_name="a", rdma_device_name="cleared", rdma_port_number="1"}', values: 900x19 0x10}
    alert_rule_test:
      - {alertname: RDMASymbolErrors, eval_time: 15m}
      - alertname: RDMASymbolErrors
        eval_time: 28m
        exp_alerts:
          - exp_labels: {severity: warning, host_name: a, rdma_device_name: ib, rdma_port_number: "1"}
            exp_annotations:
              summary: ib port 1 on a keeps receiving damaged data.
              threshold: More than 10 uncorrected errors in 10m, or a full counter, for 15m. This is our own choice.
              runbook_url: docs/troubleshooting.md#rdmasymbolerrors
          - exp_labels: {severity: warning, host_name: a, rdma_device_name: roce, rdma_port_number: "1"}
            exp_annotations:
              summary: roce port 1 on a keeps receiving damaged data.
              threshold: More than 10 uncorrected errors in 10m, or a full counter, for 15m. This is our own choice.
              runbook_url: docs/troubleshooting.md#rdmasymbolerrors

  - name: a pod dies in a short outage, and its device returns to the host
    input_series:
      - {series: 'rdma_port_status{host_name="a", instance="a", rdma_device_name="pf", rdma_port_number="1", rdma_port_condition="down"}', values: 0 1 0x8}
      - {series: 'rdma_port_status{host_name="a", instance="pod", rdma_device_name="vf", rdma_port_number="1", rdma_port_condition="down"}', values: 0 1 stale}
      - {series: 'rdma_port_status{host_name="a", instance="a", rdma_device_name="vf", rdma_port_number="1", rdma_port_condition="down"}', values: _x2 0x3 1x3}
      - {series: 'rdma_device_info{host_name="a", rdma_device_name="vf", rdma_device_parent="pf"}', values: 1x10}
      - {series: 'rdma_workload_queue_pair_count{host_name="a", instance="job", rdma_device_name="vf", rdma_port_number="1"}', values: 1x10}
    promql_expr_test:
      - {expr: "rdma:workload_on_unhealthy_link:info", eval_time: 4m}
    alert_rule_test:
      - {alertname: RDMAPortDown, eval_time: 4m}
      - alertname: RDMAPortDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, host_name: a, instance: a, rdma_device_name: vf, rdma_port_number: "1", rdma_port_condition: down}
            exp_annotations:
              summary: vf port 1 on a is down.
              threshold: The receiver's verdict. Waiting 1m is our own choice.
              runbook_url: docs/troubleshooting.md#rdmaportdown

  - name: without host names, a fault is kept and no other host is blamed
    input_series:
      - {series: 'rdma_port_status{instance="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down"}', values: "1"}
      - {series: 'rdma_port_status{instance="b", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down"}', values: 0x2}
      - {series: 'rdma_workload_queue_pair_count{instance="b/job", rdma_device_name="d", rdma_port_number="1"}', values: 1x2}
    promql_expr_test:
      - {expr: "rdma:workload_on_unhealthy_link:info", eval_time: 2m}
      - expr: sum by (instance) (rdma:port_fault:info)
        eval_time: 2m
        exp_samples: [{labels: '{instance="a"}', value: 1}]

  - name: a vanished adapter
    input_series:
      - {series: 'rdma_source_up{host_name="a", rdma_source_name="sysfs"}', values: 1x70}
      - {series: 'rdma_device_info{host_name="a", rack="12", rdma_device_name="gone", rdma_device_virtual="false", rdma_device_pci_address="1"}', values: 1x5 stale}
      - {series: 'rdma_device_info{host_name="a", rdma_device_name="old", rdma_device_virtual="false", rdma_device_pci_address="2"}', values: 1x5 stale}
      - {series: 'rdma_device_info{host_name="a", rdma_device_name="renamed", rdma_device_virtual="false", rdma_device_pci_address="2"}', values: _x6 1x64}
      - {series: 'rdma_device_info{host_name="a", rdma_device_name="moved", rdma_device_virtual="false", rdma_device_pci_address="3"}', values: 1x5 stale}
      - {series: 'rdma_device_info{host_name="a", instance="pod", rdma_device_name="moved", rdma_device_virtual="false", rdma_device_pci_address="3"}', values: _x6 1x64}
      - {series: 'rdma_device_info{host_name="a", rdma_device_name="vf", rdma_device_virtual="true", rdma_device_pci_address="4"}', values: 1x5 stale}
      - {series: 'rdma_source_up{host_name="silent", rdma_source_name="sysfs"}', values: 1x5}
      - {series: 'rdma_device_info{host_name="silent", rdma_device_name="d", rdma_device_virtual="false", rdma_device_pci_address="1"}', values: 1x5}
      - {series: 'rdma_source_up{host_name="blind", rdma_source_name="sysfs"}', values: 1x5 0x64}
      - {series: 'rdma_device_info{host_name="blind", rdma_device_name="d", rdma_device_virtual="false", rdma_device_pci_address="1"}', values: 1x5 stale}
    alert_rule_test:
      - {alertname: RDMADeviceVanished, eval_time: 10m}
      - alertname: RDMADeviceVanished
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, host_name: a, rack: "12", rdma_device_virtual: "false", rdma_device_pci_address: "1"}
            exp_annotations:
              summary: The adapter at 1 on a has vanished.
              threshold: Absent for 5m after being seen within the last hour. This is our own choice.
              runbook_url: docs/troubleshooting.md#rdmadevicevanished
      - {alertname: RDMADeviceVanished, eval_time: 66m}

  - name: symbol errors that fill their counter within minutes
    input_series:
      - {series: 'rdma_symbol_error_total{host_name="a", rdma_device_name="d", rdma_port_number="1"}', values: 0 30000 60000 65535x40}
      - {series: 'rdma_counter_saturated{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_counter_name="symbol_error"}', values: _x3 1x40}
      - {series: 'rdma_counter_saturated{host_name="a", rdma_device_name="other", rdma_port_number="1", rdma_counter_name="link_downed"}', values: 1x40}
    alert_rule_test:
      - {alertname: RDMASymbolErrors, eval_time: 15m}
      - alertname: RDMASymbolErrors
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, host_name: a, rdma_device_name: d, rdma_port_number: "1"}
            exp_annotations:
              summary: d port 1 on a keeps receiving damaged data.
              threshold: More than 10 uncorrected errors in 10m, or a full counter, for 15m. This is our own choice.
              runbook_url: docs/troubleshooting.md#rdmasymbolerrors

  - name: a saturated counter
    input_series:
      - {series: 'rdma_counter_saturated{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_counter_name="link_downed"}', values: 1x15}
      - {series: 'rdma_counter_saturated{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_counter_name="port_xmit_wait"}', values: 1x15}
    alert_rule_test:
      - {alertname: RDMACounterSaturated, eval_time: 14m}
      - alertname: RDMACounterSaturated
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: info, host_name: a, rdma_device_name: d, rdma_port_number: "1", rdma_counter_name: link_downed}
            exp_annotations:
              summary: link_downed of d port 1 on a is stuck at its maximum.
              threshold: The counter's width in the kernel. Waiting 15m is our own choice.
              runbook_url: docs/troubleshooting.md#rdmacountersaturated

  - name: pause share
    input_series:
      - {series: 'rdma_pfc_pause_time_seconds_total{host_name="a", network_interface_name="eth0", rdma_priority="3", network_io_direction="receive"}', values: 0+15x20}
      - {series: 'rdma_pfc_pause_time_seconds_total{host_name="a", network_interface_name="eth0", rdma_priority="3", network_io_direction="transmit"}', values: 0+3x20}
    alert_rule_test:
      - {alertname: RDMAPauseShareHigh, eval_time: 10m}
      - alertname: RDMAPauseShareHigh
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, host_name: a, network_interface_name: eth0, rdma_priority: "3", network_io_direction: receive}
            exp_annotations:
              summary: Priority 3 of eth0 on a is paused 25% of the time (receive).
              threshold: Paused more than 10% of the time, for 10m. This is our own choice.
              runbook_url: docs/troubleshooting.md#rdmapausesharehigh

  - name: retransmits
    input_series:
      - {series: 'rdma_packet_seq_err_total{host_name="a", rdma_device_name="mlx5", rdma_port_number="1"}', values: 0+60x20}
      - {series: 'rdma_local_ack_timeout_err_total{host_name="a", rdma_device_name="mlx5", rdma_port_number="1"}', values: 0+60x20}
      - {series: 'rdma_roce_adp_retrans_total{host_name="a", rdma_device_name="mlx5", rdma_port_number="1"}', values: 0+60x20}
      - {series: 'rdma_port_packets_total{host_name="a", rdma_device_name="mlx5", rdma_port_number="1", network_io_direction="transmit"}', values: 0+6000x20}
      - {series: 'rdma_port_packets_total{host_name="a", rdma_device_name="mlx5", rdma_port_number="1", network_io_direction="receive"}', values: 0+1x20}
      - {series: 'rdma_driver_counter_total{host_name="a", rdma_device_name="efa", rdma_port_number="1", rdma_counter_name="retrans_pkts"}', values: 0+120x20}
      - {series: 'rdma_driver_counter_total{host_name="a", rdma_device_name="efa", rdma_port_number="1", rdma_counter_name="retrans_bytes"}', values: 0+99999x20}
      - {series: 'rdma_port_packets_total{host_name="a", rdma_device_name="efa", rdma_port_number="1", network_io_direction="transmit"}', values: 0+6000x20}
      - {series: 'rdma_packet_seq_err_total{host_name="a", rdma_device_name="busy", rdma_port_number="1"}', values: 0+600x20}
      - {series: 'rdma_port_packets_total{host_name="a", rdma_device_name="busy", rdma_port_number="1", network_io_direction="transmit"}', values: 0+6000000x20}
      - {series: 'rdma_packet_seq_err_total{host_name="a", rdma_device_name="idle", rdma_port_number="1"}', values: 0+1x20}
      - {series: 'rdma_port_packets_total{host_name="a", rdma_device_name="idle", rdma_port_number="1", network_io_direction="transmit"}', values: 0+2x20}
    alert_rule_test:
      - {alertname: RDMARetransmitsHigh, eval_time: 10m}
      - alertname: RDMARetransmitsHigh
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, host_name: a, rdma_device_name: mlx5, rdma_port_number: "1"}
            exp_annotations:
              summary: mlx5 port 1 on a retransmits for 3% of its packets.
              threshold: More than 1 a second and 0.1% of the packets sent, for 10m. This is our own choice.
              runbook_url: docs/troubleshooting.md#rdmaretransmitshigh
          - exp_labels: {severity: warning, host_name: a, rdma_device_name: efa, rdma_port_number: "1"}
            exp_annotations:
              summary: efa port 1 on a retransmits for 2% of its packets.
              threshold: More than 1 a second and 0.1% of the packets sent, for 10m. This is our own choice.
              runbook_url: docs/troubleshooting.md#rdmaretransmitshigh

  - name: retransmits in switchdev mode, where they are the device's and packets are the uplink's
    input_series:
      - {series: 'rdma_packet_seq_err_total{host_name="a", rdma_device_name="lossy", rdma_port_number="0"}', values: 0+120x20}
      - {series: 'rdma_port_packets_total{host_name="a", rdma_device_name="lossy", rdma_port_number="9", network_io_direction="transmit", network_interface_name="eth0"}', values: 0+6000x20}
      - {series: 'rdma_port_packets_total{host_name="a", rdma_device_name="lossy", rdma_port_number="9", network_io_direction="receive"}', values: 0+6000x20}
      # Only one of its uplinks is idle.
      - {series: 'rdma_packet_seq_err_total{host_name="a", rdma_device_name="bond", rdma_port_number="0"}', values: 0+120x20}
      - {series: 'rdma_port_packets_total{host_name="a", rdma_device_name="bond", rdma_port_number="1", network_io_direction="transmit"}', values: 0+6000000x20}
      - {series: 'rdma_port_packets_total{host_name="a", rdma_device_name="bond", rdma_port_number="9", network_io_direction="transmit"}', values: 0+1x20}
    alert_rule_test:
      - alertname: RDMARetransmitsHigh
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, host_name: a, rdma_device_name: lossy, rdma_port_number: "0"}
            exp_annotations:
              summary: lossy on a retransmits for 2% of its packets.
              threshold: More than 1 a second and 0.1% of the packets sent, for 10m. This is our own choice.
              runbook_url: docs/troubleshooting.md#rdmaretransmitshigh

  - name: a retransmit that both port and device count is counted once
    input_series:
      - {series: 'rdma_driver_counter_total{host_name="a", rdma_device_name="mlx4", rdma_port_number="0", rdma_counter_name="sq_num_oos"}', values: 0+180x20}
      - {series: 'rdma_driver_counter_total{host_name="a", rdma_device_name="mlx4", rdma_port_number="1", rdma_counter_name="sq_num_oos"}', values: 0+60x20}
      - {series: 'rdma_driver_counter_total{host_name="a", rdma_device_name="mlx4", rdma_port_number="2", rdma_counter_name="sq_num_oos"}', values: 0+120x20}
      - {series: 'rdma_driver_counter_total{host_name="a", rdma_device_name="cxgb4", rdma_port_number="0", rdma_counter_name="ip4RetransSegs"}', values: 0+60x20}
      - {series: 'rdma_driver_counter_total{host_name="a", rdma_device_name="cxgb4", rdma_port_number="0", rdma_counter_name="ip6RetransSegs"}', values: 0+180x20}
    promql_expr_test:
      - expr: sum by (rdma_device_name, rdma_port_number) (rdma:port_retransmits:rate5m)
        eval_time: 20m
        exp_samples:
          - {labels: '{rdma_device_name="mlx4", rdma_port_number="1"}', value: 1}
          - {labels: '{rdma_device_name="mlx4", rdma_port_number="2"}', value: 2}
          - {labels: '{rdma_device_name="cxgb4", rdma_port_number="0"}', value: 4}

  - name: stalled collection
    input_series:
      - {series: 'rdma_source_up{host_name="a", rack="12", rdma_source_name="sysfs"}', values: 1x5}
      - {series: 'rdma_source_up{host_name="a", rack="12", rdma_source_name="netlink"}', values: 1x5}
      - {series: 'rdma_source_up{host_name="restarted", rdma_source_name="sysfs"}', values: 1x5 _x3 1x70}
      - {series: 'rdma_source_up{host_name="retagged", rack="1", rdma_source_name="sysfs"}', values: 1x5}
      - {series: 'rdma_source_up{host_name="retagged", rack="2", rdma_source_name="sysfs"}', values: _x6 1x70}
    alert_rule_test:
      - {alertname: RDMACollectionStalled, eval_time: 9m}
      - alertname: RDMACollectionStalled
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, host_name: a, rack: "12"}
            exp_annotations:
              summary: a has stopped reporting RDMA metrics.
              threshold: Silent for 5m after reporting within the last hour. This is our own choice.
              runbook_url: docs/troubleshooting.md#rdmacollectionstalled
      - {alertname: RDMACollectionStalled, eval_time: 66m}

  - name: failing reads and sources
    input_series:
      - {series: 'rdma_device_read_errors_total{host_name="a", rdma_device_name="refusing"}', values: 0 3x32 4x32 5x32}
      - {series: 'rdma_device_read_errors_total{host_name="a", rdma_device_name="reset"}', values: 0x39 9x60}
      - {series: 'rdma_source_up{host_name="a", rdma_source_name="kubernetes"}', values: 0x20}
      - {series: 'rdma_source_up{host_name="a", rdma_source_name="sysfs"}', values: 1x20}
      - {series: 'rdma_source_up{host_name="b", rdma_source_name="sysfs"}', values: 0x20}
    alert_rule_test:
      - {alertname: RDMAReadsFailing, eval_time: 40m}
      - alertname: RDMAReadsFailing
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning, host_name: a, rdma_device_name: refusing}
            exp_annotations:
              summary: Reads of refusing on a keep failing or timing out.
              threshold: A failure at least every 35m, for 40m. This is our own choice.
              runbook_url: docs/troubleshooting.md#rdmareadsfailing
      - {alertname: RDMASourceDown, eval_time: 14m}
      - alertname: RDMASourceDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: info, host_name: a, rdma_source_name: kubernetes}
            exp_annotations:
              summary: The source kubernetes does not work on a.
              threshold: The receiver's own report. Waiting 15m is our own choice.
              runbook_url: docs/troubleshooting.md#rdmasourcedown
          - exp_labels: {severity: warning, host_name: b, rdma_source_name: sysfs}
            exp_annotations:
              summary: The source sysfs does not work on b.
              threshold: The receiver's own report. Waiting 15m is our own choice.
              runbook_url: docs/troubleshooting.md#rdmasourcedown

  - name: NIXL loss
    input_series:
      - {series: 'nixl_telemetry_overflows_total{host_name="a", nixl_agent_name="both"}', values: 0+1x20}
      - {series: 'nixl_telemetry_dropped_total{host_name="a", nixl_agent_name="both"}', values: 0+100x20}
      - {series: 'nixl_telemetry_dropped_total{host_name="a", nixl_agent_name="dropping"}', values: 0+100x20}
      - {series: 'nixl_telemetry_overflows_total{host_name="a", nixl_agent_name="once"}', values: 0x17 1x2}
      # Its format cannot tell of dropped events.
      - {series: 'nixl_telemetry_overflows_total{host_name="a", nixl_agent_name="old"}', values: 0+1x20}
    alert_rule_test:
      - {alertname: NIXLTelemetryLost, eval_time: 10m}
      - alertname: NIXLTelemetryLost
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, host_name: a, nixl_agent_name: both}
            exp_annotations:
              summary: The NIXL agent both on a keeps losing telemetry, so its metrics read low.
              threshold: A loss at least every 5m, for 10m. This is our own choice.
              runbook_url: docs/troubleshooting.md#nixltelemetrylost
          - exp_labels: {severity: warning, host_name: a, nixl_agent_name: old}
            exp_annotations:
              summary: The NIXL agent old on a keeps losing telemetry, so its metrics read low.
              threshold: A loss at least every 5m, for 10m. This is our own choice.
              runbook_url: docs/troubleshooting.md#nixltelemetrylost
          - exp_labels: {severity: warning, host_name: a, nixl_agent_name: dropping}
            exp_annotations:
              summary: The NIXL agent dropping on a keeps losing telemetry, so its metrics read low.
              threshold: A loss at least every 5m, for 10m. This is our own choice.
              runbook_url: docs/troubleshooting.md#nixltelemetrylost
