# promtool test rules rules_test.yaml
#
# Each case has series that must fire, and others, or earlier times, that must not.

rule_files: [rules.yaml]
evaluation_interval: 1m
group_eval_order: [rdma, rdma-survey, rdma-slow]

tests:
  - name: a port that is down has one alert, whose text follows the reason
    input_series:
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", instance="a", rack="12", rdma_port_condition="down", rdma_fault_reason="no_link", rdma_fault_detail="it has no link", rdma_fault_advice="check the cable", rdma_fault_cable="Module SN0042, to leaf-07 Ethernet17/1", rdma_fault_workloads="slurm_job/7"}', values: _ 1x2 stale}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", instance="a", rack="12", rdma_port_condition="down", rdma_fault_reason="no_subnet_manager", rdma_fault_advice="check the manager", rdma_fault_workloads="slurm_job/7"}', values: _x4 1 1 stale}
      - {series: 'rdma_port_up{host_name="a", rdma_device_name="d", rdma_port_number="1"}', values: 1 0x5 1x5}
      # This virtual function only shares the link.
      - {series: 'rdma_port_status{host_name="a", rdma_device_name="vf", rdma_port_number="1", rdma_port_condition="down"}', values: 0 1x4 0x5}
    alert_rule_test:
      - {alertname: RDMAPortDown, eval_time: 1m}
      - alertname: RDMAPortDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, host_name: a, rack: "12", rdma_device_name: d, rdma_port_number: "1", rdma_port_condition: down}
            exp_annotations:
              summary: d port 1 on a is down.
              description: |-
                Seen: it has no link.
                Cause: no_link. What to do: check the cable.
                Module SN0042, to leaf-07 Ethernet17/1.
                Workloads on the link when the fault began: slurm_job/7.
              threshold: The receiver's verdict. Waiting 1m is our own choice.
              runbook_url: docs/troubleshooting.md#rdmaportdown
      - alertname: RDMAPortDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, host_name: a, rack: "12", rdma_device_name: d, rdma_port_number: "1", rdma_port_condition: down}
            exp_annotations:
              summary: d port 1 on a is down.
              description: |-
                Cause: no_subnet_manager. What to do: check the manager.
                Workloads on the link when the fault began: slurm_job/7.
              threshold: The receiver's verdict. Waiting 1m is our own choice.
              runbook_url: docs/troubleshooting.md#rdmaportdown
      - {alertname: RDMAPortDown, eval_time: 6m}

  - name: each other verdict has one alert, after its wait
    input_series:
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d0", rdma_port_number="1", rdma_port_condition="flapping", rdma_fault_reason="falls", rdma_fault_advice="advice 0"}', values: _ 1x9}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d1", rdma_port_number="1", rdma_port_condition="unresponsive", rdma_fault_reason="firmware", rdma_fault_advice="advice 1"}', values: _ 1x9}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d2", rdma_port_number="1", rdma_port_condition="degraded", rdma_fault_reason="pcie", rdma_fault_advice="advice 2"}', values: _ 1x9}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d3", rdma_port_number="1", rdma_port_condition="failing", rdma_fault_reason="receive_errors", rdma_fault_advice="advice 3"}', values: _ 1x9}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d4", rdma_port_number="1", rdma_port_condition="failing", rdma_fault_reason="pcie", rdma_fault_advice="advice 4"}', values: _ 1x9}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d5", rdma_port_number="1", rdma_port_condition="congested", rdma_fault_reason="paused", rdma_fault_advice="advice 5"}', values: _ 1x9}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d6", rdma_port_number="1", rdma_port_condition="mismatched", rdma_fault_reason="speed", rdma_fault_advice="advice 6"}', values: _ 1x9}
    alert_rule_test:
      - {alertname: RDMAPortFlapping, eval_time: 0m}
      - alertname: RDMAPortFlapping
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, host_name: a, rdma_device_name: d0, rdma_port_number: "1", rdma_port_condition: flapping}
            exp_annotations:
              summary: d0 port 1 on a is flapping.
              description: |-
                Cause: falls. What to do: advice 0.
                Workloads on the link when the fault began: none.
              threshold: The receiver's health.flap_count and health.flap_window.
              runbook_url: docs/troubleshooting.md#rdmaportflapping
      - {alertname: RDMAPortUnresponsive, eval_time: 1m}
      - alertname: RDMAPortUnresponsive
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, host_name: a, rdma_device_name: d1, rdma_port_number: "1", rdma_port_condition: unresponsive}
            exp_annotations:
              summary: d1 port 1 on a does not answer.
              description: |-
                Cause: firmware. What to do: advice 1.
                Workloads on the link when the fault began: none.
              threshold: The receiver's verdict. Waiting 1m, for a reset to finish, is our own choice.
              runbook_url: docs/troubleshooting.md#rdmaportunresponsive
      - {alertname: RDMAPortDegraded, eval_time: 5m}
      - alertname: RDMAPortDegraded
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, host_name: a, rdma_device_name: d2, rdma_port_number: "1", rdma_port_condition: degraded}
            exp_annotations:
              summary: d2 port 1 on a is slower than it should be.
              description: |-
                Cause: pcie. What to do: advice 2.
                Workloads on the link when the fault began: none.
              threshold: The receiver's health.expect, the best speed seen, a bond's members, or the PCIe limits. Waiting 5m is our own choice.
              runbook_url: docs/troubleshooting.md#rdmaportdegraded
      - {alertname: RDMASymbolErrors, eval_time: 0m}
      - alertname: RDMASymbolErrors
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, host_name: a, rdma_device_name: d3, rdma_port_number: "1", rdma_port_condition: failing}
            exp_annotations:
              summary: d3 port 1 on a keeps receiving damaged data.
              description: |-
                Cause: receive_errors. What to do: advice 3.
                Workloads on the link when the fault began: none.
              threshold: The receiver's health.error_limit and health.flap_window.
              runbook_url: docs/troubleshooting.md#rdmasymbolerrors
      - {alertname: RDMAPortFailing, eval_time: 0m}
      - alertname: RDMAPortFailing
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, host_name: a, rdma_device_name: d4, rdma_port_number: "1", rdma_port_condition: failing}
            exp_annotations:
              summary: d4 port 1 on a works, but is going bad.
              description: |-
                Cause: pcie. What to do: advice 4.
                Workloads on the link when the fault began: none.
              threshold: The receiver's health.flap_count and health.flap_window, one uncorrected PCIe error, or the optic's own limits.
              runbook_url: docs/troubleshooting.md#rdmaportfailing
      - {alertname: RDMAPauseShareHigh, eval_time: 1m}
      - alertname: RDMAPauseShareHigh
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, host_name: a, rdma_device_name: d5, rdma_port_number: "1", rdma_port_condition: congested}
            exp_annotations:
              summary: d5 port 1 on a is held up by pause frames.
              description: |-
                Cause: paused. What to do: advice 5.
                Workloads on the link when the fault began: none.
              threshold: The receiver's health.pause_limit. Waiting 1m is our own choice.
              runbook_url: docs/troubleshooting.md#rdmapausesharehigh
      - {alertname: RDMAPortMismatched, eval_time: 5m}
      - alertname: RDMAPortMismatched
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, host_name: a, rdma_device_name: d6, rdma_port_number: "1", rdma_port_condition: mismatched}
            exp_annotations:
              summary: d6 port 1 on a differs from the host's other ports of its kind.
              description: |-
                Cause: speed. What to do: advice 6.
                Workloads on the link when the fault began: none.
              threshold: The only one that differs among four or more. Waiting 5m is our own choice.
              runbook_url: docs/troubleshooting.md#rdmaportmismatched

  - name: a fault of the scope port is never critical, and one without a scope is
    input_series:
      - {series: 'rdma_port_fault{host_name="port-down", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_scope="port"}', values: 1x9}
      - {series: 'rdma_port_fault{host_name="node-down", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_scope="node"}', values: 1x9}
      - {series: 'rdma_port_fault{host_name="old-down", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down"}', values: 1x9}
      - {series: 'rdma_port_fault{host_name="port-flapping", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="flapping", rdma_fault_scope="port"}', values: 1x9}
      - {series: 'rdma_port_fault{host_name="node-flapping", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="flapping", rdma_fault_scope="node"}', values: 1x9}
      - {series: 'rdma_port_fault{host_name="old-flapping", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="flapping"}', values: 1x9}
      - {series: 'rdma_port_fault{host_name="port-unresponsive", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="unresponsive", rdma_fault_scope="port"}', values: 1x9}
      - {series: 'rdma_port_fault{host_name="node-unresponsive", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="unresponsive", rdma_fault_scope="node"}', values: 1x9}
      - {series: 'rdma_port_fault{host_name="old-unresponsive", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="unresponsive"}', values: 1x9}
      - {series: 'rdma_port_fault{host_name="fabric-down", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_scope="fabric"}', values: 1x9}
      - {series: 'rdma_device_missing{host_name="spare"}', values: 2x9}
      - {series: 'rdma_device_vanished{host_name="spare", rdma_device_name="d0", rdma_device_expected="false", rdma_fault_scope="port"}', values: 1x9}
      - {series: 'rdma_device_vanished{host_name="spare", rdma_device_name="d1", rdma_device_expected="true", rdma_fault_scope="port"}', values: 1x9}
      - {series: 'rdma_device_missing{host_name="rail"}', values: 1x9}
      - {series: 'rdma_device_vanished{host_name="rail", rdma_device_name="d0", rdma_device_expected="true", rdma_fault_scope="node"}', values: 1x9}
    promql_expr_test:
      - expr: sum by (alertname, host_name, rdma_fault_scope, severity) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="RDMAPortDown", host_name="port-down", rdma_fault_scope="port", severity="warning"}', value: 1}
          - {labels: '{alertname="RDMAPortDown", host_name="node-down", rdma_fault_scope="node", severity="critical"}', value: 1}
          - {labels: '{alertname="RDMAPortDown", host_name="old-down", severity="critical"}', value: 1}
          - {labels: '{alertname="RDMAPortFlapping", host_name="port-flapping", rdma_fault_scope="port", severity="warning"}', value: 1}
          - {labels: '{alertname="RDMAPortFlapping", host_name="node-flapping", rdma_fault_scope="node", severity="critical"}', value: 1}
          - {labels: '{alertname="RDMAPortFlapping", host_name="old-flapping", severity="critical"}', value: 1}
          - {labels: '{alertname="RDMAPortUnresponsive", host_name="port-unresponsive", rdma_fault_scope="port", severity="warning"}', value: 1}
          - {labels: '{alertname="RDMAPortUnresponsive", host_name="node-unresponsive", rdma_fault_scope="node", severity="critical"}', value: 1}
          - {labels: '{alertname="RDMAPortUnresponsive", host_name="old-unresponsive", severity="critical"}', value: 1}
          - {labels: '{alertname="RDMAPortDown", host_name="fabric-down", rdma_fault_scope="fabric", severity="critical"}', value: 1}
          - {labels: '{alertname="RDMADeviceVanished", host_name="spare", rdma_fault_scope="port", severity="warning"}', value: 2}
          - {labels: '{alertname="RDMADeviceMissing", host_name="rail", rdma_fault_scope="node", severity="critical"}', value: 1}

  - name: a new scope makes a new alert only if the severity changes
    input_series:
      - {series: 'rdma_port_fault{host_name="link-returns", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_scope="node"}', values: 1x4 stale}
      - {series: 'rdma_port_fault{host_name="link-returns", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_scope="fabric"}', values: _x5 1x5}
      - {series: 'rdma_port_fault{host_name="upgraded", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down"}', values: 1x4 stale}
      - {series: 'rdma_port_fault{host_name="upgraded", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_scope="node"}', values: _x5 1x5}
      - {series: 'rdma_port_fault{host_name="now-needed", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_scope="port"}', values: 1x4 stale}
      - {series: 'rdma_port_fault{host_name="now-needed", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_scope="node"}', values: _x5 1x5}
      - {series: 'rdma_port_fault{host_name="set-down", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_scope="node"}', values: 1x4 stale}
      - {series: 'rdma_port_fault{host_name="set-down", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_scope="port"}', values: _x5 1x5}
    promql_expr_test:
      - expr: sum by (alertname, host_name, rdma_fault_scope, severity) (count_over_time(ALERTS{alertstate="firing"}[1h]))
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="RDMAPortDown", host_name="link-returns", rdma_fault_scope="node", severity="critical"}', value: 10}
          - {labels: '{alertname="RDMAPortDown", host_name="upgraded", severity="critical"}', value: 10}
          - {labels: '{alertname="RDMAPortDown", host_name="now-needed", rdma_fault_scope="port", severity="warning"}', value: 4}
          - {labels: '{alertname="RDMAPortDown", host_name="now-needed", rdma_fault_scope="node", severity="critical"}', value: 5}
          - {labels: '{alertname="RDMAPortDown", host_name="set-down", rdma_fault_scope="node", severity="critical"}', value: 4}
          - {labels: '{alertname="RDMAPortDown", host_name="set-down", rdma_fault_scope="port", severity="warning"}', value: 5}

  - name: a fault of the scope port hides only others of that scope
    input_series:
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="flapping", rdma_fault_scope="port"}', values: 1x9}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_scope="node"}', values: 1x9}
      - {series: 'rdma_port_fault{host_name="b", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="flapping", rdma_fault_scope="port"}', values: 1x9}
      - {series: 'rdma_port_fault{host_name="b", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_scope="port"}', values: 1x9}
      - {series: 'rdma_port_fault{host_name="c", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="unresponsive", rdma_fault_scope="port"}', values: 1x9}
      - {series: 'rdma_port_fault{host_name="c", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="flapping", rdma_fault_scope="port"}', values: 1x9}
      - {series: 'rdma_port_fault{host_name="c", rdma_device_name="d", rdma_port_number="2", rdma_port_condition="down", rdma_fault_scope="node"}', values: 1x9}
    promql_expr_test:
      - expr: sum by (alertname, host_name, rdma_fault_scope, severity) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="RDMAPortFlapping", host_name="a", rdma_fault_scope="port", severity="warning"}', value: 1}
          - {labels: '{alertname="RDMAPortDown", host_name="a", rdma_fault_scope="node", severity="critical"}', value: 1}
          - {labels: '{alertname="RDMAPortFlapping", host_name="b", rdma_fault_scope="port", severity="warning"}', value: 1}
          - {labels: '{alertname="RDMAPortUnresponsive", host_name="c", rdma_fault_scope="port", severity="warning"}', value: 1}
          - {labels: '{alertname="RDMAPortDown", host_name="c", rdma_fault_scope="node", severity="critical"}', value: 1}

  - name: a pause storm and a failing link alert within 3 minutes
    interval: 15s
    input_series:
      # Both begin at 40s. The storm has passed its limit in the scrape at 60s, and the errors rise for the third
      # time at 75s. Prometheus gets each verdict one scrape later, which just misses an evaluation.
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="storm", rdma_port_number="1", rdma_port_condition="congested", rdma_fault_reason="paused"}', values: _x5 1x20}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="errors", rdma_port_number="1", rdma_port_condition="failing", rdma_fault_reason="symbol_errors"}', values: _x6 1x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="RDMAPauseShareHigh"}', value: 1}
          - {labels: '{alertname="RDMASymbolErrors"}', value: 1}

  - name: one alert lasts for three hours, through restarts, a move to a pod and back, and a new reason
    input_series:
      # The collector is away for 10m from 20m on. At 60m it is killed, ends no series, and returns as another instance.
      - {series: 'rdma_source_up{host_name="a", instance="old", rdma_source_name="sysfs"}', values: 1x19 stale _x9 1x29}
      - {series: 'rdma_source_up{host_name="a", instance="new", rdma_source_name="sysfs"}', values: _x62 1x130}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", instance="old", rail="0", rdma_port_condition="down", rdma_fault_reason="no_link"}', values: 1x19 stale _x9 1x29}
      # The device is out of view for 2m on each of its moves.
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", instance="new", rail="0", rdma_port_condition="down", rdma_fault_reason="no_link"}', values: _x62 1x27 stale}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", instance="a/pod/1", k8s_pod_name="train-0", k8s_namespace_name="ml", rdma_workload_kind="pod", k8s_pod_label_app="train", experiment="7", rail="0", rdma_port_condition="down", rdma_fault_reason="no_link"}', values: _x92 1x27 stale}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", instance="new", rail="0", rdma_port_condition="down", rdma_fault_reason="disabled"}', values: _x122 1x57 stale}
      - {series: 'rdma_port_up{host_name="a", rdma_device_name="d", rdma_port_number="1", instance="new", rail="0"}', values: _x122 0x57 1x12}
    promql_expr_test:
      # The minutes in which each alert fired. An alert whose labels changed would be two series.
      - expr: count_over_time(ALERTS{alertstate="firing"}[2d])
        eval_time: 190m
        exp_samples:
          - {labels: '{alertname="RDMAPortDown", alertstate="firing", severity="critical", host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rail="0"}', value: 179}
          - {labels: '{alertname="RDMACollectionStalled", alertstate="firing", severity="warning", host_name="a"}', value: 6}

  - name: an alert that begins in a pod outlasts the pod
    input_series:
      - {series: 'rdma_source_up{host_name="a", rdma_source_name="sysfs"}', values: 1x20}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", instance="a/pod/1", k8s_pod_name="train-0", k8s_namespace_name="ml", rdma_workload_kind="pod", k8s_pod_label_app="train", experiment="7", rdma_port_condition="flapping", rdma_fault_reason="falls"}', values: 1x4 stale}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", instance="a", rdma_port_condition="flapping", rdma_fault_reason="falls"}', values: _x5 1x15}
    promql_expr_test:
      # The minutes in which each alert fired. An alert whose labels changed would be two series.
      - expr: count_over_time(ALERTS{alertstate="firing"}[2d])
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="RDMAPortFlapping", alertstate="firing", severity="critical", host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="flapping", k8s_pod_label_app="train", experiment="7"}', value: 21}

  - name: a scrape that fails while the rules are evaluated ends no alert
    input_series:
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="flapping", rdma_fault_reason="falls"}', values: 1x4 stale}
      # At 5m an earlier rule has still seen the port.
      - {series: 'rdma:port:info{host_name="a", rdma_device_name="d", rdma_port_number="1"}', values: 1x5 stale}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="RDMAPortFlapping"}', value: 1}

  - name: when an alert ends
    input_series:
      # The port was repaired while its collector was dead, so nothing ended the fault's series.
      - {series: 'rdma_source_up{host_name="repaired", rdma_source_name="sysfs"}', values: 1x40}
      - {series: 'rdma_port_fault{host_name="repaired", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_link"}', values: 1x9}
      - {series: 'rdma_port_up{host_name="repaired", rdma_device_name="d", rdma_port_number="1"}', values: 0x9 _ 1x29}
      # The port is in view, but is no longer judged.
      - {series: 'rdma_source_up{host_name="ignored", rdma_source_name="sysfs"}', values: 1x40}
      - {series: 'rdma_port_fault{host_name="ignored", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_link"}', values: 1x9 stale}
      - {series: 'rdma_port_up{host_name="ignored", rdma_device_name="d", rdma_port_number="1"}', values: 0x40}
      # The host falls silent, and RDMACollectionStalled takes over.
      - {series: 'rdma_source_up{host_name="silent", rdma_source_name="sysfs"}', values: 1x9 stale}
      - {series: 'rdma_port_fault{host_name="silent", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_link"}', values: 1x9 stale}
      # The adapter goes, and RDMADeviceMissing takes over.
      - {series: 'rdma_source_up{host_name="lost", rdma_source_name="sysfs"}', values: 1x40}
      - {series: 'rdma_port_fault{host_name="lost", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_link"}', values: 1x9 stale}
      - {series: 'rdma_device_missing{host_name="lost"}', values: 0x9 1x30}
      # The port goes down as its device is removed, and has no alert at all.
      - {series: 'rdma_source_up{host_name="removed", rdma_source_name="sysfs"}', values: 1x40}
      - {series: 'rdma_port_fault{host_name="removed", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_link"}', values: _x9 1 stale}
    promql_expr_test:
      # The minutes in which each alert fired.
      - expr: sum by (alertname, host_name) (count_over_time(ALERTS{alertstate="firing"}[2d]))
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="RDMAPortDown", host_name="repaired"}', value: 10}
          - {labels: '{alertname="RDMAPortDown", host_name="ignored"}', value: 9}
          - {labels: '{alertname="RDMAPortDown", host_name="silent"}', value: 23}
          - {labels: '{alertname="RDMACollectionStalled", host_name="silent"}', value: 27}
          - {labels: '{alertname="RDMAPortDown", host_name="lost"}', value: 12}
          - {labels: '{alertname="RDMADeviceMissing", host_name="lost"}', value: 26}

  - name: a bad cable has one alert
    input_series:
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="flapping", rdma_fault_reason="falls", rdma_fault_advice="replace the cable"}', values: 1x60}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_link"}', values: _x10 1x50}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="failing", rdma_fault_reason="symbol_errors"}', values: 1x60}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="degraded", rdma_fault_reason="speed"}', values: 1x9 stale}
      - {series: 'rdma_port_status{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="flapping"}', values: 1x60}
      - {series: 'rdma_counter_saturated{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_counter_name="link_downed"}', values: 1x60}
      - {series: 'rdma_port_retransmits_total{host_name="a", rdma_device_name="d", rdma_port_number="1"}', values: 0+600x60}
      - {series: 'rdma_port_packets_total{host_name="a", rdma_device_name="d", rdma_port_number="1", network_io_direction="transmit"}', values: 0+6000x60}
    alert_rule_test:
      - alertname: RDMAPortFlapping
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, host_name: a, rdma_device_name: d, rdma_port_number: "1", rdma_port_condition: flapping}
            exp_annotations:
              summary: d port 1 on a is flapping, and is down now.
              description: |-
                Cause: falls. What to do: replace the cable.
                Workloads on the link when the fault began: none.
              threshold: The receiver's health.flap_count and health.flap_window.
              runbook_url: docs/troubleshooting.md#rdmaportflapping
    promql_expr_test:
      # The minutes in which each alert fired.
      - expr: sum by (alertname) (count_over_time(ALERTS{alertstate="firing"}[2d]))
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="RDMAPortFlapping"}', value: 61}

  - name: RDMAPortFailing takes over when symbol errors stop and another reason remains
    input_series:
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="failing", rdma_fault_reason="symbol_errors"}', values: 1x9 stale}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="failing", rdma_fault_reason="falls"}', values: _x10 1x10}
    promql_expr_test:
      - {expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 9m, exp_samples: [{labels: '{alertname="RDMASymbolErrors"}', value: 1}]}
      - {expr: 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 10m, exp_samples: [{labels: '{alertname="RDMAPortFailing"}', value: 1}]}

  - name: a dying adapter has one alert
    interval: 15s
    input_series:
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_link"}', values: 1x40}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="2", rdma_port_condition="down", rdma_fault_reason="no_link"}', values: 1x40}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="unresponsive", rdma_fault_reason="firmware"}', values: _x3 1x37}
    promql_expr_test:
      - expr: count by (alertname) (count_over_time(ALERTS{alertstate="firing"}[1h]))
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="RDMAPortUnresponsive"}', value: 1}

  - name: a verdict explains a full counter and failed reads, but a bad cable explains no PCIe fault
    input_series:
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="noisy", rdma_port_number="1", rdma_port_condition="failing", rdma_fault_reason="symbol_errors"}', values: 1x60}
      - {series: 'rdma_counter_saturated{host_name="a", rdma_device_name="noisy", rdma_port_number="1", rdma_counter_name="symbol_error"}', values: 1x60}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="dead", rdma_port_number="1", rdma_port_condition="unresponsive", rdma_fault_reason="firmware"}', values: 1x60}
      - {series: 'rdma_port_status{host_name="a", rdma_device_name="dead", rdma_port_number="1", rdma_port_condition="unresponsive"}', values: 1x60}
      - {series: 'rdma_port_status{host_name="a", rdma_device_name="vf", rdma_port_number="1", rdma_port_condition="unresponsive"}', values: 1x60}
      - {series: 'rdma_device_read_errors_total{host_name="a", rdma_device_name="dead"}', values: 0+1x60}
      - {series: 'rdma_device_read_errors_total{host_name="a", rdma_device_name="vf"}', values: 0+1x60}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="both", rdma_port_number="1", rdma_port_condition="flapping", rdma_fault_reason="falls"}', values: 1x60}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="both", rdma_port_number="1", rdma_port_condition="failing", rdma_fault_reason="pcie"}', values: 1x60}
    promql_expr_test:
      # The minutes in which each alert fired.
      - expr: sum by (alertname) (count_over_time(ALERTS{alertstate="firing"}[2d]))
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="RDMASymbolErrors"}', value: 61}
          - {labels: '{alertname="RDMAPortUnresponsive"}', value: 60}
          - {labels: '{alertname="RDMAPortFlapping"}', value: 61}
          - {labels: '{alertname="RDMAPortFailing"}', value: 61}

  - name: a search for devices that fails once, at 4m and again at 20m, restarts no wait and ends no alert
    input_series:
      - {series: 'rdma_source_up{host_name="a", rdma_source_name="sysfs"}', values: 1x3 0 1x14 0 1x4}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d0", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_link"}', values: &gaps 1x3 stale 1x14 stale 1x4}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d1", rdma_port_number="1", rdma_port_condition="flapping", rdma_fault_reason="falls"}', values: *gaps}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d2", rdma_port_number="1", rdma_port_condition="degraded", rdma_fault_reason="speed"}', values: *gaps}
      - {series: 'rdma_counter_saturated{host_name="a", rdma_device_name="d0", rdma_port_number="1", rdma_counter_name="symbol_error"}', values: *gaps}
      - {series: 'rdma_source_up{host_name="b", rdma_source_name="sysfs"}', values: 1x3 0 1x14 0 1x4}
      - {series: 'rdma_device_missing{host_name="b"}', values: 2x3 stale 2x14 stale 2x4}
      - {series: 'rdma_device_vanished{host_name="b", rdma_device_name="gone", rdma_device_expected="false"}', values: *gaps}
    promql_expr_test:
      # The minutes in which each alert fired.
      - expr: sum by (alertname) (count_over_time(ALERTS{alertstate="firing"}[2d]))
        eval_time: 22m
        exp_samples:
          - {labels: '{alertname="RDMAPortFlapping"}', value: 23}
          - {labels: '{alertname="RDMAPortDown"}', value: 22}
          - {labels: '{alertname="RDMAPortDegraded"}', value: 18}
          - {labels: '{alertname="RDMADeviceMissing"}', value: 18}
          - {labels: '{alertname="RDMADeviceVanished"}', value: 18}
          - {labels: '{alertname="RDMACounterSaturated"}', value: 8}

  - name: without host names, each host's fault is kept and no other host is blamed
    input_series:
      - {series: 'rdma_port_fault{instance="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down"}', values: 1x5}
      - {series: 'rdma_port_fault{instance="b/pod/1", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down"}', values: 1x5}
      - {series: 'rdma_port_status{instance="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down"}', values: 1x5}
      - {series: 'rdma_workload_queue_pair_count{instance="c/job", rdma_device_name="d", rdma_port_number="1"}', values: 1x5}
    promql_expr_test:
      # The minutes in which each alert fired.
      - expr: sum by (alertname, host_name) (count_over_time(ALERTS{alertstate="firing"}[2d]))
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="RDMAPortDown", host_name="a"}', value: 5}
          - {labels: '{alertname="RDMAPortDown", host_name="b"}', value: 5}
      - {expr: 'rdma:workload_on_unhealthy_link:info', eval_time: 5m}

  - name: virtual functions and their parents
    input_series:
      - {series: 'rdma_device_info{host_name="a", instance="pod", rdma_device_name="vf", rdma_device_virtual="true", rdma_device_parent="pf"}', values: "1"}
      - {series: 'rdma_device_info{host_name="a", rdma_device_name="second socket", rdma_device_virtual="false", rdma_device_parent="pf"}', values: "1"}
    promql_expr_test:
      - expr: rdma:virtual_function:info
        eval_time: 0m
        exp_samples:
          - {labels: 'rdma:virtual_function:info{host_name="a", rdma_device_name="vf", rdma_device_parent="pf"}', value: 1}

  - name: a port has a condition while its link has the fault, whichever port reports that
    input_series:
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="pf", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_link", rdma_fault_scope="node"}', values: 1x4 stale}
      - {series: 'rdma_port_up{host_name="a", rdma_device_name="pf", rdma_port_number="1"}', values: 0x4 1}
      - {series: 'rdma_port_status{host_name="a", rdma_device_name="pf", rdma_port_number="1", rdma_port_condition="down"}', values: 1x4 0}
      - {series: 'rdma_port_status{host_name="a", rdma_device_name="vf", rdma_port_number="1", rdma_port_condition="down"}', values: 1x4 0}
      - {series: 'rdma_port_status{host_name="a", rdma_device_name="well", rdma_port_number="1", rdma_port_condition="down"}', values: 0x5}
    promql_expr_test:
      - expr: rdma:port_condition:info
        eval_time: 4m
        exp_samples:
          - {labels: 'rdma:port_condition:info{host_name="a", rdma_device_name="pf", rdma_port_number="1", rdma_port_condition="down"}', value: 1}
          - {labels: 'rdma:port_condition:info{host_name="a", rdma_device_name="vf", rdma_port_number="1", rdma_port_condition="down"}', value: 1}
      - {expr: 'rdma:port_condition:info', eval_time: 5m}

  - name: which jobs are on an unhealthy link
    input_series:
      - {series: 'rdma_port_status{host_name="a", instance="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="flapping"}', values: "1"}
      - {series: 'rdma_port_fault{host_name="a", instance="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="flapping"}', values: "1"}
      - {series: 'rdma_port_status{host_name="a", instance="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="failing"}', values: "1"}
      - {series: 'rdma_port_fault{host_name="a", instance="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="failing"}', values: "1"}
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
          - {labels: '{instance="job1", rdma_port_condition="failing"}', value: 1}
          - {labels: '{instance="job2", rdma_port_condition="flapping"}', value: 1}
          - {labels: '{instance="job2", rdma_port_condition="failing"}', value: 1}
          - {labels: '{instance="pod", rdma_port_condition="down"}', value: 1}

  - name: workloads whose queue pairs are not listed
    input_series:
      - {series: 'rdma_port_up{host_name="a", instance="a", rdma_device_name="dual", rdma_port_number="1"}', values: "1"}
      # This port's state cannot be read.
      - {series: 'rdma_port_status{host_name="a", instance="a", rdma_device_name="dual", rdma_port_number="2", rdma_port_condition="down"}', values: "1"}
      - {series: 'rdma_port_fault{host_name="a", instance="a", rdma_device_name="dual", rdma_port_number="2", rdma_port_condition="down"}', values: "1"}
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

  - name: an adapter that is gone has one alert, for as long as it is gone
    input_series:
      # Host a expects two devices that it lacks, of which it remembers one. Its collector is away for 10m, and returns as another instance.
      - {series: 'rdma_device_missing{host_name="a", instance="old"}', values: 2x29 stale}
      - {series: 'rdma_device_missing{host_name="a", instance="new"}', values: _x40 2x139 0x5}
      - {series: 'rdma_device_vanished{host_name="a", rdma_device_name="d", rdma_device_pci_address="1", rdma_device_expected="true", rdma_fault_workloads="slurm_job/7"}', values: 1x29 stale _x9 1x139 stale}
      # Host b expects nothing.
      - {series: 'rdma_device_missing{host_name="b", rack="12"}', values: 1x29 stale _x9 1x139 0x5}
      - {series: 'rdma_device_vanished{host_name="b", rack="12", rdma_device_name="d", rdma_device_pci_address="1", rdma_device_expected="false", rdma_fault_workloads="slurm_job/8"}', values: 1x29 stale _x9 1x139 stale}
      - {series: 'rdma_device_missing{host_name="booting"}', values: 8 8 8 0x7}
    alert_rule_test:
      - {alertname: RDMADeviceMissing, eval_time: 4m}
      - {alertname: RDMADeviceVanished, eval_time: 4m}
      - alertname: RDMADeviceMissing
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, rdma_fault_scope: node, host_name: a}
            exp_annotations:
              summary: a lacks 2 of its expected RDMA devices.
              description: |-
                What to do: look for the adapters in lspci, and for a driver, firmware or PCIe fault in the kernel log.
                Workloads on d when it vanished: slurm_job/7.
              threshold: The receiver's health.expect. Waiting 5m, for drivers to load, is our own choice.
              runbook_url: docs/troubleshooting.md#rdmadevicemissing
      - alertname: RDMADeviceVanished
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, host_name: b, rack: "12", rdma_device_name: d, rdma_device_pci_address: "1"}
            exp_annotations:
              summary: The adapter d at 1 on b has vanished.
              description: |-
                What to do: look for the adapter in lspci, and for a driver, firmware or PCIe fault in the kernel log.
                If it was removed on purpose, name it in the receiver's health.ignore.
                Workloads on it when it vanished: slurm_job/8.
              threshold: The receiver's memory of its adapters. Waiting 5m, for drivers to load, is our own choice.
              runbook_url: docs/troubleshooting.md#rdmadevicevanished
    promql_expr_test:
      # The minutes in which each alert fired. An alert whose labels changed would be two series.
      - expr: count_over_time(ALERTS{alertstate="firing"}[2d])
        eval_time: 185m
        exp_samples:
          - {labels: '{alertname="RDMADeviceMissing", alertstate="firing", severity="critical", host_name="a", rdma_fault_scope="node"}', value: 175}
          - {labels: '{alertname="RDMADeviceVanished", alertstate="firing", severity="warning", host_name="b", rack="12", rdma_device_name="d", rdma_device_pci_address="1"}', value: 175}

  - name: a saturated counter of a spare or ignored port raises nothing
    input_series:
      - {series: 'rdma_counter_saturated{host_name="a", rdma_device_name="active", rdma_port_number="1", rdma_counter_name="link_downed"}', values: 1x20}
      - {series: 'rdma_port_up{host_name="a", rdma_device_name="active", rdma_port_number="1"}', values: 1x20}
      - {series: 'rdma_port_status{host_name="a", rdma_device_name="active", rdma_port_number="1", rdma_port_condition="down"}', values: 0x20}
      - {series: 'rdma_counter_saturated{host_name="a", rdma_device_name="down", rdma_port_number="1", rdma_counter_name="link_downed"}', values: 1x20}
      - {series: 'rdma_port_up{host_name="a", rdma_device_name="down", rdma_port_number="1"}', values: 0x20}
      - {series: 'rdma_port_status{host_name="a", rdma_device_name="down", rdma_port_number="1", rdma_port_condition="down"}', values: 1x20}
      - {series: 'rdma_counter_saturated{host_name="a", rdma_device_name="spare", rdma_port_number="1", rdma_counter_name="link_downed"}', values: 1x20}
      - {series: 'rdma_port_up{host_name="a", rdma_device_name="spare", rdma_port_number="1"}', values: 0x20}
      - {series: 'rdma_port_status{host_name="a", rdma_device_name="spare", rdma_port_number="1", rdma_port_condition="down"}', values: 0x20}
      - {series: 'rdma_counter_saturated{host_name="a", rdma_device_name="ignored", rdma_port_number="1", rdma_counter_name="link_downed"}', values: 1x20}
      - {series: 'rdma_port_up{host_name="a", rdma_device_name="ignored", rdma_port_number="1"}', values: 1x20}
      - {series: 'rdma_counter_saturated{host_name="a", rdma_device_name="unread", rdma_port_number="1", rdma_counter_name="link_downed"}', values: 1x20}
      - {series: 'rdma_counter_saturated{host_name="b", rdma_device_name="nostatus", rdma_port_number="1", rdma_counter_name="link_downed"}', values: 1x20}
      - {series: 'rdma_port_up{host_name="b", rdma_device_name="nostatus", rdma_port_number="1"}', values: 1x20}
    promql_expr_test:
      - expr: count by (rdma_device_name) (ALERTS{alertname="RDMACounterSaturated", alertstate="firing"})
        eval_time: 18m
        exp_samples:
          - {labels: '{rdma_device_name="active"}', value: 1}
          - {labels: '{rdma_device_name="down"}', value: 1}
          - {labels: '{rdma_device_name="unread"}', value: 1}
          - {labels: '{rdma_device_name="nostatus"}', value: 1}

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
              description: "The counter hides any further rise. What to do: clear it, as with perfquery -R."
              threshold: The counter's width in the kernel. Waiting 15m is our own choice.
              runbook_url: docs/troubleshooting.md#rdmacountersaturated

  - name: retransmits
    input_series:
      - {series: 'rdma_port_retransmits_total{host_name="a", rdma_device_name="lossy", rdma_port_number="1"}', values: 0+180x20}
      - {series: 'rdma_port_packets_total{host_name="a", rdma_device_name="lossy", rdma_port_number="1", network_io_direction="transmit"}', values: 0+6000x20}
      - {series: 'rdma_port_packets_total{host_name="a", rdma_device_name="lossy", rdma_port_number="1", network_io_direction="receive"}', values: 0+1x20}
      - {series: 'rdma_port_retransmits_total{host_name="a", rdma_device_name="busy", rdma_port_number="1"}', values: 0+600x20}
      - {series: 'rdma_port_packets_total{host_name="a", rdma_device_name="busy", rdma_port_number="1", network_io_direction="transmit"}', values: 0+6000000x20}
      - {series: 'rdma_port_retransmits_total{host_name="a", rdma_device_name="idle", rdma_port_number="1"}', values: 0+1x20}
      - {series: 'rdma_port_packets_total{host_name="a", rdma_device_name="idle", rdma_port_number="1", network_io_direction="transmit"}', values: 0+2x20}
    alert_rule_test:
      - {alertname: RDMARetransmitsHigh, eval_time: 10m}
      - alertname: RDMARetransmitsHigh
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, host_name: a, rdma_device_name: lossy, rdma_port_number: "1"}
            exp_annotations:
              summary: lossy port 1 on a retransmits for 3% of its packets.
              description: "Packets are lost beyond this link. What to do: look at the peer's link, and for drops at the switches."
              threshold: More than 1 a second and 0.1% of the packets sent, for 10m. This is our own choice.
              runbook_url: docs/troubleshooting.md#rdmaretransmitshigh

  - name: stalled collection
    input_series:
      - {series: 'rdma_source_up{host_name="a", rack="12", rdma_source_name="sysfs"}', values: 1x5}
      - {series: 'rdma_source_up{host_name="a", rack="12", rdma_source_name="netlink"}', values: 1x5}
      - {series: 'rdma_source_up{host_name="restarted", rdma_source_name="sysfs"}', values: 1x5 _x3 1x1500}
      - {series: 'rdma_source_up{host_name="retagged", rack="1", rdma_source_name="sysfs"}', values: 1x5}
      - {series: 'rdma_source_up{host_name="retagged", rack="2", rdma_source_name="sysfs"}', values: _x6 1x1500}
    alert_rule_test:
      - {alertname: RDMACollectionStalled, eval_time: 9m}
      - alertname: RDMACollectionStalled
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, host_name: a, rack: "12"}
            exp_annotations:
              summary: a has stopped reporting RDMA metrics.
              description: "Its links are not watched. What to do: check the host, then the collector and its log."
              threshold: Silent for 5m after reporting within the last day. This is our own choice.
              runbook_url: docs/troubleshooting.md#rdmacollectionstalled
    promql_expr_test:
      # The minutes in which each alert fired.
      - expr: sum by (alertname, host_name) (count_over_time(ALERTS{alertstate="firing"}[2d]))
        eval_time: 25h
        exp_samples:
          - {labels: '{alertname="RDMACollectionStalled", host_name="a"}', value: 1435}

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
              description: "Some of the device's values are missing. What to do: look in the collector's log, which names the read."
              threshold: A failure at least every 35m, for 40m. This is our own choice.
              runbook_url: docs/troubleshooting.md#rdmareadsfailing
      - {alertname: RDMASourceDown, eval_time: 14m}
      - alertname: RDMASourceDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: info, host_name: a, rdma_source_name: kubernetes}
            exp_annotations:
              summary: The source kubernetes does not work on a.
              description: "What to do: look in the collector's log, which has the cause and the remedy."
              threshold: The receiver's own report. Waiting 15m is our own choice.
              runbook_url: docs/troubleshooting.md#rdmasourcedown
          - exp_labels: {severity: warning, host_name: b, rdma_source_name: sysfs}
            exp_annotations:
              summary: The source sysfs does not work on b.
              description: "What to do: look in the collector's log, which has the cause and the remedy."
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
              description: "Its transfers are unharmed. What to do: raise NIXL_TELEMETRY_BUFFER_SIZE in the application."
              threshold: A loss at least every 5m, for 10m. This is our own choice.
              runbook_url: docs/troubleshooting.md#nixltelemetrylost
          - exp_labels: {severity: warning, host_name: a, nixl_agent_name: old}
            exp_annotations:
              summary: The NIXL agent old on a keeps losing telemetry, so its metrics read low.
              description: "Its transfers are unharmed. What to do: raise NIXL_TELEMETRY_BUFFER_SIZE in the application."
              threshold: A loss at least every 5m, for 10m. This is our own choice.
              runbook_url: docs/troubleshooting.md#nixltelemetrylost
          - exp_labels: {severity: warning, host_name: a, nixl_agent_name: dropping}
            exp_annotations:
              summary: The NIXL agent dropping on a keeps losing telemetry, so its metrics read low.
              description: "Its transfers are unharmed. What to do: raise NIXL_TELEMETRY_BUFFER_SIZE in the application."
              threshold: A loss at least every 5m, for 10m. This is our own choice.
              runbook_url: docs/troubleshooting.md#nixltelemetrylost

  - name: a job that hangs alerts with its user, and one that dies of its retries or is only idle does not
    interval: 15s
    input_series:
      - {series: 'rdma_port_fault{host_name="hangs", rdma_device_name="d", rdma_port_number="1", instance="hangs/4", rdma_workload_kind="slurm_job", rdma_workload_name="4", slurm_job_id="4", user_id="1200", user_name="alice", slurm_job_account="ml", slurm_job_partition="gpu", slurm_job_array_id="3_1", rdma_port_condition="stalled", rdma_fault_reason="timeouts", rdma_fault_detail="its sends keep timing out", rdma_fault_advice="check the peers", rdma_fault_workloads="slurm_job/4 (alice, uid 1200)"}', values: _x4 1x80}
      - {series: 'rdma_port_status{host_name="hangs", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="stalled"}', values: 0x3 1x80}
      # The stall explains these retransmits.
      - {series: 'rdma_port_retransmits_total{host_name="hangs", rdma_device_name="d", rdma_port_number="1"}', values: 0+150x84}
      - {series: 'rdma_port_packets_total{host_name="hangs", rdma_device_name="d", rdma_port_number="1", network_io_direction="transmit"}', values: 0+150x84}
      - {series: 'rdma_port_fault{host_name="dies", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="stalled", rdma_fault_reason="retries_exceeded"}', values: _x4 1 1 1 1 stale}
      - {series: 'rdma_port_up{host_name="dies", rdma_device_name="d", rdma_port_number="1"}', values: 1x84}
      - {series: 'rdma_port_status{host_name="dies", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="stalled"}', values: 0x3 1 1 1 1 0x76}
      - {series: 'rdma_workload_idle_time_seconds{host_name="waits", rdma_workload_kind="slurm_job", rdma_workload_name="4", slurm_job_id="4", user_id="1200", user_name="alice", slurm_job_account="ml"}', values: 0+15x84}
    alert_rule_test:
      - {alertname: RDMAPortStalled, eval_time: 1m}
      - alertname: RDMAPortStalled
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, host_name: hangs, rdma_device_name: d, rdma_port_number: "1", rdma_port_condition: stalled}
            exp_annotations:
              summary: d port 1 on hangs is active, but its sends do not get through.
              description: |-
                Seen: its sends keep timing out.
                Cause: timeouts. What to do: check the peers.
                Workloads on the link when the fault began: slurm_job/4 (alice, uid 1200).
              threshold: The receiver's verdict. Waiting 1m, for a job that dies of it to end, is our own choice.
              runbook_url: docs/troubleshooting.md#rdmaportstalled
    promql_expr_test:
      - expr: count by (alertname, host_name) (count_over_time(ALERTS{alertstate="firing"}[1h]))
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="RDMAPortStalled", host_name="hangs"}', value: 1}

  - name: of two jobs on a stalled port, only the stuck one is on an unhealthy link
    input_series:
      - {series: 'rdma_port_status{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="stalled"}', values: 1x2}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="stalled"}', values: 1x2}
      - {series: 'rdma_workload_queue_pair_count{host_name="a", instance="a/stuck", rdma_workload_kind="pbs_job", rdma_workload_name="9.head", pbs_job_id="9.head", user_id="1300", rdma_device_name="d", rdma_port_number="1"}', values: 1x2}
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="a", instance="a/stuck", rdma_workload_kind="pbs_job", rdma_workload_name="9.head", pbs_job_id="9.head", user_id="1300", rdma_port_condition="stalled"}', values: 0+60x2}
      - {series: 'rdma_workload_queue_pair_count{host_name="a", instance="a/spared", rdma_workload_kind="slurm_job", rdma_workload_name="5", slurm_job_id="5", user_id="1200", user_name="alice", slurm_job_account="ml", rdma_device_name="d", rdma_port_number="1"}', values: 1x2}
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="a", instance="a/spared", rdma_workload_kind="slurm_job", rdma_workload_name="5", slurm_job_id="5", user_id="1200", user_name="alice", slurm_job_account="ml", rdma_port_condition="stalled"}', values: 30x2}
    promql_expr_test:
      - expr: rdma:workload_on_unhealthy_link:info
        eval_time: 2m
        exp_samples:
          - {labels: 'rdma:workload_on_unhealthy_link:info{host_name="a", instance="a/stuck", rdma_workload_kind="pbs_job", rdma_workload_name="9.head", pbs_job_id="9.head", user_id="1300", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="stalled"}', value: 1}

  - name: impaired time adds up over hosts and conditions, for each job and each owner
    input_series:
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="a", instance="a/4", rdma_workload_kind="slurm_job", rdma_workload_name="4", slurm_job_id="4", user_id="1200", user_name="alice", slurm_job_account="ml", rack="1", rdma_port_condition="stalled"}', values: 0 60 120x8}
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="a", instance="a/4", rdma_workload_kind="slurm_job", rdma_workload_name="4", slurm_job_id="4", user_id="1200", user_name="alice", slurm_job_account="ml", rack="1", rdma_port_condition="down"}', values: 0x4 30x5}
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="b", instance="b/4", rdma_workload_kind="slurm_job", rdma_workload_name="4", slurm_job_id="4", user_id="1200", user_name="alice", slurm_job_account="ml", rack="2", rdma_port_condition="stalled"}', values: 0 0 45x8}
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="a", instance="a/5", rdma_workload_kind="slurm_job", rdma_workload_name="5", slurm_job_id="5", user_id="1200", user_name="alice", slurm_job_account="ml", rdma_port_condition="down"}', values: 0x4 5x5}
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="c", instance="c/9", rdma_workload_kind="pbs_job", rdma_workload_name="9.head", pbs_job_id="9.head", user_id="1300", rdma_port_condition="failing"}', values: 0+60x10}
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="d", instance="d/0", k8s_namespace_name="ml", rdma_workload_kind="pod", rdma_workload_name="train-0", rdma_workload_owner_kind="Job", rdma_workload_owner_name="train", rdma_port_condition="down"}', values: 0 20x9}
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="e", instance="e/1", k8s_namespace_name="ml", rdma_workload_kind="pod", rdma_workload_name="train-1", rdma_workload_owner_kind="Job", rdma_workload_owner_name="train", rdma_port_condition="down"}', values: 0 40x9}
      # A container has no owner.
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="f", instance="f/c", rdma_workload_kind="container", rdma_workload_name="c", rdma_port_condition="down"}', values: 0x10}
    promql_expr_test:
      - expr: rdma:workload_impaired:node_seconds_total
        eval_time: 10m
        exp_samples:
          - {labels: 'rdma:workload_impaired:node_seconds_total{rdma_workload_kind="slurm_job", rdma_workload_name="4", slurm_job_id="4", user_id="1200", user_name="alice", slurm_job_account="ml"}', value: 195}
          - {labels: 'rdma:workload_impaired:node_seconds_total{rdma_workload_kind="slurm_job", rdma_workload_name="5", slurm_job_id="5", user_id="1200", user_name="alice", slurm_job_account="ml"}', value: 5}
          - {labels: 'rdma:workload_impaired:node_seconds_total{rdma_workload_kind="pbs_job", rdma_workload_name="9.head", pbs_job_id="9.head", user_id="1300"}', value: 600}
          - {labels: 'rdma:workload_impaired:node_seconds_total{k8s_namespace_name="ml", rdma_workload_kind="pod", rdma_workload_name="train-0"}', value: 20}
          - {labels: 'rdma:workload_impaired:node_seconds_total{k8s_namespace_name="ml", rdma_workload_kind="pod", rdma_workload_name="train-1"}', value: 40}
          - {labels: 'rdma:workload_impaired:node_seconds_total{rdma_workload_kind="container", rdma_workload_name="c"}', value: 0}
      - expr: rdma:owner_impaired:node_seconds_total
        eval_time: 10m
        exp_samples:
          - {labels: 'rdma:owner_impaired:node_seconds_total{user_id="1200", user_name="alice", slurm_job_account="ml"}', value: 200}
          - {labels: 'rdma:owner_impaired:node_seconds_total{user_id="1300"}', value: 600}
          - {labels: 'rdma:owner_impaired:node_seconds_total{k8s_namespace_name="ml", rdma_workload_owner_kind="Job", rdma_workload_owner_name="train"}', value: 60}

  - name: two clusters with the same job and user ids have their own totals, which end separately
    input_series:
      - {series: 'rdma_workload_impaired_time_seconds_total{cluster="east", host_name="a", instance="a/4", rdma_workload_kind="slurm_job", rdma_workload_name="4", slurm_job_id="4", user_id="1200", rdma_port_condition="down"}', values: 0 60x80}
      - {series: 'rdma_workload_impaired_time_seconds_total{cluster="west", host_name="b", instance="b/4", rdma_workload_kind="slurm_job", rdma_workload_name="4", slurm_job_id="4", user_id="1200", rdma_port_condition="down"}', values: 0 5 stale}
    promql_expr_test:
      - expr: sum by (cluster) (rdma:workload_impaired:node_seconds_total)
        eval_time: 10m
        exp_samples: &clusters
          - {labels: '{cluster="east"}', value: 60}
          - {labels: '{cluster="west"}', value: 5}
      - {expr: 'sum by (cluster) (rdma:owner_impaired:node_seconds_total)', eval_time: 10m, exp_samples: *clusters}
      - expr: count by (cluster) ({__name__=~"rdma:.*:node_seconds_total"})
        eval_time: 80m
        exp_samples:
          - {labels: '{cluster="east"}', value: 2}

  - name: impaired time is neither lost nor counted twice
    interval: 15s
    input_series:
      # The collector restarts.
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="a", instance="a/1", rdma_workload_kind="slurm_job", rdma_workload_name="1", slurm_job_id="1", user_id="1200", user_name="alice", slurm_job_account="ml", rdma_port_condition="down"}', values: 0+15x8 _x7 0+15x4 60x400}
      # The job closes its devices between two steps.
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="a", instance="a/2", rdma_workload_kind="slurm_job", rdma_workload_name="2", slurm_job_id="2", user_id="1200", user_name="alice", slurm_job_account="ml", rdma_port_condition="down"}', values: 0+15x4 stale _x30 60 75 90x380}
      # The job starts and dies between two runs of the rules.
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="a", instance="a/3", rdma_workload_kind="slurm_job", rdma_workload_name="3", slurm_job_id="3", user_id="1200", user_name="alice", slurm_job_account="ml", rdma_port_condition="down"}', values: _ 0 15 stale}
      # The pod gets a new label.
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="b", instance="b/0", k8s_namespace_name="ml", rdma_workload_kind="pod", rdma_workload_name="train-0", rdma_workload_owner_kind="Job", rdma_workload_owner_name="train", rdma_port_condition="down"}', values: 0+15x4 60x4 stale}
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="b", instance="b/0", k8s_namespace_name="ml", rdma_workload_kind="pod", rdma_workload_name="train-0", rdma_workload_owner_kind="Job", rdma_workload_owner_name="train", k8s_pod_label_app="new", rdma_port_condition="down"}', values: _x10 60 75 90x400}
    promql_expr_test:
      - expr: sum by (rdma_workload_name) (rdma:workload_impaired:node_seconds_total)
        eval_time: 60m
        exp_samples:
          - {labels: '{rdma_workload_name="1"}', value: 180}
          - {labels: '{rdma_workload_name="2"}', value: 90}
          - {labels: '{rdma_workload_name="3"}', value: 15}
          - {labels: '{rdma_workload_name="train-0"}', value: 90}
      # The job that died is forgotten, but its owner keeps its time.
      - expr: sum by (rdma_workload_name) (rdma:workload_impaired:node_seconds_total)
        eval_time: 70m
        exp_samples:
          - {labels: '{rdma_workload_name="1"}', value: 180}
          - {labels: '{rdma_workload_name="2"}', value: 90}
          - {labels: '{rdma_workload_name="train-0"}', value: 90}
      - expr: rdma:owner_impaired:node_seconds_total
        eval_time: 70m
        exp_samples:
          - {labels: 'rdma:owner_impaired:node_seconds_total{user_id="1200", user_name="alice", slurm_job_account="ml"}', value: 285}
          - {labels: 'rdma:owner_impaired:node_seconds_total{k8s_namespace_name="ml", rdma_workload_owner_kind="Job", rdma_workload_owner_name="train"}', value: 90}
      - {expr: 'resets(rdma:owner_impaired:node_seconds_total[3h]) > 0', eval_time: 3h}
      - {expr: 'rdma:owner_impaired:node_seconds_total', eval_time: 3h}

  - name: three hosts of one cluster have no subnet manager, but two hosts of another are no incident
    input_series:
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", cluster="east", rdma_port_condition="down", rdma_fault_reason="no_subnet_manager", rdma_fault_scope="fabric"}', values: 1x10}
      - {series: 'rdma_port_fault{host_name="b", rdma_device_name="d", rdma_port_number="1", cluster="east", rdma_port_condition="down", rdma_fault_reason="no_subnet_manager", rdma_fault_scope="fabric"}', values: 1x10}
      - {series: 'rdma_port_fault{host_name="c", rdma_device_name="d", rdma_port_number="1", cluster="east", rdma_port_condition="down", rdma_fault_reason="no_subnet_manager", rdma_fault_scope="fabric"}', values: 1x10}
      - {series: 'rdma_port_fault{host_name="d", rdma_device_name="d", rdma_port_number="1", cluster="west", rdma_port_condition="down", rdma_fault_reason="no_subnet_manager", rdma_fault_scope="fabric"}', values: 1x10}
      - {series: 'rdma_port_fault{host_name="e", rdma_device_name="d", rdma_port_number="1", cluster="west", rdma_port_condition="down", rdma_fault_reason="no_subnet_manager", rdma_fault_scope="fabric"}', values: 1x10}
    alert_rule_test:
      - {alertname: RDMASubnetManagerDown, eval_time: 0m}
      - alertname: RDMASubnetManagerDown
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, rdma_fault_scope: fabric, incident: subnet_manager, cluster: east}
            exp_annotations:
              summary: "No subnet manager answers in east: 3 hosts wait for one."
              description: "Their links are up, but cannot carry data. What to do: check that the subnet manager is running, and drain no host."
              threshold: Three hosts of one cluster. This, and waiting 1m, are our own choice.
              runbook_url: docs/troubleshooting.md#rdmasubnetmanagerdown
    promql_expr_test:
      - expr: group by (alertname, host_name, cluster) (present_over_time(ALERTS{alertstate="firing"}[1h]))
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="RDMASubnetManagerDown", cluster="east"}', value: 1}
          - {labels: '{alertname="RDMAPortDown", cluster="west", host_name="d"}', value: 1}
          - {labels: '{alertname="RDMAPortDown", cluster="west", host_name="e"}', value: 1}

  - name: ports that jobs do not depend on make no incident by waiting for a subnet manager
    input_series:
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_subnet_manager", rdma_fault_scope="port"}', values: 1x5}
      - {series: 'rdma_port_fault{host_name="b", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_subnet_manager", rdma_fault_scope="port"}', values: 1x5}
      - {series: 'rdma_port_fault{host_name="c", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_subnet_manager", rdma_fault_scope="port"}', values: 1x5}
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS)
        eval_time: 5m
        exp_samples: [{labels: '{alertname="RDMAPortDown", severity="warning"}', value: 3}]

  - name: a switch flaps, and one host sees it an evaluation before the others
    input_series:
      - {series: 'rdma_source_up{host_name="a", rdma_source_name="sysfs"}', values: 1x30}
      - {series: 'rdma_port_neighbor_info{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_neighbor_name="leaf"}', values: 1x30}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="flapping", rdma_fault_reason="falls", rdma_fault_scope="node"}', values: _ 1x9}
      - {series: 'rdma_source_up{host_name="b", rdma_source_name="sysfs"}', values: 1x30}
      - {series: 'rdma_port_neighbor_info{host_name="b", rdma_device_name="d", rdma_port_number="1", rdma_neighbor_name="leaf"}', values: 1x30}
      - {series: 'rdma_port_fault{host_name="b", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="flapping", rdma_fault_reason="falls", rdma_fault_scope="node"}', values: _ _ 1x8}
      - {series: 'rdma_source_up{host_name="c", rdma_source_name="sysfs"}', values: 1x30}
      - {series: 'rdma_port_neighbor_info{host_name="c", rdma_device_name="d", rdma_port_number="1", rdma_neighbor_name="leaf"}', values: 1x30}
      - {series: 'rdma_port_fault{host_name="c", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="flapping", rdma_fault_reason="falls", rdma_fault_scope="node"}', values: _ _ 1x8}
    alert_rule_test:
      - {alertname: RDMASwitchDown, eval_time: 2m}
      - alertname: RDMASwitchDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, rdma_fault_scope: fabric, incident: switch, rdma_neighbor_name: leaf}
            exp_annotations:
              summary: "leaf is down: 3 hosts."
              description: "Their links to this switch are down or flapping. What to do: check the switch's power and its log."
              threshold: Three hosts, and half of those on the switch. This, and waiting 1m, are our own choice.
              runbook_url: docs/troubleshooting.md#rdmaswitchdown
    promql_expr_test:
      - expr: group by (alertname, host_name, cluster) (present_over_time(ALERTS{alertstate="firing"}[1h]))
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="RDMASwitchDown"}', value: 1}

  - name: neither the three links of one host nor three hosts of seven are a switch
    input_series:
      - {series: 'rdma_source_up{host_name="x", rdma_source_name="sysfs"}', values: 1x30}
      - {series: 'rdma_port_neighbor_info{host_name="x", rdma_device_name="d", rdma_port_number="1", rdma_neighbor_name="own"}', values: 1x30}
      - {series: 'rdma_port_fault{host_name="x", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_link", rdma_fault_scope="node"}', values: 1x10}
      - {series: 'rdma_port_neighbor_info{host_name="x", rdma_device_name="e", rdma_port_number="1", rdma_neighbor_name="own"}', values: 1x30}
      - {series: 'rdma_port_fault{host_name="x", rdma_device_name="e", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_link", rdma_fault_scope="node"}', values: 1x10}
      - {series: 'rdma_port_neighbor_info{host_name="x", rdma_device_name="f", rdma_port_number="1", rdma_neighbor_name="own"}', values: 1x30}
      - {series: 'rdma_port_fault{host_name="x", rdma_device_name="f", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_link", rdma_fault_scope="node"}', values: 1x10}
      - {series: 'rdma_source_up{host_name="a", rdma_source_name="sysfs"}', values: 1x30}
      - {series: 'rdma_port_neighbor_info{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_neighbor_name="leaf"}', values: 1x30}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="flapping", rdma_fault_reason="falls", rdma_fault_scope="node"}', values: 1x10}
      - {series: 'rdma_source_up{host_name="b", rdma_source_name="sysfs"}', values: 1x30}
      - {series: 'rdma_port_neighbor_info{host_name="b", rdma_device_name="d", rdma_port_number="1", rdma_neighbor_name="leaf"}', values: 1x30}
      - {series: 'rdma_port_fault{host_name="b", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="flapping", rdma_fault_reason="falls", rdma_fault_scope="node"}', values: 1x10}
      - {series: 'rdma_source_up{host_name="c", rdma_source_name="sysfs"}', values: 1x30}
      - {series: 'rdma_port_neighbor_info{host_name="c", rdma_device_name="d", rdma_port_number="1", rdma_neighbor_name="leaf"}', values: 1x30}
      - {series: 'rdma_port_fault{host_name="c", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="flapping", rdma_fault_reason="falls", rdma_fault_scope="node"}', values: 1x10}
      - {series: 'rdma_source_up{host_name="d", rdma_source_name="sysfs"}', values: 1x30}
      - {series: 'rdma_port_neighbor_info{host_name="d", rdma_device_name="d", rdma_port_number="1", rdma_neighbor_name="leaf"}', values: 1x30}
      - {series: 'rdma_source_up{host_name="e", rdma_source_name="sysfs"}', values: 1x30}
      - {series: 'rdma_port_neighbor_info{host_name="e", rdma_device_name="d", rdma_port_number="1", rdma_neighbor_name="leaf"}', values: 1x30}
      - {series: 'rdma_source_up{host_name="f", rdma_source_name="sysfs"}', values: 1x30}
      - {series: 'rdma_port_neighbor_info{host_name="f", rdma_device_name="d", rdma_port_number="1", rdma_neighbor_name="leaf"}', values: 1x30}
      - {series: 'rdma_source_up{host_name="g", rdma_source_name="sysfs"}', values: 1x30}
      - {series: 'rdma_port_neighbor_info{host_name="g", rdma_device_name="d", rdma_port_number="1", rdma_neighbor_name="leaf"}', values: 1x30}
    promql_expr_test:
      - expr: group by (alertname, host_name, cluster) (present_over_time(ALERTS{alertstate="firing"}[1h]))
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="RDMAPortDown", host_name="x"}', value: 1}
          - {labels: '{alertname="RDMAPortFlapping", host_name="a"}', value: 1}
          - {labels: '{alertname="RDMAPortFlapping", host_name="b"}', value: 1}
          - {labels: '{alertname="RDMAPortFlapping", host_name="c"}', value: 1}

  - name: a flapping switch recovers, and one host sees it an evaluation after the others
    input_series:
      - {series: 'rdma_source_up{host_name="a", rdma_source_name="sysfs"}', values: 1x30}
      - {series: 'rdma_port_neighbor_info{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_neighbor_name="leaf"}', values: 1x30}
      - {series: 'rdma_port_up{host_name="a", rdma_device_name="d", rdma_port_number="1"}', values: 1x30}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="flapping", rdma_fault_reason="falls", rdma_fault_scope="node"}', values: 1x9 stale}
      - {series: 'rdma_source_up{host_name="b", rdma_source_name="sysfs"}', values: 1x30}
      - {series: 'rdma_port_neighbor_info{host_name="b", rdma_device_name="d", rdma_port_number="1", rdma_neighbor_name="leaf"}', values: 1x30}
      - {series: 'rdma_port_up{host_name="b", rdma_device_name="d", rdma_port_number="1"}', values: 1x30}
      - {series: 'rdma_port_fault{host_name="b", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="flapping", rdma_fault_reason="falls", rdma_fault_scope="node"}', values: 1x9 stale}
      - {series: 'rdma_source_up{host_name="c", rdma_source_name="sysfs"}', values: 1x30}
      - {series: 'rdma_port_neighbor_info{host_name="c", rdma_device_name="d", rdma_port_number="1", rdma_neighbor_name="leaf"}', values: 1x30}
      - {series: 'rdma_port_up{host_name="c", rdma_device_name="d", rdma_port_number="1"}', values: 1x30}
      - {series: 'rdma_port_fault{host_name="c", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="flapping", rdma_fault_reason="falls", rdma_fault_scope="node"}', values: 1x10 stale}
    promql_expr_test:
      - expr: group by (alertname, host_name, job_name) (present_over_time(ALERTS{alertstate="firing"}[1h]))
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="RDMASwitchDown"}', value: 1}

  - name: two switches die at 5m, and each names the jobs that it has hit, but none that had left or is spared
    interval: 30s
    input_series:
      - {series: 'rdma_source_up{host_name="a", rdma_source_name="sysfs"}', values: 1x30}
      - {series: 'rdma_port_neighbor_info{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_neighbor_name="leaf-1"}', values: 1x30}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_link", rdma_fault_scope="node"}', values: _x9 1x20}
      - {series: 'rdma_port_neighbor_info{host_name="a", rdma_device_name="e", rdma_port_number="1", rdma_neighbor_name="leaf-2"}', values: 1x30}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="e", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_link", rdma_fault_scope="node"}', values: _x9 1x20}
      - {series: 'rdma_source_up{host_name="b", rdma_source_name="sysfs"}', values: 1x30}
      - {series: 'rdma_port_neighbor_info{host_name="b", rdma_device_name="d", rdma_port_number="1", rdma_neighbor_name="leaf-1"}', values: 1x30}
      - {series: 'rdma_port_fault{host_name="b", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_link", rdma_fault_scope="node"}', values: _x9 1x20}
      - {series: 'rdma_port_neighbor_info{host_name="b", rdma_device_name="e", rdma_port_number="1", rdma_neighbor_name="leaf-2"}', values: 1x30}
      - {series: 'rdma_port_fault{host_name="b", rdma_device_name="e", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_link", rdma_fault_scope="node"}', values: _x9 1x20}
      - {series: 'rdma_source_up{host_name="c", rdma_source_name="sysfs"}', values: 1x30}
      - {series: 'rdma_port_neighbor_info{host_name="c", rdma_device_name="d", rdma_port_number="1", rdma_neighbor_name="leaf-1"}', values: 1x30}
      - {series: 'rdma_port_fault{host_name="c", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_link", rdma_fault_scope="node"}', values: _x9 1x20}
      - {series: 'rdma_port_neighbor_info{host_name="c", rdma_device_name="e", rdma_port_number="1", rdma_neighbor_name="leaf-2"}', values: 1x30}
      - {series: 'rdma_port_fault{host_name="c", rdma_device_name="e", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_link", rdma_fault_scope="node"}', values: _x9 1x20}
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="a", instance="a/hangs", rdma_workload_kind="slurm_job", rdma_workload_name="hangs", rdma_port_condition="down"}', values: 0x8 0+30x20}
      # It dies before the rules run again.
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="b", instance="b/dies", rdma_workload_kind="slurm_job", rdma_workload_name="dies", rdma_port_condition="down"}', values: 0x8 10 stale}
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="c", instance="c/left", rdma_workload_kind="slurm_job", rdma_workload_name="left", rdma_port_condition="down"}', values: 0x8 stale}
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="c", instance="c/spared", rdma_workload_kind="slurm_job", rdma_workload_name="spared", rdma_port_condition="down"}', values: 0x30}
    promql_expr_test:
      - expr: group by (rdma_neighbor_name, job_name) (rdma:incident_job:info)
        eval_time: 12m
        exp_samples:
          - {labels: '{rdma_neighbor_name="leaf-1", job_name="hangs"}', value: 1}
          - {labels: '{rdma_neighbor_name="leaf-1", job_name="dies"}', value: 1}
          - {labels: '{rdma_neighbor_name="leaf-2", job_name="hangs"}', value: 1}
          - {labels: '{rdma_neighbor_name="leaf-2", job_name="dies"}', value: 1}

  - name: an unmanaged switch dies, and another cluster with the same names has only one bad cable
    input_series:
      - {series: 'rdma_source_up{cluster="east", host_name="a", rdma_source_name="sysfs"}', values: 1x9}
      - {series: 'rdma_port_neighbor_info{cluster="east", host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_neighbor_name="Quantum-2 Mellanox Technologies", rdma_neighbor_chassis_id="0xe1"}', values: 1x9}
      - {series: 'rdma_port_fault{cluster="east", host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_link", rdma_fault_scope="node", rdma_fault_advice="look east"}', values: 1x9}
      - {series: 'rdma_source_up{cluster="east", host_name="b", rdma_source_name="sysfs"}', values: 1x9}
      - {series: 'rdma_port_neighbor_info{cluster="east", host_name="b", rdma_device_name="d", rdma_port_number="1", rdma_neighbor_name="Quantum-2 Mellanox Technologies", rdma_neighbor_chassis_id="0xe1"}', values: 1x9}
      - {series: 'rdma_port_fault{cluster="east", host_name="b", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_link", rdma_fault_scope="node", rdma_fault_advice="look east"}', values: 1x9}
      - {series: 'rdma_source_up{cluster="east", host_name="c", rdma_source_name="sysfs"}', values: 1x9}
      - {series: 'rdma_port_neighbor_info{cluster="east", host_name="c", rdma_device_name="d", rdma_port_number="1", rdma_neighbor_name="Quantum-2 Mellanox Technologies", rdma_neighbor_chassis_id="0xe1"}', values: 1x9}
      - {series: 'rdma_port_fault{cluster="east", host_name="c", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_link", rdma_fault_scope="node", rdma_fault_advice="look east"}', values: 1x9}
      - {series: 'rdma_workload_impaired_time_seconds_total{cluster="east", host_name="a", instance="a/1", rdma_workload_kind="slurm_job", rdma_workload_name="1", rdma_port_condition="down"}', values: 0+60x9}
      - {series: 'rdma_source_up{cluster="west", host_name="a", rdma_source_name="sysfs"}', values: 1x9}
      - {series: 'rdma_port_neighbor_info{cluster="west", host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_neighbor_name="Quantum-2 Mellanox Technologies", rdma_neighbor_chassis_id="0xf1"}', values: 1x9}
      - {series: 'rdma_port_fault{cluster="west", host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_link", rdma_fault_scope="node", rdma_fault_advice="look west"}', values: 1x9}
      - {series: 'rdma_source_up{cluster="west", host_name="b", rdma_source_name="sysfs"}', values: 1x9}
      - {series: 'rdma_port_neighbor_info{cluster="west", host_name="b", rdma_device_name="d", rdma_port_number="1", rdma_neighbor_name="Quantum-2 Mellanox Technologies", rdma_neighbor_chassis_id="0xf1"}', values: 1x9}
      - {series: 'rdma_source_up{cluster="west", host_name="c", rdma_source_name="sysfs"}', values: 1x9}
      - {series: 'rdma_port_neighbor_info{cluster="west", host_name="c", rdma_device_name="d", rdma_port_number="1", rdma_neighbor_name="Quantum-2 Mellanox Technologies", rdma_neighbor_chassis_id="0xf1"}', values: 1x9}
      - {series: 'rdma_workload_impaired_time_seconds_total{cluster="west", host_name="a", instance="a/1", rdma_workload_kind="slurm_job", rdma_workload_name="2", rdma_port_condition="down"}', values: 0+60x9}
    alert_rule_test:
      - alertname: RDMASwitchDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, rdma_fault_scope: fabric, incident: switch, cluster: east, rdma_neighbor_name: Quantum-2 Mellanox Technologies, rdma_neighbor_chassis_id: "0xe1"}
            exp_annotations:
              summary: "Quantum-2 Mellanox Technologies 0xe1 is down: 3 hosts, job 1."
              description: "Their links to this switch are down or flapping. What to do: check the switch's power and its log."
              threshold: Three hosts, and half of those on the switch. This, and waiting 1m, are our own choice.
              runbook_url: docs/troubleshooting.md#rdmaswitchdown
      - alertname: RDMAPortDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, rdma_fault_scope: node, cluster: west, host_name: a, rdma_device_name: d, rdma_port_number: "1", rdma_port_condition: down}
            exp_annotations:
              summary: "d port 1 on a is down."
              description: "Cause: no_link. What to do: look west.\nWorkloads on the link when the fault began: none."
              threshold: The receiver's verdict. Waiting 1m is our own choice.
              runbook_url: docs/troubleshooting.md#rdmaportdown

  - name: a host that gets a cluster tag at 5m is not silent, and its fault has one alert
    input_series:
      - {series: 'rdma_source_up{host_name="a", rdma_source_name="sysfs"}', values: 1x4 stale}
      - {series: 'rdma_port_up{host_name="a", rdma_device_name="d", rdma_port_number="1"}', values: 0x4 stale}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_link", rdma_fault_scope="node"}', values: 1x4 stale}
      - {series: 'rdma_source_up{cluster="east", host_name="a", rdma_source_name="sysfs"}', values: _x5 1x15}
      - {series: 'rdma_port_up{cluster="east", host_name="a", rdma_device_name="d", rdma_port_number="1"}', values: _x5 0x15}
      - {series: 'rdma_port_fault{cluster="east", host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_link", rdma_fault_scope="node"}', values: _x5 1x15}
    promql_expr_test:
      - expr: count by (alertname, cluster) (ALERTS)
        eval_time: 12m
        exp_samples: [{labels: '{alertname="RDMAPortDown", cluster="east"}', value: 1}]

  - name: a stall is its job's alone, also if scrapes repeat their values, and ends when the job leaves at 10m
    interval: 30s
    input_series:
      - {series: 'rdma_source_up{host_name="a", rdma_source_name="sysfs"}', values: 1x30}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="stalled", rdma_fault_reason="timeouts", rdma_fault_scope="fabric"}', values: _x3 1x17 stale}
      - {series: 'rdma_port_up{host_name="a", rdma_device_name="d", rdma_port_number="1"}', values: 1x30}
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="a", instance="a/stuck", rdma_workload_kind="slurm_job", rdma_workload_name="stuck", rdma_port_condition="stalled"}', values: 0x2 60x1 120x1 180x1 240x1 300x1 360x1 420x1 480x1 stale}
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="a", instance="a/slow", rdma_workload_kind="slurm_job", rdma_workload_name="slow", rdma_port_condition="stalled"}', values: 0x30}
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="a", instance="a/slow", rdma_workload_kind="slurm_job", rdma_workload_name="slow", rdma_port_condition="degraded"}', values: 0+30x30}
      - {series: 'rdma_source_up{host_name="b", rdma_source_name="sysfs"}', values: 1x30}
      - {series: 'rdma_port_fault{host_name="b", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="stalled", rdma_fault_reason="timeouts", rdma_fault_scope="fabric"}', values: _x3 1x17 stale}
      - {series: 'rdma_port_up{host_name="b", rdma_device_name="d", rdma_port_number="1"}', values: 1x30}
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="b", instance="b/stuck", rdma_workload_kind="slurm_job", rdma_workload_name="stuck", rdma_port_condition="stalled"}', values: 0x2 60x1 120x1 180x1 240x1 300x1 360x1 420x1 480x1 stale}
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="b", instance="b/slow", rdma_workload_kind="slurm_job", rdma_workload_name="slow", rdma_port_condition="stalled"}', values: 0x30}
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="b", instance="b/slow", rdma_workload_kind="slurm_job", rdma_workload_name="slow", rdma_port_condition="degraded"}', values: 0+30x30}
    promql_expr_test:
      - expr: group by (alertname, host_name, job_name) (present_over_time(ALERTS{alertstate="firing"}[1h]))
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="RDMAJobStalled", job_name="stuck"}', value: 1}
      - {expr: 'ALERTS{job_name="stuck"}', eval_time: 10m}

  - name: a stalled owner has the suspect with the strongest evidence, or none
    input_series:
      - {series: 'rdma_source_up{host_name="a", rdma_source_name="sysfs"}', values: 1x30}
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="a", instance="a/w", k8s_namespace_name="ml", rdma_workload_kind="pod", rdma_workload_name="train-a", rdma_workload_owner_kind="Job", rdma_workload_owner_name="train", rdma_port_condition="stalled"}', values: 0+60x30}
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="stalled", rdma_fault_reason="timeouts", rdma_fault_scope="fabric"}', values: _ _ 1x28}
      - {series: 'rdma_source_up{host_name="b", rdma_source_name="sysfs"}', values: 1x30}
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="b", instance="b/w", k8s_namespace_name="ml", rdma_workload_kind="pod", rdma_workload_name="train-b", rdma_workload_owner_kind="Job", rdma_workload_owner_name="train", rdma_port_condition="stalled"}', values: 0+60x30}
      - {series: 'rdma_port_fault{host_name="b", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="stalled", rdma_fault_reason="timeouts", rdma_fault_scope="fabric"}', values: _ _ 1x28}
      # One kind of evidence appears after the other: pauses at 5m, an exit at 10m, and a fault at 20m.
      - {series: 'rdma_source_up{host_name="pauses", rdma_source_name="sysfs"}', values: 1x30}
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="pauses", instance="pauses/w", k8s_namespace_name="ml", rdma_workload_kind="pod", rdma_workload_name="train-c", rdma_workload_owner_kind="Job", rdma_workload_owner_name="train", rdma_port_condition="stalled"}', values: 0x30}
      - {series: 'rdma_port_fault{host_name="pauses", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="congested", rdma_fault_reason="pausing", rdma_fault_scope="fabric"}', values: _x5 1x25}
      - {series: 'rdma_source_up{host_name="leaves", rdma_source_name="sysfs"}', values: 1x30}
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="leaves", instance="leaves/w", k8s_namespace_name="ml", rdma_workload_kind="pod", rdma_workload_name="train-d", rdma_workload_owner_kind="Job", rdma_workload_owner_name="train", rdma_port_condition="stalled"}', values: 0x9 stale}
      - {series: 'rdma_source_up{host_name="breaks", rdma_source_name="sysfs"}', values: 1x30}
      - {series: 'rdma_workload_impaired_time_seconds_total{host_name="breaks", instance="breaks/w", k8s_namespace_name="ml", rdma_workload_kind="pod", rdma_workload_name="train-e", rdma_workload_owner_kind="Job", rdma_workload_owner_name="train", rdma_port_condition="stalled"}', values: 0x30}
      - {series: 'rdma_port_fault{host_name="breaks", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_link", rdma_fault_scope="node"}', values: _x20 1x10}
      # This host is not the job's.
      - {series: 'rdma_source_up{host_name="other", rdma_source_name="sysfs"}', values: 1x30}
      - {series: 'rdma_port_fault{host_name="other", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_link", rdma_fault_scope="node"}', values: 1x30}
    alert_rule_test:
      - {alertname: RDMAJobStalled, eval_time: 2m}
      - alertname: RDMAJobStalled
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, rdma_fault_scope: fabric, incident: job, k8s_namespace_name: ml, job_kind: Job, job_name: train}
            exp_annotations:
              summary: "Job ml/train is stalled on 2 hosts."
              description: "The stalled hosts are victims. What to do: check any host named here, or else the switches between the job's hosts."
              threshold: The receiver's verdict on two hosts. Waiting 1m, for a job that dies of it to end, is our own choice.
              runbook_url: docs/troubleshooting.md#rdmajobstalled
    promql_expr_test:
      - expr: group by (host_name, evidence) (rdma:job_suspect:timestamp_seconds)
        eval_time: 9m
        exp_samples: [{labels: '{host_name="pauses", evidence="pausing"}', value: 1}]
      - expr: group by (host_name, evidence) (rdma:job_suspect:timestamp_seconds)
        eval_time: 19m
        exp_samples: [{labels: '{host_name="leaves", evidence="left"}', value: 1}]
      - expr: group by (host_name, evidence) (rdma:job_suspect:timestamp_seconds)
        eval_time: 25m
        exp_samples: [{labels: '{host_name="breaks", evidence="fault"}', value: 1}]
      - {expr: 'present_over_time(ALERTS{alertname="RDMAPortStalled"}[1h])', eval_time: 25m}

  - name: a port that has never been active is unlike the fleet, until it has a fault of its own
    input_series:
      - {series: 'rdma_device_info{host_name="a", rdma_device_name="d", rdma_device_virtual="false", rdma_device_pci_address="0000:01:00.0"}', values: 1x30}
      - {series: 'rdma_port_speed_bytes_per_second{host_name="a", rdma_device_name="d", rdma_port_number="1"}', values: 50e9x30}
      - {series: 'rdma_device_info{host_name="b", rdma_device_name="d", rdma_device_virtual="false", rdma_device_pci_address="0000:01:00.0"}', values: 1x30}
      - {series: 'rdma_port_speed_bytes_per_second{host_name="b", rdma_device_name="d", rdma_port_number="1"}', values: 50e9x30}
      - {series: 'rdma_device_info{host_name="c", rdma_device_name="d", rdma_device_virtual="false", rdma_device_pci_address="0000:01:00.0"}', values: 1x30}
      - {series: 'rdma_port_speed_bytes_per_second{host_name="c", rdma_device_name="d", rdma_port_number="1"}', values: 50e9x30}
      - {series: 'rdma_device_info{host_name="d", rdma_device_name="d", rdma_device_virtual="false", rdma_device_pci_address="0000:01:00.0"}', values: 1x30}
      - {series: 'rdma_port_speed_bytes_per_second{host_name="d", rdma_device_name="d", rdma_port_number="1"}', values: 50e9x30}
      - {series: 'rdma_device_info{host_name="e", rdma_device_name="d", rdma_device_virtual="false", rdma_device_pci_address="0000:01:00.0"}', values: 1x30}
      - {series: 'rdma_port_speed_bytes_per_second{host_name="e", rdma_device_name="d", rdma_port_number="1"}', values: 50e9x30}
      - {series: 'rdma_port_up{host_name="e", rdma_device_name="d", rdma_port_number="1"}', values: 0x30}
      - {series: 'rdma_port_status{host_name="e", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down"}', values: 0x19 1x10}
      - {series: 'rdma_port_fault{host_name="e", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_link", rdma_fault_scope="node"}', values: _x20 1x10}
    alert_rule_test:
      - {alertname: RDMAPortUnlikeFleet, eval_time: 20m}
      - alertname: RDMAPortUnlikeFleet
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: warning, rdma_fault_scope: node, host_name: e, rdma_device_name: d, rdma_port_number: "1"}
            exp_annotations:
              summary: "d port 1 on e is not active, while that slot runs at 400 Gb/s on like hosts."
              description: "What to do: check the cable and where it leads. If the difference is intended, name the port in the receiver's health.ignore."
              threshold: Nine in ten like hosts agree on the speed, or three in four ports on the switch. This, and waiting 12m, are our own choice.
              runbook_url: docs/troubleshooting.md#rdmaportunlikefleet

  - name: each fall of a cable counts once, unless an incident explains it
    input_series:
      - {series: 'rdma_port_fault{host_name="a", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_subnet_manager", rdma_fault_scope="fabric"}', values: _x5 1 1 stale}
      - {series: 'rdma_port_up{host_name="a", rdma_device_name="d", rdma_port_number="1"}', values: 1x30}
      - {series: 'rdma_port_fault{host_name="b", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_subnet_manager", rdma_fault_scope="fabric"}', values: _x5 1 1 stale}
      - {series: 'rdma_port_up{host_name="b", rdma_device_name="d", rdma_port_number="1"}', values: 1x30}
      - {series: 'rdma_port_fault{host_name="c", rdma_device_name="d", rdma_port_number="1", rdma_port_condition="down", rdma_fault_reason="no_subnet_manager", rdma_fault_scope="fabric"}', values: _x5 1 1 stale}
      - {series: 'rdma_port_up{host_name="c", rdma_device_name="d", rdma_port_number="1"}', values: 1x30}
      - {series: 'rdma_port_falls_total{host_name="a", rdma_device_name="d", rdma_port_number="1"}', values: 0x4 1x25}
      # Its collector restarts at 15m.
      - {series: 'rdma_port_falls_total{host_name="own", rdma_device_name="d", rdma_port_number="1"}', values: 7x4 8 9x8 0x4 1x10}
    promql_expr_test:
      # promtool ignores a group's interval, so the subquery stands for it.
      - expr: sum by (host_name) (sum_over_time(rdma:cable_falls:rise[1h:10m]))
        eval_time: 30m
        exp_samples: [{labels: '{host_name="own"}', value: 3}]

  - name: a cable's bit error rate is recorded only if it is high
    input_series:
      - {series: 'rdma_phy_corrected_bits_total{host_name="bad", rdma_device_name="d", rdma_port_number="1"}', values: 0+2400000000x10}
      - {series: 'rdma_port_speed_bytes_per_second{host_name="bad", rdma_device_name="d", rdma_port_number="1"}', values: 50e9x10}
      - {series: 'rdma_phy_corrected_bits_total{host_name="good", rdma_device_name="d", rdma_port_number="1"}', values: 0+2400x10}
      - {series: 'rdma_port_speed_bytes_per_second{host_name="good", rdma_device_name="d", rdma_port_number="1"}', values: 50e9x10}
    promql_expr_test:
      - expr: round(1e6 * sum by (host_name) (rdma:cable_bit_errors:ratio))
        eval_time: 10m
        exp_samples: [{labels: '{host_name="bad"}', value: 100}]
