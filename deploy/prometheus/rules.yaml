# Generated from rules.yaml.tmpl by `make generate`.
#
# Recording and alerting rules for the RDMA receiver. They need resource
# attributes as labels, as every Prometheus example here sets up, and host names
# that are unique within one Prometheus.
#
# The receiver judges the links, and the alerts relay its verdicts. An alert's
# labels say only where the fault is and its scope, with your tags. What can change
# while a fault stands is in the description, so that one fault is one alert from start
# to end. A fault of the scope `port` is never critical. One without a scope may be.
#
# A workload has an `instance` of its own, so joins use the cluster, host, device and port.
# They leave out series without a host name, which would match every host.
#
# Some rules read their own last result, so keep each group's rules in this order.

groups:
  # Faults and incidents. These rules start from the few series that faults have.
  - name: rdma
    rules:
      # When each host last reported, in Unix time. A host is forgotten after a day of silence.
      # It goes by its name alone, or a host whose tags have changed would seem silent.
      - record: rdma:host_last_report:timestamp_seconds
        expr: |
          topk by (host_name) (1,
            max without (instance, rdma_source_name) (timestamp(rdma_source_up{rdma_source_name="sysfs"}))
            or last_over_time(rdma:host_last_report:timestamp_seconds[1h]) > time() - 24 * 3600
          )

      # One series for each fault, with its reason, detail, advice, cable and workloads.
      - record: rdma:port_fault:info
        expr: |
          # A collector that stops leaves its series behind for 5m, so the newest report counts.
          group without () (
            topk by (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (1,
              timestamp(rdma_port_fault{host_name!=""})
              or label_replace(timestamp(rdma_port_fault{host_name=""}), "host_name", "$1", "instance", "([^/]*).*")
            )
            unless on (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (
              # The host has reported again without it. One report's series can arrive apart, hence the margin.
              max by (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (timestamp(rdma_port_fault)) + 90 < on (host_name) group_left () rdma:host_last_report:timestamp_seconds
            )
          )
          # A fault stands for up to 15m while its port is out of view, as in a restart or a move to a pod.
          or on (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (
            rdma:port_fault:info
            and on (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) present_over_time(rdma_port_fault[15m])
            # This reads no earlier rule, because a scrape can fail between two rules. It allows for a new `cluster` tag.
            unless on (host_name, rdma_device_name, rdma_port_number) rdma_port_up{host_name!=""}
            # The alert on an adapter that is gone takes over.
            unless on (cluster, host_name) (rdma_device_missing > 0 and rdma_device_missing offset 3m > 0)
            # A port may go down just before its device is removed.
            unless (
              rdma:port_fault:info
              and on (cluster, host_name) rdma_source_up{rdma_source_name="sysfs"} == 1
              unless on (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) rdma:port_fault:info offset 2m
            )
          )

      # Every port that is in a bad condition, also one that only shares a bad link. Reading all verdicts would
      # take half of this group's time. So a port that has neither the fault nor an owner is found by the slower group.
      - record: rdma:port_condition:info
        expr: |
          group without (rdma_fault_scope, rdma_fault_reason, rdma_fault_detail, rdma_fault_advice, rdma_fault_workloads, rdma_fault_cable) (
            rdma_port_fault and on (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) rdma:port_fault:info
          )
          or on (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) rdma_port_status{rdma_workload_kind!=""} == 1
          or on (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) rdma:port_shared_condition:info and on (cluster, host_name, rdma_port_condition) rdma:port_fault:info

      # Each workload on a device with a bad port. It has the port's number where that is known.
      - record: rdma:workload_near_fault:info
        expr: |
          group without (rdma_queue_pair_state) (
            (rdma_port_up{host_name!="", rdma_workload_kind!=""} or rdma_workload_queue_pair_count{host_name!="", rdma_port_number!="0"} > 0)
            and on (cluster, host_name, rdma_device_name) rdma:port_condition:info
          )
          or on (cluster, host_name, instance, rdma_device_name) group without (rdma_object_type) (
            rdma_workload_object_count{host_name!="", rdma_object_type="ctx"} > 0 and on (cluster, host_name, rdma_device_name) rdma:port_condition:info
          )

      # The part of rdma:workload_port:info that is on such devices, without the slow group's delay.
      - record: rdma:workload_port_near_fault:info
        expr: |
          rdma:workload_near_fault:info{rdma_port_number!=""}
          or rdma:workload_near_fault:info{rdma_port_number=""} * on (cluster, host_name, rdma_device_name) group_left (rdma_port_number)
            group by (cluster, host_name, rdma_device_name, rdma_port_number) (rdma:port_condition:info{rdma_port_number="1"})
          or rdma:workload_near_fault:info{rdma_port_number=""} * on (cluster, host_name, rdma_device_name) group_left (rdma_port_number)
            topk by (cluster, host_name, rdma_device_name) (1, rdma:port_condition:info{rdma_port_number="2"})
          or rdma:workload_near_fault:info{rdma_port_number=""} * on (cluster, host_name, rdma_device_name) group_left (rdma_port_number)
            topk by (cluster, host_name, rdma_device_name) (1, rdma:port_condition:info{rdma_port_number="3"})
          or rdma:workload_near_fault:info{rdma_port_number=""} * on (cluster, host_name, rdma_device_name) group_left (rdma_port_number)
            topk by (cluster, host_name, rdma_device_name) (1, rdma:port_condition:info{rdma_port_number="4"})
          or rdma:workload_near_fault:info{rdma_port_number=""} * on (cluster, host_name, rdma_device_name) group_left (rdma_port_number)
            topk by (cluster, host_name, rdma_device_name) (1, rdma:port_condition:info{rdma_port_number!~"[1-4]"})

      # The workloads that have just lost time to a stall or to anything graver, even if they have died of it.
      # The range spans two scrapes and two reports, since a scrape can repeat the last one's values.
      - record: rdma:workload_losing_time:info
        expr: increase(rdma_workload_impaired_time_seconds_total{rdma_port_condition=~"unresponsive|down|flapping|degraded|stalled"}[150s]) > 0

      # Which jobs are on an unhealthy link? A join cannot be many-to-many, hence one for each condition.
      - record: rdma:workload_on_unhealthy_link:info
        expr: |
          rdma:workload_port_near_fault:info * on (cluster, host_name, rdma_device_name, rdma_port_number) group_left (rdma_port_condition)
            group by (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (rdma:port_condition:info{rdma_port_condition="unresponsive"})
          or rdma:workload_port_near_fault:info * on (cluster, host_name, rdma_device_name, rdma_port_number) group_left (rdma_port_condition)
            group by (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (rdma:port_condition:info{rdma_port_condition="down"})
          or rdma:workload_port_near_fault:info * on (cluster, host_name, rdma_device_name, rdma_port_number) group_left (rdma_port_condition)
            group by (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (rdma:port_condition:info{rdma_port_condition="flapping"})
          or rdma:workload_port_near_fault:info * on (cluster, host_name, rdma_device_name, rdma_port_number) group_left (rdma_port_condition)
            group by (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (rdma:port_condition:info{rdma_port_condition="degraded"})
          or rdma:workload_port_near_fault:info * on (cluster, host_name, rdma_device_name, rdma_port_number) group_left (rdma_port_condition)
            group by (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (rdma:port_condition:info{rdma_port_condition="stalled"})
            # A stall can spare some of its port's workloads.
            and on (cluster, host_name, instance) rdma:workload_losing_time:info
          or rdma:workload_port_near_fault:info * on (cluster, host_name, rdma_device_name, rdma_port_number) group_left (rdma_port_condition)
            group by (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (rdma:port_condition:info{rdma_port_condition="failing"})
          or rdma:workload_port_near_fault:info * on (cluster, host_name, rdma_device_name, rdma_port_number) group_left (rdma_port_condition)
            group by (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (rdma:port_condition:info{rdma_port_condition="congested"})
          or rdma:workload_port_near_fault:info * on (cluster, host_name, rdma_device_name, rdma_port_number) group_left (rdma_port_condition)
            group by (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (rdma:port_condition:info{rdma_port_condition="mismatched"})

      # Each adapter that the receiver remembers and that is gone. It too stands for up to 15m without a report.
      - record: rdma:device_vanished:info
        expr: |
          group without (instance) (rdma_device_vanished unless on (cluster, host_name) max by (cluster, host_name) (rdma_device_missing) == 0)
          or (
            rdma:device_vanished:info
            and on (cluster, host_name) present_over_time(rdma_device_vanished[15m])
            unless on (host_name) rdma_device_missing
          )

      # How many devices each host lacks, likewise.
      - record: rdma:device_missing:count
        expr: |
          max without (instance) (rdma_device_missing)
          or on (host_name) (rdma:device_missing:count and on (cluster, host_name) present_over_time(rdma_device_missing[15m]))

      # An incident is one cause of faults on many hosts. Here a job is a Slurm or PBS job, or the top owner of pods.

      # rdmactl asks for this, so that it cannot take a time without rules for a healthy one.
      - record: rdma:rules_run:timestamp_seconds
        expr: vector(time())

      - record: rdma:host_reporting:info
        expr: group by (host_name) (present_over_time(rdma_source_up{rdma_source_name="sysfs"}[75s]))

      # A workload has an impaired time for each condition from its start, so one of those shows where it runs.
      - record: rdma:job_host:info
        expr: |
          group by (cluster, k8s_namespace_name, job_kind, job_name, user_name, host_name) (
            label_replace(label_replace(label_replace(label_replace(
              rdma_workload_impaired_time_seconds_total{host_name!="", rdma_port_condition="stalled", rdma_workload_kind=~"slurm_job|pbs_job"}
              or rdma_workload_impaired_time_seconds_total{host_name!="", rdma_port_condition="stalled", rdma_workload_owner_name!=""},
              "job_kind", "$1", "rdma_workload_kind", "(slurm_job|pbs_job)"), "job_kind", "$1", "rdma_workload_owner_kind", "(.+)"),
              "job_name", "$1", "rdma_workload_name", "(.+)"), "job_name", "$1", "rdma_workload_owner_name", "(.+)")
          )

      - record: rdma:job:hosts
        expr: count by (cluster, k8s_namespace_name, job_kind, job_name) (group by (cluster, k8s_namespace_name, job_kind, job_name, host_name) (rdma:job_host:info))

      # Only the receiver knows whom a fault spares, and which virtual functions share a link. So a job is tied to a fault by the time that it loses.
      - record: rdma:job_losing_time:info
        expr: |
          group by (cluster, k8s_namespace_name, job_kind, job_name, host_name, rdma_port_condition) (
            label_replace(label_replace(label_replace(label_replace(
              rdma:workload_losing_time:info{host_name!="", rdma_workload_kind=~"slurm_job|pbs_job"}
              or rdma:workload_losing_time:info{host_name!="", rdma_workload_owner_name!=""},
              "job_kind", "$1", "rdma_workload_kind", "(slurm_job|pbs_job)"), "job_kind", "$1", "rdma_workload_owner_kind", "(.+)"),
              "job_name", "$1", "rdma_workload_name", "(.+)"), "job_name", "$1", "rdma_workload_owner_name", "(.+)")
          )

      # Each host on which a job is stalled. Time counts only for the gravest condition, so a degraded link can hide whose stall it is.
      - record: rdma:job_stalled:info
        expr: |
          group by (cluster, k8s_namespace_name, job_kind, job_name, host_name) (rdma:job_losing_time:info{rdma_port_condition="stalled"} or on (cluster, host_name) rdma:job_losing_time:info)
          and on (cluster, k8s_namespace_name, job_kind, job_name, host_name) rdma:job_host:info
          and on (cluster, host_name) rdma:port_fault:info{rdma_port_condition="stalled"}

      # Each fault that its switch could have caused, with that switch.
      - record: rdma:switch_fault:info
        expr: |
          group by (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition, rdma_neighbor_name, rdma_neighbor_chassis_id) (
            rdma_port_neighbor_info * on (cluster, host_name, rdma_device_name, rdma_port_number) group_left (rdma_port_condition) topk by (cluster, host_name, rdma_device_name, rdma_port_number) (1,
              rdma:port_fault:info{rdma_port_condition="flapping", rdma_fault_scope!="port"}
              or on (cluster, host_name, rdma_device_name, rdma_port_number) rdma:port_fault:info{rdma_port_condition="down", rdma_fault_scope!="port", rdma_fault_reason!="no_subnet_manager"}
            )
            and on (host_name) rdma:host_reporting:info
          )

      # The faults that a switch or a subnet manager explains. Hosts count and not ports, or one
      # dead host would blame its switch. A silent host counts neither for nor against a switch.
      - record: rdma:fabric_incident_port:info
        expr: |
          label_replace(
            rdma:switch_fault:info and on (cluster, rdma_neighbor_name, rdma_neighbor_chassis_id) (
              count by (cluster, rdma_neighbor_name, rdma_neighbor_chassis_id) (group by (cluster, rdma_neighbor_name, rdma_neighbor_chassis_id, host_name) (
                # Nothing tells which of a bond's switches has let it fall.
                rdma:switch_fault:info unless on (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) count by (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (rdma:switch_fault:info{rdma_port_condition="flapping"}) > 1
              )) >= 3
              >= count by (cluster, rdma_neighbor_name, rdma_neighbor_chassis_id) (group by (cluster, rdma_neighbor_name, rdma_neighbor_chassis_id, host_name) (
                rdma_port_neighbor_info and on (cluster, rdma_neighbor_name, rdma_neighbor_chassis_id) rdma:switch_fault:info and on (host_name) rdma:host_reporting:info
              )) / 2
            ),
            "incident", "switch", "", "")
          or label_replace(
            group by (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (rdma:port_fault:info{rdma_fault_reason="no_subnet_manager"})
            and on (cluster) count by (cluster) (group by (cluster, host_name) (
              rdma:port_fault:info{rdma_fault_reason="no_subnet_manager", rdma_fault_scope!="port"}
            )) >= 3,
            "incident", "subnet_manager", "", "")

      # The jobs that have lost a link on those hosts. A job stays listed while its incident lasts, even if it dies of it.
      # A join cannot be many-to-many, hence one for a host's several jobs, and one for its several switches.
      - record: rdma:incident_job:info
        expr: |
          group by (incident, cluster, rdma_neighbor_name, rdma_neighbor_chassis_id, k8s_namespace_name, job_kind, job_name) (
            rdma:job_losing_time:info{rdma_port_condition=~"down|flapping"} * on (cluster, host_name) group_left (incident, rdma_neighbor_name, rdma_neighbor_chassis_id)
              topk by (cluster, host_name) (1, rdma:fabric_incident_port:info)
            or rdma:fabric_incident_port:info * on (cluster, host_name) group_left (k8s_namespace_name, job_kind, job_name)
              topk by (cluster, host_name) (1, rdma:job_losing_time:info{rdma_port_condition=~"down|flapping"})
          )
          or rdma:incident_job:info and on (incident, cluster, rdma_neighbor_name, rdma_neighbor_chassis_id) rdma:fabric_incident_port:info

      # Each incident, with the number of its hosts. A job's stalls belong to the incident that has hit the job, if there is one.
      - record: rdma:incident:hosts
        expr: |
          count by (incident, cluster, rdma_neighbor_name, rdma_neighbor_chassis_id) (group by (incident, cluster, rdma_neighbor_name, rdma_neighbor_chassis_id, host_name) (rdma:fabric_incident_port:info))
          or label_replace(
            count by (cluster, k8s_namespace_name, job_kind, job_name) (rdma:job_stalled:info) >= 2 unless on (cluster, k8s_namespace_name, job_kind, job_name) rdma:incident_job:info,
            "incident", "job", "", "")

      # Every fault that an incident explains.
      - record: rdma:incident_port:info
        expr: |
          group by (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (
            rdma:fabric_incident_port:info
            or rdma:port_fault:info{rdma_port_condition="stalled"} and on (cluster, host_name) (
              rdma:job_stalled:info and on (cluster, k8s_namespace_name, job_kind, job_name) (rdma:incident_job:info or rdma:incident:hosts{incident="job"})
            )
          )

      # The hosts that a stalled job has, or had as its stall began.
      - record: rdma:stalled_job_host:info
        expr: |
          (present_over_time(rdma:job_host:info[5m]) or rdma:stalled_job_host:info) and on (cluster, k8s_namespace_name, job_kind, job_name) rdma:incident:hosts{incident="job"}

      # A stalled job's suspects, from the strongest evidence that there is. The value is the host's last report.
      # A host that has stalled is a victim, even if it falls silent or leaves the job afterwards.
      - record: rdma:job_suspect:timestamp_seconds
        expr: |
          (
            label_replace(
              rdma:stalled_job_host:info and on (cluster, host_name) (
                rdma:port_fault:info{rdma_fault_scope="node", rdma_port_condition=~"down|flapping|unresponsive"}
                or rdma:device_vanished:info{rdma_fault_scope="node"}
              ),
              "evidence", "fault", "", "")
            or on (cluster, k8s_namespace_name, job_kind, job_name) label_replace(
              rdma:stalled_job_host:info unless on (host_name) rdma:host_reporting:info unless on (cluster, host_name) present_over_time(rdma:port_fault:info{rdma_port_condition="stalled"}[1h]),
              "evidence", "silent", "", "")
            or on (cluster, k8s_namespace_name, job_kind, job_name) label_replace(
              (rdma:stalled_job_host:info unless on (cluster, k8s_namespace_name, job_kind, job_name, host_name) rdma:job_host:info) and on (cluster, k8s_namespace_name, job_kind, job_name) count by (cluster, k8s_namespace_name, job_kind, job_name) (rdma:stalled_job_host:info unless on (cluster, k8s_namespace_name, job_kind, job_name, host_name) rdma:job_host:info unless on (cluster, host_name) present_over_time(rdma:port_fault:info{rdma_port_condition="stalled"}[1h])) == 1
              unless on (cluster, host_name) present_over_time(rdma:port_fault:info{rdma_port_condition="stalled"}[1h]),
              "evidence", "left", "", "")
            or on (cluster, k8s_namespace_name, job_kind, job_name) label_replace(
              (rdma:stalled_job_host:info and on (cluster, host_name) rdma:port_fault:info{rdma_fault_reason="pausing"}) and on (cluster, k8s_namespace_name, job_kind, job_name) count by (cluster, k8s_namespace_name, job_kind, job_name) (rdma:stalled_job_host:info and on (cluster, host_name) rdma:port_fault:info{rdma_fault_reason="pausing"}) == 1,
              "evidence", "pausing", "", "")
          ) * on (host_name) group_left () rdma:host_last_report:timestamp_seconds

      # The faults to alert on, with the labels of their alerts.
      - record: rdma:port_alert:info
        expr: |
          (
            # A fault keeps the labels that it began with, because those that a pod sets have no fixed names.
            # It also keeps its scope, as from `node` to `fabric` while a link comes up, unless its severity would change.
            rdma:port_alert:info{rdma_fault_scope!="port"}
              and on (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) rdma:port_fault:info{rdma_fault_scope!="port"}
            or rdma:port_alert:info{rdma_fault_scope="port"}
              and on (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) rdma:port_fault:info{rdma_fault_scope="port"}
            or on (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition)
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
          unless on (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (
            rdma:port_fault:info{rdma_port_condition=~"down|degraded|failing", rdma_fault_reason!="pcie"}
              and on (cluster, host_name, rdma_device_name, rdma_port_number) rdma:port_fault:info{rdma_port_condition="flapping", rdma_fault_scope!="port"}
            or rdma:port_fault:info{rdma_port_condition=~"down|degraded|failing", rdma_fault_reason!="pcie", rdma_fault_scope="port"}
              and on (cluster, host_name, rdma_device_name, rdma_port_number) rdma:port_fault:info{rdma_port_condition="flapping"}
          )
          # A dying adapter takes its ports down and has PCIe errors before it stops answering.
          unless on (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (
            rdma:port_fault:info{rdma_port_condition!="unresponsive"}
              and on (cluster, host_name, rdma_device_name) rdma:port_fault:info{rdma_port_condition="unresponsive", rdma_fault_scope!="port"}
            or rdma:port_fault:info{rdma_port_condition!="unresponsive", rdma_fault_scope="port"}
              and on (cluster, host_name, rdma_device_name) rdma:port_fault:info{rdma_port_condition="unresponsive"}
          )
          # An incident stands for its symptoms. The range lets the last of its hosts recover.
          unless on (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) present_over_time(rdma:incident_port:info[90s])
          # RDMAPortFlapping does not wait, so a link to a known switch waits here for the switch's other hosts to report.
          unless on (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) (rdma:switch_fault:info{rdma_port_condition="flapping"} unless on (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) rdma:port_fault:info offset 60s)

      - alert: RDMASubnetManagerDown
        expr: rdma:incident:hosts{incident="subnet_manager"}
        for: 1m
        labels:
          severity: critical
          rdma_fault_scope: fabric
        annotations:
          summary: "No subnet manager answers{{ with $labels.cluster }} in {{ . }}{{ end }}: {{ $value }} hosts wait for one."
          description: "Their links are up, but cannot carry data. What to do: check that the subnet manager is running, and drain no host."
          threshold: Three hosts of one cluster. This, and waiting 1m, are our own choice.
          runbook_url: docs/troubleshooting.md#rdmasubnetmanagerdown

      - alert: RDMASwitchDown
        expr: rdma:incident:hosts{incident="switch"}
        for: 1m
        labels:
          severity: critical
          rdma_fault_scope: fabric
        annotations:
          summary: >-
            {{ or $labels.rdma_neighbor_name $labels.rdma_neighbor_chassis_id }}
            {{- if match "Mellanox Technologies$" $labels.rdma_neighbor_name }} {{ $labels.rdma_neighbor_chassis_id }}{{ end }} is down: {{ $value }} hosts
            {{- range $i, $job := printf `rdma:incident_job:info{incident="switch", cluster=%q, rdma_neighbor_name=%q, rdma_neighbor_chassis_id=%q}`
            $labels.cluster $labels.rdma_neighbor_name $labels.rdma_neighbor_chassis_id | query | sortByLabel "job_name" }}
            {{- if lt $i 5 }}, job {{ with $job.Labels.k8s_namespace_name }}{{ . }}/{{ end }}{{ $job.Labels.job_name }}{{ else if eq $i 5 }} and more{{ end }}{{ end }}.
          description: "Their links to this switch are down or flapping. What to do: check the switch's power and its log."
          threshold: Three hosts, and half of those on the switch. This, and waiting 1m, are our own choice.
          runbook_url: docs/troubleshooting.md#rdmaswitchdown

      - alert: RDMAJobStalled
        expr: |
          rdma:incident:hosts{incident="job"} * on (cluster, k8s_namespace_name, job_kind, job_name) group_left (user_name)
            topk by (cluster, k8s_namespace_name, job_kind, job_name) (1, group by (cluster, k8s_namespace_name, job_kind, job_name, user_name) (rdma:stalled_job_host:info))
        for: 1m
        labels:
          severity: warning
          rdma_fault_scope: fabric
        annotations:
          summary: >-
            Job {{ with $labels.k8s_namespace_name }}{{ . }}/{{ end }}{{ $labels.job_name }}{{ with $labels.user_name }} of {{ . }}{{ end }} is stalled on {{ $value }} hosts
            {{- range $i, $host := printf "rdma:job_suspect:timestamp_seconds{cluster=%q, k8s_namespace_name=%q, job_kind=%q, job_name=%q}"
            $labels.cluster $labels.k8s_namespace_name $labels.job_kind $labels.job_name | query | sortByLabel "host_name" }}
            {{- if lt $i 3 }}; {{ $host.Labels.host_name }}
            {{- if eq $host.Labels.evidence "fault" }} has a fault of its own
            {{- else if eq $host.Labels.evidence "silent" }} fell silent at {{ ($host.Value | toTime).Format "15:04:05 MST" }}
            {{- else if eq $host.Labels.evidence "left" }} left the job
            {{- else }} alone sends pauses{{ end }}{{ else if eq $i 3 }}; and more{{ end }}{{ end }}.
          description: "The stalled hosts are victims. What to do: check any host named here, or else the switches between the job's hosts."
          threshold: The receiver's verdict on two hosts. Waiting 1m, for a job that dies of it to end, is our own choice.
          runbook_url: docs/troubleshooting.md#rdmajobstalled

      - alert: RDMAPortDown
        expr: rdma:port_alert:info{rdma_port_condition="down"}
        for: 1m
        labels:
          severity: &criticalUnlessPort '{{ if eq $labels.rdma_fault_scope "port" }}warning{{ else }}critical{{ end }}'
        annotations:
          summary: "{{ $labels.rdma_device_name }} port {{ $labels.rdma_port_number }} on {{ $labels.host_name }} is down."
          description: &fault |-
            {{ range printf "rdma:port_fault:info{cluster=%q, host_name=%q, rdma_device_name=%q, rdma_port_number=%q, rdma_port_condition=%q}"
              $labels.cluster $labels.host_name $labels.rdma_device_name $labels.rdma_port_number $labels.rdma_port_condition | query -}}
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
            {{- if printf `rdma:port_fault:info{cluster=%q, host_name=%q, rdma_device_name=%q, rdma_port_number=%q, rdma_port_condition="down"}`
            $labels.cluster $labels.host_name $labels.rdma_device_name $labels.rdma_port_number | query }}, and is down now{{ end }}.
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
          and on (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition)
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
          unless on (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition)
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
            rdma:device_missing:count - on (cluster, host_name) group_left () count by (cluster, host_name) (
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
            {{- range printf `rdma:device_vanished:info{cluster=%q, host_name=%q, rdma_device_expected="true", rdma_fault_scope!="port"}` $labels.cluster $labels.host_name | query | sortByLabel "rdma_device_name" }}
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
            {{- range printf "rdma:device_vanished:info{cluster=%q, host_name=%q, rdma_device_name=%q}" $labels.cluster $labels.host_name $labels.rdma_device_name | query }}
            Workloads on it when it vanished: {{ or .Labels.rdma_fault_workloads "none" }}.
            {{- end }}
          threshold: The receiver's memory of its adapters. Waiting 5m, for drivers to load, is our own choice.
          runbook_url: docs/troubleshooting.md#rdmadevicevanished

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

  # These rules read a series of every port or workload, and are in no hurry. The interval
  # must stay below five minutes, after which Prometheus forgets a recorded series.
  - name: rdma-slow
    interval: 4m
    rules:
      - record: rdma:virtual_function:info
        expr: |
          group by (cluster, host_name, rdma_device_name, rdma_device_parent) (
            rdma_device_info{host_name!="", rdma_device_virtual="true", rdma_device_parent!=""}
          )

      # Each port without an owner that has the condition of another port's fault, as an idle virtual function does.
      - record: rdma:port_shared_condition:info
        expr: rdma_port_status{rdma_workload_kind=""} == 1 unless on (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) rdma_port_fault

      # Every port, whoever owns it, and whether or not its state can be read just now.
      - record: rdma:port:info
        expr: |
          group by (cluster, host_name, rdma_device_name, rdma_port_number) (rdma_port_up{host_name!=""} or rdma_port_status{host_name!="", rdma_port_condition=~"down|unresponsive"})

      # Each workload with each device on which it has a context but no known port. Queue pairs
      # are often not listed: see workloads.list_objects. Those of UCX and NIXL never are.
      - record: rdma:workload_without_port:info
        expr: |
          group without (rdma_object_type) (rdma_workload_object_count{host_name!="", rdma_object_type="ctx"} > 0)
          unless on (cluster, host_name, instance, rdma_device_name) (
            rdma_port_up{rdma_workload_kind!=""} or rdma_workload_queue_pair_count{rdma_port_number!="0"} > 0
          )

      # Few of those devices have a port other than 1, so that most of the joins below are cheap.
      - record: rdma:workload_on_multiport_device:info
        expr: rdma:workload_without_port:info and on (cluster, host_name, rdma_device_name) rdma:port:info{rdma_port_number!="1"}

      # Each workload with each port that it owns or has queue pairs on, or else with all ports of
      # the device. A join cannot be many-to-many, hence one for each of an adapter's four ports at
      # most, and one for the uplink in switchdev mode, which can have any number.
      - record: rdma:workload_port:info
        expr: |
          group without (rdma_queue_pair_state) (
            rdma_port_up{host_name!="", rdma_workload_kind!=""} or rdma_workload_queue_pair_count{host_name!="", rdma_port_number!="0"} > 0
          )
          or rdma:workload_without_port:info * on (cluster, host_name, rdma_device_name) group_left (rdma_port_number) rdma:port:info{rdma_port_number="1"}
          or rdma:workload_on_multiport_device:info * on (cluster, host_name, rdma_device_name) group_left (rdma_port_number)
            topk by (cluster, host_name, rdma_device_name) (1, rdma:port:info{rdma_port_number="2"})
          or rdma:workload_on_multiport_device:info * on (cluster, host_name, rdma_device_name) group_left (rdma_port_number)
            topk by (cluster, host_name, rdma_device_name) (1, rdma:port:info{rdma_port_number="3"})
          or rdma:workload_on_multiport_device:info * on (cluster, host_name, rdma_device_name) group_left (rdma_port_number)
            topk by (cluster, host_name, rdma_device_name) (1, rdma:port:info{rdma_port_number="4"})
          or rdma:workload_on_multiport_device:info * on (cluster, host_name, rdma_device_name) group_left (rdma_port_number)
            topk by (cluster, host_name, rdma_device_name) (1, rdma:port:info{rdma_port_number!~"[1-4]"})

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

      # The range spans one run of rdma-survey. The wait is longer than the range, so two runs must agree.
      - alert: RDMAPortUnlikeFleet
        expr: group by (cluster, host_name, rdma_device_name, rdma_port_number) (last_over_time(rdma:port_unlike_fleet:info[690s]) unless on (cluster, host_name, rdma_device_name, rdma_port_number) rdma:port_fault:info)
        for: 12m
        labels:
          severity: warning
          rdma_fault_scope: node
        annotations:
          summary: >-
            {{ $labels.rdma_device_name }} port {{ $labels.rdma_port_number }} on {{ $labels.host_name }}
            {{- $port := printf "{cluster=%q, host_name=%q, rdma_device_name=%q, rdma_port_number=%q}" $labels.cluster $labels.host_name $labels.rdma_device_name $labels.rdma_port_number }}
            {{- range print "topk(1, last_over_time(rdma:port_unlike_fleet:info" $port "[690s]))" | query }}
            {{- if eq .Labels.differs "switch" }} is on {{ or .Labels.rdma_neighbor_name .Labels.rdma_neighbor_chassis_id }}
            {{- if match "Mellanox Technologies$" .Labels.rdma_neighbor_name }} {{ .Labels.rdma_neighbor_chassis_id }}{{ end }}, where like hosts have their adapter at {{ .Labels.usual }}
            {{- else }}{{ range print "max(last_over_time(rdma:port_slot:bytes_per_second" $port "[690s])) * 8 / 1e9" | query }}
            {{- if .Value }} runs at {{ .Value }} Gb/s{{ else }} is not active{{ end }}{{ end }}, while that slot runs at {{ .Labels.usual }} Gb/s on like hosts
            {{- end }}{{ end }}.
          description: "What to do: check the cable and where it leads. If the difference is intended, name the port in the receiver's health.ignore."
          threshold: Nine in ten like hosts agree on the speed, or three in four ports on the switch. This, and waiting 12m, are our own choice.
          runbook_url: docs/troubleshooting.md#rdmaportunlikefleet

      # These alerts relay no verdict. Those on a port give way to a verdict that explains them.

      - alert: RDMARetransmitsHigh
        expr: |
          (rdma:port_retransmits:rate5m > 1)
          / ignoring (network_io_direction) rate(rdma_port_packets_total{network_io_direction="transmit"}[5m])
          > 0.001
          unless on (cluster, host_name, rdma_device_name, rdma_port_number) rdma:port_condition:info{rdma_port_condition=~"down|flapping|stalled|failing|congested"}
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.rdma_device_name }} port {{ $labels.rdma_port_number }} on {{ $labels.host_name }} retransmits for {{ $value | humanizePercentage }} of its packets."
          description: "Packets are lost beyond this link. What to do: look at the peer's link, and for drops at the switches."
          threshold: More than 1 a second and 0.1% of the packets sent, for 10m. This is our own choice.
          runbook_url: docs/troubleshooting.md#rdmaretransmitshigh

      # port_xmit_wait fills up on any busy fabric. The range spans a restart or a failed read.
      - record: rdma:port_near_saturated:up
        expr: rdma_port_up and on (cluster, host_name) present_over_time(rdma_counter_saturated{rdma_counter_name!="port_xmit_wait"}[10m])

      - record: rdma:port_near_saturated:down
        expr: rdma_port_status{rdma_port_condition="down"} and on (cluster, host_name) present_over_time(rdma_counter_saturated{rdma_counter_name!="port_xmit_wait"}[10m])

      - alert: RDMACounterSaturated
        expr: |
          group without (
            instance, container_id, pbs_job_id, user_id, user_name,
            slurm_job_id, slurm_job_account, slurm_job_array_id, slurm_job_partition,
            k8s_namespace_name, k8s_pod_name, k8s_pod_uid,
            k8s_cronjob_name, k8s_daemonset_name, k8s_deployment_name, k8s_job_name, k8s_statefulset_name,
            rdma_workload_kind, rdma_workload_name, rdma_workload_owner_api_version, rdma_workload_owner_kind, rdma_workload_owner_name
          ) (present_over_time(rdma_counter_saturated{rdma_counter_name!="port_xmit_wait"}[10m]))
          unless on (cluster, host_name, rdma_device_name, rdma_port_number) rdma:port_fault:info{rdma_port_condition=~"flapping|failing"}
          unless on (cluster, host_name, rdma_device_name, rdma_port_number) (
            # A spare port is not active and not down either.
            (rdma:port_near_saturated:up == 0 and on (cluster, host_name, rdma_device_name, rdma_port_number) rdma:port_near_saturated:down == 0)
            # An ignored port has no verdicts, although its host reports some.
            or (rdma:port_near_saturated:up unless on (cluster, host_name, rdma_device_name, rdma_port_number) rdma:port_near_saturated:down)
            and on (cluster, host_name) rdma:port_near_saturated:down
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
          unless on (cluster, host_name, rdma_device_name) rdma:port_condition:info{rdma_port_condition="unresponsive"}
        for: 40m
        labels:
          severity: warning
        annotations:
          summary: "Reads of {{ $labels.rdma_device_name }} on {{ $labels.host_name }} keep failing or timing out."
          description: "Some of the device's values are missing. What to do: look in the collector's log, which names the read."
          threshold: A failure at least every 35m, for 40m. This is our own choice.
          runbook_url: docs/troubleshooting.md#rdmareadsfailing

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

  # These rules keep the cables' history, and compare each port with the fleet.
  # Prometheus forgets their series between two runs, so other groups read them with a range.
  - name: rdma-survey
    interval: 10m
    rules:
      # What each cable has done since this group last ran. Only a bad cable has a series, so that a week is quick to add up.
      # The rules look two minutes back, by when it is known whether an incident was to blame.
      - record: rdma:cable_falls:rise
        expr: |
          (
            max by (cluster, host_name, rdma_device_name, rdma_port_number) (rdma_port_falls_total offset 120s > 0) - max by (cluster, host_name, rdma_device_name, rdma_port_number) (rdma_port_falls_total offset 720s) >= 0
            # The counter is new, or has begun again.
            or max by (cluster, host_name, rdma_device_name, rdma_port_number) (rdma_port_falls_total offset 120s > 0) - min by (cluster, host_name, rdma_device_name, rdma_port_number) (min_over_time(rdma_port_falls_total[600s] offset 120s))
          ) > 0
          unless on (cluster, host_name, rdma_device_name, rdma_port_number) present_over_time(rdma:fabric_incident_port:info[840s])

      # One damaged frame can count under several types.
      - record: rdma:cable_errors:rise
        expr: |
          max by (cluster, host_name, rdma_device_name, rdma_port_number) (increase(rdma_port_errors_total[600s] offset 120s) > 0)
          unless on (cluster, host_name, rdma_device_name, rdma_port_number) present_over_time(rdma:fabric_incident_port:info[840s])

      # The share of bits that FEC had to repair. The FEC of 400 Gb/s Ethernet gives out near 2.4e-4.
      - record: rdma:cable_bit_errors:ratio
        expr: |
          max by (cluster, host_name, rdma_device_name, rdma_port_number) (rate(rdma_phy_corrected_bits_total[600s]))
          / (8 * max by (cluster, host_name, rdma_device_name, rdma_port_number) (rdma_port_speed_bytes_per_second > 0))
          >= 1e-5

      # Each physical port's place and speed, which is 0 while it is not active.
      # Hosts are alike if they have as many adapters, and ports if they also have the same board and PCI address.
      - record: rdma:port_slot:bytes_per_second
        expr: |
          max by (cluster, host_name, rdma_device_name, rdma_port_number) (rdma_port_up{host_name!=""} == 0 or rdma_port_speed_bytes_per_second{host_name!=""})
          * on (cluster, host_name, rdma_device_name) group_left (rdma_device_board_id, rdma_device_pci_address)
            topk by (cluster, host_name, rdma_device_name) (1, rdma_device_info{rdma_device_virtual="false", rdma_device_pci_address!=""})
          * on (cluster, host_name) group_left (adapters) count_values by (cluster, host_name) ("adapters",
            count by (cluster, host_name) (group by (cluster, host_name, rdma_device_name) (rdma_device_info{rdma_device_virtual="false"}))
          )

      # The speed that a slot has on four or more like hosts, and on nine in ten of any host's peers.
      - record: rdma:slot_usual:bytes_per_second
        expr: |
          topk by (cluster, adapters, rdma_device_board_id, rdma_device_pci_address, rdma_port_number) (1,
            count_values by (cluster, adapters, rdma_device_board_id, rdma_device_pci_address, rdma_port_number) ("usual", rdma:port_slot:bytes_per_second) >= 4
            >= on (cluster, adapters, rdma_device_board_id, rdma_device_pci_address, rdma_port_number) group_left () 0.9 * (count by (cluster, adapters, rdma_device_board_id, rdma_device_pci_address, rdma_port_number) (rdma:port_slot:bytes_per_second) - 1)
          ) * 0 + on (cluster, adapters, rdma_device_board_id, rdma_device_pci_address, rdma_port_number) quantile by (cluster, adapters, rdma_device_board_id, rdma_device_pci_address, rdma_port_number) (0.5, rdma:port_slot:bytes_per_second)

      # Each port with a far end, and its slot.
      - record: rdma:port_rail:info
        expr: |
          group by (cluster, adapters, rdma_device_board_id, rdma_neighbor_name, rdma_neighbor_chassis_id, host_name, rdma_device_name, rdma_port_number, rdma_device_pci_address) (
            rdma_port_neighbor_info * on (cluster, host_name, rdma_device_name, rdma_port_number) group_left (adapters, rdma_device_board_id, rdma_device_pci_address)
              topk by (cluster, host_name, rdma_device_name, rdma_port_number) (1, rdma:port_slot:bytes_per_second)
          )

      # A switch is a rail if four or more of its ports, and three quarters of all, lead to the same slot.
      - record: rdma:rail_usual:ports
        expr: |
          label_replace(
            count by (cluster, adapters, rdma_device_board_id, rdma_neighbor_name, rdma_neighbor_chassis_id, rdma_device_pci_address) (rdma:port_rail:info) >= 4
            >= on (cluster, adapters, rdma_device_board_id, rdma_neighbor_name, rdma_neighbor_chassis_id) group_left () 0.75 * count by (cluster, adapters, rdma_device_board_id, rdma_neighbor_name, rdma_neighbor_chassis_id) (rdma:port_rail:info),
            "usual", "$1", "rdma_device_pci_address", "(.*)")

      # The ports that differ. `usual` is what the others have: a speed in Gb/s, or the slot on that switch.
      - record: rdma:port_unlike_fleet:info
        expr: |
          (
            label_replace(
              count_values by (cluster, host_name, rdma_device_name, rdma_port_number) ("usual",
                (rdma:slot_usual:bytes_per_second > on (cluster, adapters, rdma_device_board_id, rdma_device_pci_address, rdma_port_number) group_right () rdma:port_slot:bytes_per_second) * 8 / 1e9
              ),
              "differs", "speed", "", "")
            or on (cluster, host_name, rdma_device_name, rdma_port_number) label_replace(
              group by (cluster, host_name, rdma_device_name, rdma_port_number, rdma_neighbor_name, rdma_neighbor_chassis_id, usual) (
                (rdma:port_rail:info unless on (cluster, adapters, rdma_device_board_id, rdma_neighbor_name, rdma_neighbor_chassis_id, rdma_device_pci_address) rdma:rail_usual:ports)
                * on (cluster, adapters, rdma_device_board_id, rdma_neighbor_name, rdma_neighbor_chassis_id) group_left (usual) rdma:rail_usual:ports
                # A host without that slot is of another kind.
                and on (cluster, host_name, usual) label_replace(rdma:port_slot:bytes_per_second, "usual", "$1", "rdma_device_pci_address", "(.*)")
              ),
              "differs", "switch", "", "")
          )
          # An ignored port has no verdicts.
          and on (cluster, host_name, rdma_device_name, rdma_port_number) rdma_port_status{rdma_port_condition="down"}
          unless on (cluster, host_name, rdma_device_name, rdma_port_number) rdma:port_fault:info
