default:
all_set:
  metrics:
    nixl.errors:
      enabled: true
    nixl.memory.deregistered:
      enabled: true
    nixl.memory.registered:
      enabled: true
    nixl.telemetry.dropped:
      enabled: true
    nixl.telemetry.overflows:
      enabled: true
    nixl.transfer.duration:
      enabled: true
    nixl.transfer.io:
      enabled: true
    nixl.transfer.post.duration:
      enabled: true
    nixl.transfer.records.dropped:
      enabled: true
    nixl.transfer.requests:
      enabled: true
    nixl.transfer.size:
      enabled: true
    rdma.counter.saturated:
      enabled: true
    rdma.device.info:
      enabled: true
    rdma.device.missing:
      enabled: true
    rdma.device.object.count:
      enabled: true
    rdma.device.read_errors:
      enabled: true
    rdma.device.temperature:
      enabled: true
    rdma.device.traffic_class:
      enabled: true
    rdma.device.vanished:
      enabled: true
    rdma.driver.counter:
      enabled: true
    rdma.driver.gauge:
      enabled: true
    rdma.duplicate_request:
      enabled: true
    rdma.ethtool.counter:
      enabled: true
    rdma.excessive_buffer_overrun_errors:
      enabled: true
    rdma.global_pause.frames:
      enabled: true
    rdma.global_pause.time:
      enabled: true
    rdma.implied_nak_seq_err:
      enabled: true
    rdma.link_downed:
      enabled: true
    rdma.link_error_recovery:
      enabled: true
    rdma.local_ack_timeout_err:
      enabled: true
    rdma.local_link_integrity_errors:
      enabled: true
    rdma.module.info:
      enabled: true
    rdma.module.power:
      enabled: true
    rdma.module.temperature:
      enabled: true
    rdma.multicast_rcv_packets:
      enabled: true
    rdma.multicast_xmit_packets:
      enabled: true
    rdma.np_cnp_sent:
      enabled: true
    rdma.np_ecn_marked_roce_packets:
      enabled: true
    rdma.out_of_buffer:
      enabled: true
    rdma.out_of_sequence:
      enabled: true
    rdma.packet_seq_err:
      enabled: true
    rdma.pcie.errors:
      enabled: true
    rdma.pcie.lanes:
      enabled: true
    rdma.pcie.lanes.limit:
      enabled: true
    rdma.pcie.speed:
      enabled: true
    rdma.pcie.speed.limit:
      enabled: true
    rdma.pfc.discards:
      enabled: true
    rdma.pfc.enabled:
      enabled: true
    rdma.pfc.pause.frames:
      enabled: true
    rdma.pfc.pause.time:
      enabled: true
    rdma.phy.corrected_bits:
      enabled: true
    rdma.phy.errors:
      enabled: true
    rdma.phy.link_downs:
      enabled: true
    rdma.port.errors:
      enabled: true
    rdma.port.falls:
      enabled: true
    rdma.port.fault:
      enabled: true
    rdma.port.gid.info:
      enabled: true
    rdma.port.info:
      enabled: true
    rdma.port.io:
      enabled: true
    rdma.port.mtu:
      enabled: true
    rdma.port.neighbor.info:
      enabled: true
    rdma.port.packets:
      enabled: true
    rdma.port.physical_state:
      enabled: true
    rdma.port.retransmits:
      enabled: true
    rdma.port.speed:
      enabled: true
    rdma.port.state:
      enabled: true
    rdma.port.status:
      enabled: true
    rdma.port.timeouts:
      enabled: true
    rdma.port.up:
      enabled: true
    rdma.port_rcv_constraint_errors:
      enabled: true
    rdma.port_rcv_data:
      enabled: true
    rdma.port_rcv_errors:
      enabled: true
    rdma.port_rcv_packets:
      enabled: true
    rdma.port_rcv_remote_physical_errors:
      enabled: true
    rdma.port_rcv_switch_relay_errors:
      enabled: true
    rdma.port_xmit_constraint_errors:
      enabled: true
    rdma.port_xmit_data:
      enabled: true
    rdma.port_xmit_discards:
      enabled: true
    rdma.port_xmit_packets:
      enabled: true
    rdma.port_xmit_wait:
      enabled: true
    rdma.req_cqe_error:
      enabled: true
    rdma.req_cqe_flush_error:
      enabled: true
    rdma.req_remote_access_errors:
      enabled: true
    rdma.req_remote_invalid_request:
      enabled: true
    rdma.req_rnr_retries_exceeded:
      enabled: true
    rdma.req_transport_retries_exceeded:
      enabled: true
    rdma.resp_cqe_error:
      enabled: true
    rdma.resp_cqe_flush_error:
      enabled: true
    rdma.resp_local_length_error:
      enabled: true
    rdma.resp_remote_access_errors:
      enabled: true
    rdma.rnr_nak_retry_err:
      enabled: true
    rdma.roce_adp_retrans:
      enabled: true
    rdma.roce_adp_retrans_to:
      enabled: true
    rdma.roce_slow_restart:
      enabled: true
    rdma.roce_slow_restart_cnps:
      enabled: true
    rdma.roce_slow_restart_trans:
      enabled: true
    rdma.rp_cnp_handled:
      enabled: true
    rdma.rp_cnp_ignored:
      enabled: true
    rdma.rx_atomic_requests:
      enabled: true
    rdma.rx_dct_connect:
      enabled: true
    rdma.rx_icrc_encapsulated:
      enabled: true
    rdma.rx_read_requests:
      enabled: true
    rdma.rx_vport_rdma_multicast_bytes:
      enabled: true
    rdma.rx_vport_rdma_multicast_packets:
      enabled: true
    rdma.rx_vport_rdma_unicast_bytes:
      enabled: true
    rdma.rx_vport_rdma_unicast_packets:
      enabled: true
    rdma.rx_write_requests:
      enabled: true
    rdma.source.up:
      enabled: true
    rdma.symbol_error:
      enabled: true
    rdma.tx_vport_rdma_multicast_bytes:
      enabled: true
    rdma.tx_vport_rdma_multicast_packets:
      enabled: true
    rdma.tx_vport_rdma_unicast_bytes:
      enabled: true
    rdma.tx_vport_rdma_unicast_packets:
      enabled: true
    rdma.unicast_rcv_packets:
      enabled: true
    rdma.unicast_xmit_packets:
      enabled: true
    rdma.vl15_dropped:
      enabled: true
    rdma.workload.counter:
      enabled: true
    rdma.workload.idle.time:
      enabled: true
    rdma.workload.impaired.time:
      enabled: true
    rdma.workload.io:
      enabled: true
    rdma.workload.memory.usage:
      enabled: true
    rdma.workload.object.count:
      enabled: true
    rdma.workload.queue_pair.count:
      enabled: true
  events:
    nixl.transfer:
      enabled: true
    rdma.counter.saturated:
      enabled: true
    rdma.device.added:
      enabled: true
    rdma.device.fault:
      enabled: true
    rdma.device.removed:
      enabled: true
    rdma.module.replaced:
      enabled: true
    rdma.port.bounced:
      enabled: true
    rdma.port.congested:
      enabled: true
    rdma.port.degraded:
      enabled: true
    rdma.port.down:
      enabled: true
    rdma.port.failing:
      enabled: true
    rdma.port.flapping:
      enabled: true
    rdma.port.mismatched:
      enabled: true
    rdma.port.recovered:
      enabled: true
    rdma.port.stalled:
      enabled: true
    rdma.port.unresponsive:
      enabled: true
    rdma.port.up:
      enabled: true
  resource_attributes:
    container.id:
      enabled: true
    host.name:
      enabled: true
    k8s.cronjob.name:
      enabled: true
    k8s.daemonset.name:
      enabled: true
    k8s.deployment.name:
      enabled: true
    k8s.job.name:
      enabled: true
    k8s.namespace.name:
      enabled: true
    k8s.node.name:
      enabled: true
    k8s.pod.name:
      enabled: true
    k8s.pod.uid:
      enabled: true
    k8s.statefulset.name:
      enabled: true
    pbs.job.id:
      enabled: true
    rdma.workload.kind:
      enabled: true
    rdma.workload.name:
      enabled: true
    rdma.workload.owner.api_version:
      enabled: true
    rdma.workload.owner.kind:
      enabled: true
    rdma.workload.owner.name:
      enabled: true
    service.instance.id:
      enabled: true
    service.name:
      enabled: true
    slurm.job.account:
      enabled: true
    slurm.job.array_id:
      enabled: true
    slurm.job.id:
      enabled: true
    slurm.job.partition:
      enabled: true
    user.id:
      enabled: true
    user.name:
      enabled: true
none_set:
  metrics:
    nixl.errors:
      enabled: false
    nixl.memory.deregistered:
      enabled: false
    nixl.memory.registered:
      enabled: false
    nixl.telemetry.dropped:
      enabled: false
    nixl.telemetry.overflows:
      enabled: false
    nixl.transfer.duration:
      enabled: false
    nixl.transfer.io:
      enabled: false
    nixl.transfer.post.duration:
      enabled: false
    nixl.transfer.records.dropped:
      enabled: false
    nixl.transfer.requests:
      enabled: false
    nixl.transfer.size:
      enabled: false
    rdma.counter.saturated:
      enabled: false
    rdma.device.info:
      enabled: false
    rdma.device.missing:
      enabled: false
    rdma.device.object.count:
      enabled: false
    rdma.device.read_errors:
      enabled: false
    rdma.device.temperature:
      enabled: false
    rdma.device.traffic_class:
      enabled: false
    rdma.device.vanished:
      enabled: false
    rdma.driver.counter:
      enabled: false
    rdma.driver.gauge:
      enabled: false
    rdma.duplicate_request:
      enabled: false
    rdma.ethtool.counter:
      enabled: false
    rdma.excessive_buffer_overrun_errors:
      enabled: false
    rdma.global_pause.frames:
      enabled: false
    rdma.global_pause.time:
      enabled: false
    rdma.implied_nak_seq_err:
      enabled: false
    rdma.link_downed:
      enabled: false
    rdma.link_error_recovery:
      enabled: false
    rdma.local_ack_timeout_err:
      enabled: false
    rdma.local_link_integrity_errors:
      enabled: false
    rdma.module.info:
      enabled: false
    rdma.module.power:
      enabled: false
    rdma.module.temperature:
      enabled: false
    rdma.multicast_rcv_packets:
      enabled: false
    rdma.multicast_xmit_packets:
      enabled: false
    rdma.np_cnp_sent:
      enabled: false
    rdma.np_ecn_marked_roce_packets:
      enabled: false
    rdma.out_of_buffer:
      enabled: false
    rdma.out_of_sequence:
      enabled: false
    rdma.packet_seq_err:
      enabled: false
    rdma.pcie.errors:
      enabled: false
    rdma.pcie.lanes:
      enabled: false
    rdma.pcie.lanes.limit:
      enabled: false
    rdma.pcie.speed:
      enabled: false
    rdma.pcie.speed.limit:
      enabled: false
    rdma.pfc.discards:
      enabled: false
    rdma.pfc.enabled:
      enabled: false
    rdma.pfc.pause.frames:
      enabled: false
    rdma.pfc.pause.time:
      enabled: false
    rdma.phy.corrected_bits:
      enabled: false
    rdma.phy.errors:
      enabled: false
    rdma.phy.link_downs:
      enabled: false
    rdma.port.errors:
      enabled: false
    rdma.port.falls:
      enabled: false
    rdma.port.fault:
      enabled: false
    rdma.port.gid.info:
      enabled: false
    rdma.port.info:
      enabled: false
    rdma.port.io:
      enabled: false
    rdma.port.mtu:
      enabled: false
    rdma.port.neighbor.info:
      enabled: false
    rdma.port.packets:
      enabled: false
    rdma.port.physical_state:
      enabled: false
    rdma.port.retransmits:
      enabled: false
    rdma.port.speed:
      enabled: false
    rdma.port.state:
      enabled: false
    rdma.port.status:
      enabled: false
    rdma.port.timeouts:
      enabled: false
    rdma.port.up:
      enabled: false
    rdma.port_rcv_constraint_errors:
      enabled: false
    rdma.port_rcv_data:
      enabled: false
    rdma.port_rcv_errors:
      enabled: false
    rdma.port_rcv_packets:
      enabled: false
    rdma.port_rcv_remote_physical_errors:
      enabled: false
    rdma.port_rcv_switch_relay_errors:
      enabled: false
    rdma.port_xmit_constraint_errors:
      enabled: false
    rdma.port_xmit_data:
      enabled: false
    rdma.port_xmit_discards:
      enabled: false
    rdma.port_xmit_packets:
      enabled: false
    rdma.port_xmit_wait:
      enabled: false
    rdma.req_cqe_error:
      enabled: false
    rdma.req_cqe_flush_error:
      enabled: false
    rdma.req_remote_access_errors:
      enabled: false
    rdma.req_remote_invalid_request:
      enabled: false
    rdma.req_rnr_retries_exceeded:
      enabled: false
    rdma.req_transport_retries_exceeded:
      enabled: false
    rdma.resp_cqe_error:
      enabled: false
    rdma.resp_cqe_flush_error:
      enabled: false
    rdma.resp_local_length_error:
      enabled: false
    rdma.resp_remote_access_errors:
      enabled: false
    rdma.rnr_nak_retry_err:
      enabled: false
    rdma.roce_adp_retrans:
      enabled: false
    rdma.roce_adp_retrans_to:
      enabled: false
    rdma.roce_slow_restart:
      enabled: false
    rdma.roce_slow_restart_cnps:
      enabled: false
    rdma.roce_slow_restart_trans:
      enabled: false
    rdma.rp_cnp_handled:
      enabled: false
    rdma.rp_cnp_ignored:
      enabled: false
    rdma.rx_atomic_requests:
      enabled: false
    rdma.rx_dct_connect:
      enabled: false
    rdma.rx_icrc_encapsulated:
      enabled: false
    rdma.rx_read_requests:
      enabled: false
    rdma.rx_vport_rdma_multicast_bytes:
      enabled: false
    rdma.rx_vport_rdma_multicast_packets:
      enabled: false
    rdma.rx_vport_rdma_unicast_bytes:
      enabled: false
    rdma.rx_vport_rdma_unicast_packets:
      enabled: false
    rdma.rx_write_requests:
      enabled: false
    rdma.source.up:
      enabled: false
    rdma.symbol_error:
      enabled: false
    rdma.tx_vport_rdma_multicast_bytes:
      enabled: false
    rdma.tx_vport_rdma_multicast_packets:
      enabled: false
    rdma.tx_vport_rdma_unicast_bytes:
      enabled: false
    rdma.tx_vport_rdma_unicast_packets:
      enabled: false
    rdma.unicast_rcv_packets:
      enabled: false
    rdma.unicast_xmit_packets:
      enabled: false
    rdma.vl15_dropped:
      enabled: false
    rdma.workload.counter:
      enabled: false
    rdma.workload.idle.time:
      enabled: false
    rdma.workload.impaired.time:
      enabled: false
    rdma.workload.io:
      enabled: false
    rdma.workload.memory.usage:
      enabled: false
    rdma.workload.object.count:
      enabled: false
    rdma.workload.queue_pair.count:
      enabled: false
  events:
    nixl.transfer:
      enabled: false
    rdma.counter.saturated:
      enabled: false
    rdma.device.added:
      enabled: false
    rdma.device.fault:
      enabled: false
    rdma.device.removed:
      enabled: false
    rdma.module.replaced:
      enabled: false
    rdma.port.bounced:
      enabled: false
    rdma.port.congested:
      enabled: false
    rdma.port.degraded:
      enabled: false
    rdma.port.down:
      enabled: false
    rdma.port.failing:
      enabled: false
    rdma.port.flapping:
      enabled: false
    rdma.port.mismatched:
      enabled: false
    rdma.port.recovered:
      enabled: false
    rdma.port.stalled:
      enabled: false
    rdma.port.unresponsive:
      enabled: false
    rdma.port.up:
      enabled: false
  resource_attributes:
    container.id:
      enabled: false
    host.name:
      enabled: false
    k8s.cronjob.name:
      enabled: false
    k8s.daemonset.name:
      enabled: false
    k8s.deployment.name:
      enabled: false
    k8s.job.name:
      enabled: false
    k8s.namespace.name:
      enabled: false
    k8s.node.name:
      enabled: false
    k8s.pod.name:
      enabled: false
    k8s.pod.uid:
      enabled: false
    k8s.statefulset.name:
      enabled: false
    pbs.job.id:
      enabled: false
    rdma.workload.kind:
      enabled: false
    rdma.workload.name:
      enabled: false
    rdma.workload.owner.api_version:
      enabled: false
    rdma.workload.owner.kind:
      enabled: false
    rdma.workload.owner.name:
      enabled: false
    service.instance.id:
      enabled: false
    service.name:
      enabled: false
    slurm.job.account:
      enabled: false
    slurm.job.array_id:
      enabled: false
    slurm.job.id:
      enabled: false
    slurm.job.partition:
      enabled: false
    user.id:
      enabled: false
    user.name:
      enabled: false
override_set:
  resource_attributes:
    container.id:
      enabled: true
      override_value: "override-container.id"
    host.name:
      enabled: true
      override_value: "override-host.name"
    k8s.cronjob.name:
      enabled: true
      override_value: "override-k8s.cronjob.name"
    k8s.daemonset.name:
      enabled: true
      override_value: "override-k8s.daemonset.name"
    k8s.deployment.name:
      enabled: true
      override_value: "override-k8s.deployment.name"
    k8s.job.name:
      enabled: true
      override_value: "override-k8s.job.name"
    k8s.namespace.name:
      enabled: true
      override_value: "override-k8s.namespace.name"
    k8s.node.name:
      enabled: true
      override_value: "override-k8s.node.name"
    k8s.pod.name:
      enabled: true
      override_value: "override-k8s.pod.name"
    k8s.pod.uid:
      enabled: true
      override_value: "override-k8s.pod.uid"
    k8s.statefulset.name:
      enabled: true
      override_value: "override-k8s.statefulset.name"
    pbs.job.id:
      enabled: true
      override_value: "override-pbs.job.id"
    rdma.workload.kind:
      enabled: true
      override_value: "override-rdma.workload.kind"
    rdma.workload.name:
      enabled: true
      override_value: "override-rdma.workload.name"
    rdma.workload.owner.api_version:
      enabled: true
      override_value: "override-rdma.workload.owner.api_version"
    rdma.workload.owner.kind:
      enabled: true
      override_value: "override-rdma.workload.owner.kind"
    rdma.workload.owner.name:
      enabled: true
      override_value: "override-rdma.workload.owner.name"
    service.instance.id:
      enabled: true
      override_value: "override-service.instance.id"
    service.name:
      enabled: true
      override_value: "override-service.name"
    slurm.job.account:
      enabled: true
      override_value: "override-slurm.job.account"
    slurm.job.array_id:
      enabled: true
      override_value: "override-slurm.job.array_id"
    slurm.job.id:
      enabled: true
      override_value: "override-slurm.job.id"
    slurm.job.partition:
      enabled: true
      override_value: "override-slurm.job.partition"
    user.id:
      enabled: true
      override_value: "override-user.id"
    user.name:
      enabled: true
      override_value: "override-user.name"
filter_set_include:
  resource_attributes:
    container.id:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    host.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    k8s.cronjob.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    k8s.daemonset.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    k8s.deployment.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    k8s.job.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    k8s.namespace.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    k8s.node.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    k8s.pod.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    k8s.pod.uid:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    k8s.statefulset.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    pbs.job.id:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    rdma.workload.kind:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    rdma.workload.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    rdma.workload.owner.api_version:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    rdma.workload.owner.kind:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    rdma.workload.owner.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    service.instance.id:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    service.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    slurm.job.account:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    slurm.job.array_id:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    slurm.job.id:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    slurm.job.partition:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    user.id:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
    user.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
      events_include:
        - regexp: ".*"
filter_set_exclude:
  resource_attributes:
    container.id:
      enabled: true
      metrics_exclude:
        - strict: "container.id-val"
      events_exclude:
        - strict: "container.id-val"
    host.name:
      enabled: true
      metrics_exclude:
        - strict: "host.name-val"
      events_exclude:
        - strict: "host.name-val"
    k8s.cronjob.name:
      enabled: true
      metrics_exclude:
        - strict: "k8s.cronjob.name-val"
      events_exclude:
        - strict: "k8s.cronjob.name-val"
    k8s.daemonset.name:
      enabled: true
      metrics_exclude:
        - strict: "k8s.daemonset.name-val"
      events_exclude:
        - strict: "k8s.daemonset.name-val"
    k8s.deployment.name:
      enabled: true
      metrics_exclude:
        - strict: "k8s.deployment.name-val"
      events_exclude:
        - strict: "k8s.deployment.name-val"
    k8s.job.name:
      enabled: true
      metrics_exclude:
        - strict: "k8s.job.name-val"
      events_exclude:
        - strict: "k8s.job.name-val"
    k8s.namespace.name:
      enabled: true
      metrics_exclude:
        - strict: "k8s.namespace.name-val"
      events_exclude:
        - strict: "k8s.namespace.name-val"
    k8s.node.name:
      enabled: true
      metrics_exclude:
        - strict: "k8s.node.name-val"
      events_exclude:
        - strict: "k8s.node.name-val"
    k8s.pod.name:
      enabled: true
      metrics_exclude:
        - strict: "k8s.pod.name-val"
      events_exclude:
        - strict: "k8s.pod.name-val"
    k8s.pod.uid:
      enabled: true
      metrics_exclude:
        - strict: "k8s.pod.uid-val"
      events_exclude:
        - strict: "k8s.pod.uid-val"
    k8s.statefulset.name:
      enabled: true
      metrics_exclude:
        - strict: "k8s.statefulset.name-val"
      events_exclude:
        - strict: "k8s.statefulset.name-val"
    pbs.job.id:
      enabled: true
      metrics_exclude:
        - strict: "pbs.job.id-val"
      events_exclude:
        - strict: "pbs.job.id-val"
    rdma.workload.kind:
      enabled: true
      metrics_exclude:
        - strict: "rdma.workload.kind-val"
      events_exclude:
        - strict: "rdma.workload.kind-val"
    rdma.workload.name:
      enabled: true
      metrics_exclude:
        - strict: "rdma.workload.name-val"
      events_exclude:
        - strict: "rdma.workload.name-val"
    rdma.workload.owner.api_version:
      enabled: true
      metrics_exclude:
        - strict: "rdma.workload.owner.api_version-val"
      events_exclude:
        - strict: "rdma.workload.owner.api_version-val"
    rdma.workload.owner.kind:
      enabled: true
      metrics_exclude:
        - strict: "rdma.workload.owner.kind-val"
      events_exclude:
        - strict: "rdma.workload.owner.kind-val"
    rdma.workload.owner.name:
      enabled: true
      metrics_exclude:
        - strict: "rdma.workload.owner.name-val"
      events_exclude:
        - strict: "rdma.workload.owner.name-val"
    service.instance.id:
      enabled: true
      metrics_exclude:
        - strict: "service.instance.id-val"
      events_exclude:
        - strict: "service.instance.id-val"
    service.name:
      enabled: true
      metrics_exclude:
        - strict: "service.name-val"
      events_exclude:
        - strict: "service.name-val"
    slurm.job.account:
      enabled: true
      metrics_exclude:
        - strict: "slurm.job.account-val"
      events_exclude:
        - strict: "slurm.job.account-val"
    slurm.job.array_id:
      enabled: true
      metrics_exclude:
        - strict: "slurm.job.array_id-val"
      events_exclude:
        - strict: "slurm.job.array_id-val"
    slurm.job.id:
      enabled: true
      metrics_exclude:
        - strict: "slurm.job.id-val"
      events_exclude:
        - strict: "slurm.job.id-val"
    slurm.job.partition:
      enabled: true
      metrics_exclude:
        - strict: "slurm.job.partition-val"
      events_exclude:
        - strict: "slurm.job.partition-val"
    user.id:
      enabled: true
      metrics_exclude:
        - strict: "user.id-val"
      events_exclude:
        - strict: "user.id-val"
    user.name:
      enabled: true
      metrics_exclude:
        - strict: "user.name-val"
      events_exclude:
        - strict: "user.name-val"
