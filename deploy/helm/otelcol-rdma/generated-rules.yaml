# Generated from deploy/prometheus/rules.yaml by `make generate`. DO NOT EDIT.
# Recording and alerting rules for the RDMA receiver. They need resource
# attributes as labels, as every Prometheus example here sets up, and host names
# that are unique within one Prometheus.
#
# The receiver judges the links, and the alerts relay its verdicts. An alert's
# labels say only where the fault is and its scope, with your tags. What can change
# while a fault stands is in the description, so that one fault is one alert from start
# to end. A fault of the scope `port` is never critical. One without a scope may be.
#
# A workload has an `instance` of its own, so joins use the host, device and port.
# They leave out series without a host name, which would match every host.
#
# Some rules read their own last result. Keep all rules in one group, in this order.

groups:
  - name: rdma
    rules:
      - record: rdma:virtual_function:info
        expr: |
          group by (host_name, rdma_device_name, rdma_device_parent) (
            rdma_device_info{host_name!="", rdma_device_virtual="true", rdma_device_parent!=""}
          )

      # Every port that is in a bad condition, also one that only shares a bad link.
      - record: rdma:port_condition:info
        expr: rdma_port_status == 1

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
          or
          rdma:workload_port:info * on (host_name, rdma_device_name, rdma_port_number) group_left (rdma_port_condition)
            group by (host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (rdma:port_condition:info{rdma_port_condition="unresponsive"})
          or
          rdma:workload_port:info * on (host_name, rdma_device_name, rdma_port_number) group_left (rdma_port_condition)
            group by (host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (rdma:port_condition:info{rdma_port_condition="failing"})
          or
          rdma:workload_port:info * on (host_name, rdma_device_name, rdma_port_number) group_left (rdma_port_condition)
            group by (host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (rdma:port_condition:info{rdma_port_condition="congested"})
          or
          rdma:workload_port:info * on (host_name, rdma_device_name, rdma_port_number) group_left (rdma_port_condition)
            group by (host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (rdma:port_condition:info{rdma_port_condition="mismatched"})
          or
          rdma:workload_port:info * on (host_name, rdma_device_name, rdma_port_number) group_left (rdma_port_condition)
            group by (host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (rdma:port_condition:info{rdma_port_condition="stalled"})
            # A stall can spare some of its port's workloads. Their impaired time stands still.
            and on (host_name, instance) idelta(rdma_workload_impaired_time_seconds_total[5m]) > 0

      # What have bad links cost? A plain sum of the hosts' counters would fall when a collector restarts
      # or a workload ends. So the next four rules take each counter's rise, and add it to running totals.

      # Each moment counts for one condition only. The range keeps the last report of a workload that has ended.
      - record: rdma:workload_host_impaired:seconds
        expr: sum without (rdma_port_condition) (last_over_time(rdma_workload_impaired_time_seconds_total[5m]))

      # The rise since the rules last ran.
      - record: rdma:workload_host_impaired:rise_seconds
        expr: |
          idelta(rdma:workload_host_impaired:seconds[1h]) >= 0 and rdma:workload_host_impaired:seconds
          # A counter that fell has begun again at 0.
          or rdma:workload_host_impaired:seconds and idelta(rdma:workload_host_impaired:seconds[1h]) < 0
          # A new series begins at 0, unless it only continues another under new labels.
          or rdma:workload_host_impaired:seconds - sum without (rdma_port_condition) (min_over_time(rdma_workload_impaired_time_seconds_total[5m]))

      # The node-seconds that each job or other workload has spent on bad links. A total outlasts its workload by an hour.
      # The tag `cluster` keeps equal ids apart. Other tags are dropped, because one such as `rack` would split a job.
      - record: rdma:workload_impaired:node_seconds_total
        expr: |
          sum by (
            cluster, k8s_namespace_name, rdma_workload_kind, rdma_workload_name, user_id, user_name,
            slurm_job_id, slurm_job_account, slurm_job_array_id, slurm_job_partition, pbs_job_id
          ) (
            rdma:workload_host_impaired:rise_seconds{host_name!=""}
            or last_over_time(rdma:workload_impaired:node_seconds_total[1h])
              and on (cluster, k8s_namespace_name, rdma_workload_kind, rdma_workload_name) present_over_time(rdma:workload_host_impaired:seconds[1h])
          )

      # The same for each owner: a user with a Slurm account, a user alone, or a pod's namespace and top owner.
      - record: rdma:owner_impaired:node_seconds_total
        expr: |
          sum by (cluster, k8s_namespace_name, rdma_workload_owner_kind, rdma_workload_owner_name, user_id, user_name, slurm_job_account) (
            rdma:workload_host_impaired:rise_seconds{host_name!="", user_id!=""}
            or rdma:workload_host_impaired:rise_seconds{host_name!="", k8s_namespace_name!=""}
            or last_over_time(rdma:owner_impaired:node_seconds_total[1h])
              and on (cluster, k8s_namespace_name, rdma_workload_owner_kind, rdma_workload_owner_name, user_id, user_name, slurm_job_account)
                present_over_time(rdma:workload_host_impaired:seconds[1h])
          )

      - record: rdma:port_retransmits:rate5m
        expr: rate(rdma_port_retransmits_total[5m])

      # When each host last reported, in Unix time. A host is forgotten after a day of silence.
      - record: rdma:host_last_report:timestamp_seconds
        expr: |
          topk by (host_name) (1,
            max without (instance, rdma_source_name) (timestamp(rdma_source_up))
            or last_over_time(rdma:host_last_report:timestamp_seconds[1h]) > time() - 24 * 3600
          )

      # One series for each fault, with its reason, detail, advice, cable and workloads.
      - record: rdma:port_fault:info
        expr: |
          # A collector that stops leaves its series behind for 5m, so the newest report counts.
          group without () (
            topk by (host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (1,
              timestamp(rdma_port_fault{host_name!=""})
              or label_replace(timestamp(rdma_port_fault{host_name=""}), "host_name", "$1", "instance", "([^/]*).*")
            )
            unless on (host_name, rdma_device_name, rdma_port_number, rdma_port_condition)
              max by (host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (rdma_port_status) == 0
          )
          # A fault stands for up to 15m while its port is out of view, as in a restart or a move to a pod.
          or on (host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (
            rdma:port_fault:info
            and on (host_name, rdma_device_name, rdma_port_number, rdma_port_condition) present_over_time(rdma_port_fault[15m])
            # This reads no earlier rule, because a scrape can fail between two rules.
            unless on (host_name, rdma_device_name, rdma_port_number) (rdma_port_up{host_name!=""} or rdma_port_status{host_name!=""})
            # The alert on an adapter that is gone takes over.
            unless on (host_name) (rdma_device_missing > 0 and rdma_device_missing offset 3m > 0)
            # A port may go down just before its device is removed.
            unless (
              rdma:port_fault:info
              and on (host_name) rdma_source_up{rdma_source_name="sysfs"} == 1
              unless on (host_name, rdma_device_name, rdma_port_number, rdma_port_condition) rdma:port_fault:info offset 2m
            )
          )

      # The faults to alert on, with the labels of their alerts.
      - record: rdma:port_alert:info
        expr: |
          (
            # A fault keeps the labels that it began with, because those that a pod sets have no fixed names.
            # It also keeps its scope, as from `node` to `fabric` while a link comes up, unless its severity would change.
            rdma:port_alert:info{rdma_fault_scope!="port"}
              and on (host_name, rdma_device_name, rdma_port_number, rdma_port_condition) rdma:port_fault:info{rdma_fault_scope!="port"}
            or rdma:port_alert:info{rdma_fault_scope="port"}
              and on (host_name, rdma_device_name, rdma_port_number, rdma_port_condition) rdma:port_fault:info{rdma_fault_scope="port"}
            or on (host_name, rdma_device_name, rdma_port_number, rdma_port_condition)
            group without (
              rdma_fault_reason, rdma_fault_detail, rdma_fault_advice, rdma_fault_workloads, rdma_fault_cable,
              instance, container_id, pbs_job_id, user_id, user_name,
              slurm_job_id, slurm_job_account, slurm_job_array_id, slurm_job_partition,
              k8s_namespace_name, k8s_pod_name, k8s_pod_uid,
              k8s_cronjob_name, k8s_daemonset_name, k8s_deployment_name, k8s_job_name, k8s_statefulset_name,
              rdma_workload_kind, rdma_workload_name, rdma_workload_owner_api_version, rdma_workload_owner_kind, rdma_workload_owner_name
            ) (rdma:port_fault:info)
          )
          # The alert on a flapping link stands for the other signs of its bad cable, but a warning hides no page.
          unless on (host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (
            rdma:port_fault:info{rdma_port_condition=~"down|degraded|failing", rdma_fault_reason!="pcie"}
              and on (host_name, rdma_device_name, rdma_port_number) rdma:port_fault:info{rdma_port_condition="flapping", rdma_fault_scope!="port"}
            or rdma:port_fault:info{rdma_port_condition=~"down|degraded|failing", rdma_fault_reason!="pcie", rdma_fault_scope="port"}
              and on (host_name, rdma_device_name, rdma_port_number) rdma:port_fault:info{rdma_port_condition="flapping"}
          )
          # A dying adapter takes its ports down and has PCIe errors before it stops answering.
          unless on (host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (
            rdma:port_fault:info{rdma_port_condition!="unresponsive"}
              and on (host_name, rdma_device_name) rdma:port_fault:info{rdma_port_condition="unresponsive", rdma_fault_scope!="port"}
            or rdma:port_fault:info{rdma_port_condition!="unresponsive", rdma_fault_scope="port"}
              and on (host_name, rdma_device_name) rdma:port_fault:info{rdma_port_condition="unresponsive"}
          )

      # Each adapter that the receiver remembers and that is gone. It too stands for up to 15m without a report.
      - record: rdma:device_vanished:info
        expr: |
          group without (instance) (rdma_device_vanished unless on (host_name) max by (host_name) (rdma_device_missing) == 0)
          or (
            rdma:device_vanished:info
            and on (host_name) present_over_time(rdma_device_vanished[15m])
            unless on (host_name) rdma_device_missing
          )

      # How many devices each host lacks, likewise.
      - record: rdma:device_missing:count
        expr: |
          max without (instance) (rdma_device_missing)
          or on (host_name) (rdma:device_missing:count and on (host_name) present_over_time(rdma_device_missing[15m]))

      - alert: RDMAPortDown
        expr: rdma:port_alert:info{rdma_port_condition="down"}
        for: 1m
        labels:
          severity: &criticalUnlessPort '{{ if eq $labels.rdma_fault_scope "port" }}warning{{ else }}critical{{ end }}'
        annotations:
          summary: "{{ $labels.rdma_device_name }} port {{ $labels.rdma_port_number }} on {{ $labels.host_name }} is down."
          description: &fault |-
            {{ range printf "rdma:port_fault:info{host_name=%q, rdma_device_name=%q, rdma_port_number=%q, rdma_port_condition=%q}"
              $labels.host_name $labels.rdma_device_name $labels.rdma_port_number $labels.rdma_port_condition | query -}}
            {{ with .Labels.rdma_fault_detail }}Seen: {{ . }}.
            {{ end }}Cause: {{ .Labels.rdma_fault_reason }}. What to do: {{ .Labels.rdma_fault_advice }}.
            {{ with .Labels.rdma_fault_cable }}{{ . }}.
            {{ end }}Workloads on the link when the fault began: {{ or .Labels.rdma_fault_workloads "none" }}.
            {{- end }}
          threshold: The receiver's verdict. Waiting 1m is our own choice.
          runbook_url: docs/troubleshooting.md#rdmaportdown

      - alert: RDMAPortFlapping
        expr: rdma:port_alert:info{rdma_port_condition="flapping"}
        labels:
          severity: *criticalUnlessPort
        annotations:
          summary: >-
            {{ $labels.rdma_device_name }} port {{ $labels.rdma_port_number }} on {{ $labels.host_name }} is flapping
            {{- if printf `rdma:port_fault:info{host_name=%q, rdma_device_name=%q, rdma_port_number=%q, rdma_port_condition="down"}`
            $labels.host_name $labels.rdma_device_name $labels.rdma_port_number | query }}, and is down now{{ end }}.
          description: *fault
          threshold: The receiver's health.flap_count and health.flap_window.
          runbook_url: docs/troubleshooting.md#rdmaportflapping

      - alert: RDMAPortUnresponsive
        expr: rdma:port_alert:info{rdma_port_condition="unresponsive"}
        for: 1m
        labels:
          severity: *criticalUnlessPort
        annotations:
          summary: "{{ $labels.rdma_device_name }} port {{ $labels.rdma_port_number }} on {{ $labels.host_name }} does not answer."
          description: *fault
          threshold: The receiver's verdict. Waiting 1m, for a reset to finish, is our own choice.
          runbook_url: docs/troubleshooting.md#rdmaportunresponsive

      - alert: RDMAPortDegraded
        expr: rdma:port_alert:info{rdma_port_condition="degraded"}
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.rdma_device_name }} port {{ $labels.rdma_port_number }} on {{ $labels.host_name }} is slower than it should be."
          description: *fault
          threshold: The receiver's health.expect, the best speed seen, a bond's members, or the PCIe limits. Waiting 5m is our own choice.
          runbook_url: docs/troubleshooting.md#rdmaportdegraded

      - alert: RDMAPortStalled
        # A job that dies of its retries leaves its port stalled for up to 45s.
        expr: rdma:port_alert:info{rdma_port_condition="stalled"}
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.rdma_device_name }} port {{ $labels.rdma_port_number }} on {{ $labels.host_name }} is active, but its sends do not get through."
          description: *fault
          threshold: The receiver's verdict. Waiting 1m, for a job that dies of it to end, is our own choice.
          runbook_url: docs/troubleshooting.md#rdmaportstalled

      - alert: RDMASymbolErrors
        expr: |
          rdma:port_alert:info{rdma_port_condition="failing"}
          and on (host_name, rdma_device_name, rdma_port_number, rdma_port_condition)
            rdma:port_fault:info{rdma_fault_reason=~"symbol_errors|receive_errors"}
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.rdma_device_name }} port {{ $labels.rdma_port_number }} on {{ $labels.host_name }} keeps receiving damaged data."
          description: *fault
          threshold: The receiver's health.error_limit and health.flap_window.
          runbook_url: docs/troubleshooting.md#rdmasymbolerrors

      - alert: RDMAPortFailing
        expr: |
          rdma:port_alert:info{rdma_port_condition="failing"}
          unless on (host_name, rdma_device_name, rdma_port_number, rdma_port_condition)
            rdma:port_fault:info{rdma_fault_reason=~"symbol_errors|receive_errors"}
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.rdma_device_name }} port {{ $labels.rdma_port_number }} on {{ $labels.host_name }} works, but is going bad."
          description: *fault
          threshold: The receiver's health.flap_count and health.flap_window, one uncorrected PCIe error, or the optic's own limits.
          runbook_url: docs/troubleshooting.md#rdmaportfailing

      - alert: RDMAPauseShareHigh
        expr: rdma:port_alert:info{rdma_port_condition="congested"}
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.rdma_device_name }} port {{ $labels.rdma_port_number }} on {{ $labels.host_name }} is held up by pause frames."
          description: *fault
          threshold: The receiver's health.pause_limit. Waiting 1m is our own choice.
          runbook_url: docs/troubleshooting.md#rdmapausesharehigh

      - alert: RDMAPortMismatched
        expr: rdma:port_alert:info{rdma_port_condition="mismatched"}
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.rdma_device_name }} port {{ $labels.rdma_port_number }} on {{ $labels.host_name }} differs from the host's other ports of its kind."
          description: *fault
          threshold: The only one that differs among four or more. Waiting 5m is our own choice.
          runbook_url: docs/troubleshooting.md#rdmaportmismatched

      - alert: RDMADeviceMissing
        # The count includes the adapters that RDMADeviceVanished reports.
        expr: |
          (
            rdma:device_missing:count - on (host_name) group_left () count by (host_name) (
              rdma:device_vanished:info{rdma_device_expected="false"} or rdma:device_vanished:info{rdma_fault_scope="port"}
            )
            or rdma:device_missing:count
          ) > 0
        for: 5m
        labels:
          severity: critical
          rdma_fault_scope: node
        annotations:
          summary: "{{ $labels.host_name }} lacks {{ $value }} of its expected RDMA devices."
          description: |-
            What to do: look for the adapters in lspci, and for a driver, firmware or PCIe fault in the kernel log.
            {{- range printf `rdma:device_vanished:info{host_name=%q, rdma_device_expected="true", rdma_fault_scope!="port"}` $labels.host_name | query | sortByLabel "rdma_device_name" }}
            Workloads on {{ .Labels.rdma_device_name }} when it vanished: {{ or .Labels.rdma_fault_workloads "none" }}.
            {{- end }}
          threshold: The receiver's health.expect. Waiting 5m, for drivers to load, is our own choice.
          runbook_url: docs/troubleshooting.md#rdmadevicemissing

      - alert: RDMADeviceVanished
        expr: |
          group without (rdma_device_expected, rdma_fault_workloads) (
            rdma:device_vanished:info{rdma_device_expected="false"} or rdma:device_vanished:info{rdma_fault_scope="port"}
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The adapter {{ $labels.rdma_device_name }} at {{ $labels.rdma_device_pci_address }} on {{ $labels.host_name }} has vanished."
          description: |-
            What to do: look for the adapter in lspci, and for a driver, firmware or PCIe fault in the kernel log.
            If it was removed on purpose, name it in the receiver's health.ignore.
            {{- range printf "rdma:device_vanished:info{host_name=%q, rdma_device_name=%q}" $labels.host_name $labels.rdma_device_name | query }}
            Workloads on it when it vanished: {{ or .Labels.rdma_fault_workloads "none" }}.
            {{- end }}
          threshold: The receiver's memory of its adapters. Waiting 5m, for drivers to load, is our own choice.
          runbook_url: docs/troubleshooting.md#rdmadevicevanished

      # The remaining alerts relay no verdict. Those on a port give way to a verdict that explains them.

      - alert: RDMARetransmitsHigh
        expr: |
          (rdma:port_retransmits:rate5m > 1)
          / ignoring (network_io_direction) rate(rdma_port_packets_total{network_io_direction="transmit"}[5m])
          > 0.001
          unless on (host_name, rdma_device_name, rdma_port_number) rdma:port_condition:info{rdma_port_condition=~"down|flapping|stalled|failing|congested"}
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.rdma_device_name }} port {{ $labels.rdma_port_number }} on {{ $labels.host_name }} retransmits for {{ $value | humanizePercentage }} of its packets."
          description: "Packets are lost beyond this link. What to do: look at the peer's link, and for drops at the switches."
          threshold: More than 1 a second and 0.1% of the packets sent, for 10m. This is our own choice.
          runbook_url: docs/troubleshooting.md#rdmaretransmitshigh

      - alert: RDMACounterSaturated
        # port_xmit_wait fills up on any busy fabric. The range spans a restart or a failed read.
        expr: |
          group without (
            instance, container_id, pbs_job_id, user_id, user_name,
            slurm_job_id, slurm_job_account, slurm_job_array_id, slurm_job_partition,
            k8s_namespace_name, k8s_pod_name, k8s_pod_uid,
            k8s_cronjob_name, k8s_daemonset_name, k8s_deployment_name, k8s_job_name, k8s_statefulset_name,
            rdma_workload_kind, rdma_workload_name, rdma_workload_owner_api_version, rdma_workload_owner_kind, rdma_workload_owner_name
          ) (present_over_time(rdma_counter_saturated{rdma_counter_name!="port_xmit_wait"}[10m]))
          unless on (host_name, rdma_device_name, rdma_port_number) rdma:port_fault:info{rdma_port_condition=~"flapping|failing"}
          unless on (host_name, rdma_device_name, rdma_port_number) (
            # A spare port is not active and not down either.
            (rdma_port_up == 0 and on (host_name, rdma_device_name, rdma_port_number) rdma_port_status{rdma_port_condition="down"} == 0)
            # An ignored port has no verdicts, although its host reports some.
            or (rdma_port_up unless on (host_name, rdma_device_name, rdma_port_number) rdma_port_status{rdma_port_condition="down"})
            and on (host_name) rdma_port_status{rdma_port_condition="down"}
          )
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.rdma_counter_name }} of {{ $labels.rdma_device_name }} port {{ $labels.rdma_port_number }} on {{ $labels.host_name }} is stuck at its maximum."
          description: "The counter hides any further rise. What to do: clear it, as with perfquery -R."
          threshold: The counter's width in the kernel. Waiting 15m is our own choice.
          runbook_url: docs/troubleshooting.md#rdmacountersaturated

      - alert: RDMAReadsFailing
        # A read that keeps failing is tried as rarely as every 5m, so the range spans several
        # tries. The wait is longer than the range, so one failure stays quiet.
        expr: |
          sum without (
            instance, container_id, pbs_job_id, user_id, user_name,
            slurm_job_id, slurm_job_account, slurm_job_array_id, slurm_job_partition,
            k8s_namespace_name, k8s_pod_name, k8s_pod_uid,
            k8s_cronjob_name, k8s_daemonset_name, k8s_deployment_name, k8s_job_name, k8s_statefulset_name,
            rdma_workload_kind, rdma_workload_name, rdma_workload_owner_api_version, rdma_workload_owner_kind, rdma_workload_owner_name
          ) (increase(rdma_device_read_errors_total[35m])) > 0
          unless on (host_name, rdma_device_name) rdma:port_condition:info{rdma_port_condition="unresponsive"}
        for: 40m
        labels:
          severity: warning
        annotations:
          summary: "Reads of {{ $labels.rdma_device_name }} on {{ $labels.host_name }} keep failing or timing out."
          description: "Some of the device's values are missing. What to do: look in the collector's log, which names the read."
          threshold: A failure at least every 35m, for 40m. This is our own choice.
          runbook_url: docs/troubleshooting.md#rdmareadsfailing

      - alert: RDMACollectionStalled
        # Not `up`, which a Prometheus that is pushed to does not have.
        expr: time() - rdma:host_last_report:timestamp_seconds >= 180
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.host_name }} has stopped reporting RDMA metrics."
          description: "Its links are not watched. What to do: check the host, then the collector and its log."
          threshold: Silent for 5m after reporting within the last day. This is our own choice.
          runbook_url: docs/troubleshooting.md#rdmacollectionstalled

      - alert: RDMASourceDown
        # The range spans a restart.
        expr: max without (instance) (last_over_time(rdma_source_up[10m])) == 0
        for: 15m
        labels:
          # Without sysfs no link is watched.
          severity: '{{ if eq $labels.rdma_source_name "sysfs" }}warning{{ else }}info{{ end }}'
        annotations:
          summary: "The source {{ $labels.rdma_source_name }} does not work on {{ $labels.host_name }}."
          description: "What to do: look in the collector's log, which has the cause and the remedy."
          threshold: The receiver's own report. Waiting 15m is our own choice.
          runbook_url: docs/troubleshooting.md#rdmasourcedown

      - alert: NIXLTelemetryLost
        expr: increase(nixl_telemetry_overflows_total[5m]) > 0 or increase(nixl_telemetry_dropped_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The NIXL agent {{ $labels.nixl_agent_name }} on {{ $labels.host_name }} keeps losing telemetry, so its metrics read low."
          description: "Its transfers are unharmed. What to do: raise NIXL_TELEMETRY_BUFFER_SIZE in the application."
          threshold: A loss at least every 5m, for 10m. This is our own choice.
          runbook_url: docs/troubleshooting.md#nixltelemetrylost
