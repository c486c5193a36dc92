type: rdma
display_name: RDMA Receiver
description: Reports RDMA counters, link health and NIXL transfers for hosts, pods and Slurm jobs.
scope_name: github.com/otel-rdma/rdmareceiver
override_value_enabled: true

status:
  class: receiver
  stability:
    alpha: [metrics, logs]
  unsupported_platforms: [darwin, windows]

resource_attributes:
  container.id:
    description: The container's id, for a workload of kind `container`.
    type: string
    enabled: true
  host.name:
    description: The host's name, or the node's name in Kubernetes.
    type: string
    enabled: true
  k8s.cronjob.name:
    description: The CronJob that is the pod's top owner.
    type: string
    enabled: true
  k8s.daemonset.name:
    description: The DaemonSet that is the pod's top owner.
    type: string
    enabled: true
  k8s.deployment.name:
    description: The Deployment that is the pod's top owner.
    type: string
    enabled: true
  k8s.job.name:
    description: The Job that is the pod's top owner.
    type: string
    enabled: true
  k8s.namespace.name:
    description: The pod's namespace.
    type: string
    enabled: true
  k8s.node.name:
    description: The Kubernetes node's name.
    type: string
    enabled: true
  k8s.pod.name:
    description: The pod's name.
    type: string
    enabled: true
  k8s.pod.uid:
    description: The pod's UID as its cgroup spells it. For a static pod this is its configuration hash.
    type: string
    enabled: true
  k8s.statefulset.name:
    description: The StatefulSet that is the pod's top owner.
    type: string
    enabled: true
  pbs.job.id:
    description: The PBS job's id, as its cgroup spells it.
    type: string
    enabled: true
  rdma.workload.kind:
    description: "What the workload is: `pod`, `slurm_job`, `pbs_job`, `container`, `systemd_unit`, `process`, or `other` for all those past `workloads.limit` and for a user that is `unknown`."
    type: string
    enabled: true
  rdma.workload.name:
    description: The pod's name (its UID until that is known), the job's id, the container's short id, the unit's name or the command's name.
    type: string
    enabled: true
  rdma.workload.owner.api_version:
    description: The API version of the pod's top owner.
    type: string
    enabled: true
  rdma.workload.owner.kind:
    description: The kind of the pod's top owner, such as `Deployment` or `PyTorchJob`.
    type: string
    enabled: true
  rdma.workload.owner.name:
    description: The name of the pod's top owner.
    type: string
    enabled: true
  service.instance.id:
    description: The host's name plus the workload's identity. It keeps series apart in Prometheus, so it cannot be overridden or disabled.
    type: string
    enabled: true
  service.name:
    description: Always `rdma`. Prometheus makes it the `job` label.
    type: string
    enabled: true
  slurm.job.account:
    description: The account that the Slurm job is charged to. It needs the shipped prolog.
    type: string
    enabled: true
  slurm.job.array_id:
    description: The id of a task of a job array as squeue prints it, such as `3_1`. It needs the shipped prolog, with `OTELCOL_RDMA_SQUEUE_NODES` set.
    type: string
    enabled: true
  slurm.job.id:
    description: The Slurm job's id.
    type: string
    enabled: true
  slurm.job.partition:
    description: The Slurm job's partition. It needs the shipped prolog.
    type: string
    enabled: true
  user.id:
    description: The id of the user whose job, service or process the workload is. Pods and containers have none.
    type: string
    enabled: true
  user.name:
    description: That user's name, from the Slurm job's file or from the host's `/etc/passwd`.
    type: string
    enabled: true

attributes:
  error.type:
    description: The kind of error.
    type: string
    requirement_level: required
  network.interface.name:
    description: The network interface that was read. A bond gives one series for each member.
    type: string
    requirement_level: required
  network.io.direction:
    description: The direction, as seen from this host.
    type: string
    enum: [receive, transmit]
    requirement_level: required
  nixl.agent.name:
    description: The NIXL agent's name, which is the name of its telemetry file.
    type: string
    requirement_level: required
  nixl.operation:
    description: The operation that this agent started.
    type: string
    enum: [read, write]
    requirement_level: required
  nixl.transfer.bytes:
    description: The transfer's size in bytes.
    type: int
    requirement_level: required
  # mdatagen cannot generate a histogram. The receiver turns this gauge into one.
  nixl.transfer.duration:
    description: Seconds from the start of the post until the application saw completion.
    type: double
    requirement_level: required
  # mdatagen cannot generate a histogram. The receiver turns this gauge into one.
  nixl.transfer.post.duration:
    description: Seconds from the start of the post until the backend accepted it. Absent when it cannot be tied to this transfer.
    type: double
    requirement_level: conditionally_required
  nixl.transfer.start_time:
    description: When the transfer began, in RFC 3339 form. Only format version 1 records time.
    type: string
    requirement_level: conditionally_required
  port.interface:
    name_override: network.interface.name
    description: The port's network interface, if it has one.
    type: string
    requirement_level: conditionally_required
  rdma.counter.name:
    description: The counter's name, exactly as the kernel spells it.
    type: string
    requirement_level: required
  rdma.device.board_id:
    description: The vendor's board identifier.
    type: string
    requirement_level: conditionally_required
  rdma.device.driver:
    description: The driver of the underlying device, such as `mlx5_core` or `bnxt_en`.
    type: string
    requirement_level: conditionally_required
  rdma.device.expected:
    description: Whether an entry of `health.expect` matches the device's name.
    type: bool
    requirement_level: required
  rdma.device.firmware_version:
    description: The firmware's version.
    type: string
    requirement_level: conditionally_required
  rdma.device.name:
    description: The RDMA device's name, such as `mlx5_0`.
    type: string
    requirement_level: required
  rdma.device.nearest_gpu:
    description: The PCI addresses of the GPUs that share the longest PCI path with the adapter, or else its NUMA node, separated by commas.
    type: string
    requirement_level: conditionally_required
  rdma.device.node_guid:
    description: The node GUID. It is not unique; a virtual function's can be all zero.
    type: string
    requirement_level: conditionally_required
  rdma.device.numa_node:
    description: The NUMA node that the adapter is attached to.
    type: int
    requirement_level: conditionally_required
  rdma.device.parent:
    description: The device that reports the errors and events of this device's link. For a virtual function, that of its physical function.
    type: string
    requirement_level: conditionally_required
  rdma.device.parent_interface:
    description: The network interface of the physical function, which is the device's own unless it is virtual.
    type: string
    requirement_level: conditionally_required
  rdma.device.pci_address:
    description: The adapter's PCI address.
    type: string
    requirement_level: conditionally_required
  rdma.device.sys_image_guid:
    description: The system image GUID, which the functions of one adapter share.
    type: string
    requirement_level: conditionally_required
  rdma.device.uverbs:
    description: The device's verbs character device, such as `uverbs0`.
    type: string
    requirement_level: conditionally_required
  rdma.device.virtual:
    description: Whether the device is a virtual function, a subfunction or a sub-device.
    type: bool
    requirement_level: required
  rdma.fault.advice:
    description: What to do about the fault. It follows from the reason.
    type: string
    requirement_level: required
  rdma.fault.cable:
    description: What was measured on the cable when the fault began, its module's serial number and its far end, as far as those are known.
    type: string
    requirement_level: conditionally_required
  rdma.fault.detail:
    description: What was seen, such as which member of a bond is down or how fast a PCIe hop runs. It changes at most once a minute.
    type: string
    requirement_level: required
  rdma.fault.reason:
    description: Why the condition holds, such as `no_link`, `bond_member` or `pcie`. The manual's page on link health lists all reasons.
    type: string
    requirement_level: required
  rdma.fault.scope:
    description: "Whose fault it is: `node` if it makes this host less fit for jobs, `fabric` if its cause lies beyond the cable, and `port` if jobs do not depend on the port, or if its user or administrator caused it."
    type: string
    enum: [node, fabric, port]
    requirement_level: required
  rdma.fault.workloads:
    description: The workloads that were on the link when the fault began, as one text that names at most five. It is empty if there were none.
    type: string
    requirement_level: required
  rdma.lane:
    description: The lane of an optic, counted from 1.
    type: int
    requirement_level: required
  rdma.module.part_number:
    description: The module's part number.
    type: string
    requirement_level: required
  rdma.module.serial_number:
    description: The module's serial number.
    type: string
    requirement_level: required
  rdma.module.vendor:
    description: The module's vendor.
    type: string
    requirement_level: required
  rdma.neighbor.chassis_id:
    description: The far end's chassis id, which is usually a MAC address. On InfiniBand it is the switch's GUID.
    type: string
    requirement_level: required
  rdma.neighbor.name:
    description: The far end's system name. It is empty if it announces none.
    type: string
    requirement_level: required
  rdma.neighbor.port:
    description: The far end's name for its port.
    type: string
    requirement_level: required
  rdma.object.type:
    description: "The kind of verbs object, as `rdma resource` names it: `pd`, `cq`, `qp`, `cm_id`, `mr`, `ctx` or `srq`."
    type: string
    requirement_level: required
  rdma.peers:
    description: Up to 16 addresses that the stuck workloads are connected to. Only connections made through rdma_cm have one, and only where objects are listed.
    type: slice
    requirement_level: conditionally_required
  rdma.port.condition:
    description: The condition that the value answers for.
    type: string
    enum: [down, flapping, degraded, unresponsive, failing, congested, stalled, mismatched]
    requirement_level: required
  rdma.port.gid:
    description: A GID of the port, written as NCCL prints it, such as `::ffff:10.0.0.1`.
    type: string
    requirement_level: conditionally_required
  rdma.port.lanes:
    description: The number of lanes in use.
    type: int
    requirement_level: conditionally_required
  rdma.port.lid:
    description: The InfiniBand local identifier, in decimal.
    type: int
    requirement_level: conditionally_required
  rdma.port.link_layer:
    description: "`InfiniBand`, `Ethernet` or `Unknown`, as the kernel says."
    type: string
    requirement_level: conditionally_required
  rdma.port.number:
    description: The port's number. 0 means the device as a whole.
    type: int
    requirement_level: required
  rdma.priority:
    description: The Ethernet priority, 0 to 7.
    type: int
    requirement_level: required
  rdma.queue_pair.state:
    description: "The queue pair's state, as `rdma resource` names it: `RESET`, `INIT`, `RTR`, `RTS`, `SQD`, `SQE` or `ERR`."
    type: string
    requirement_level: required
  rdma.source.name:
    description: "The source of data: `sysfs`, `netlink`, `ethtool`, `namespaces`, `workloads`, `kubernetes` or `nixl`."
    type: string
    requirement_level: required
  rdma.workload.accounts:
    description: "Whose the workloads in `rdma.workloads` are, as far as that is known: a map for each, with `rdma.workload` and whichever it has of `user.id`, `user.name`, `slurm.job.account`, `slurm.job.partition` and `slurm.job.array_id`."
    type: slice
    requirement_level: conditionally_required
  rdma.workloads:
    description: The workloads on the port or on its virtual functions, each as `kind/name`, or as `pod/namespace/name` for a pod whose name is known.
    type: slice
    requirement_level: required

events:
  nixl.transfer:
    enabled: false
    description: One NIXL transfer that took at least `nixl.min_duration`.
    attributes: [nixl.agent.name, nixl.operation, nixl.transfer.bytes, nixl.transfer.duration, nixl.transfer.post.duration, nixl.transfer.start_time]
  rdma.counter.saturated:
    enabled: true
    description: A counter reached its maximum and counts nothing more until it is cleared.
    attributes: [rdma.device.name, rdma.port.number, rdma.counter.name, rdma.workloads, rdma.workload.accounts]
  rdma.device.added:
    enabled: true
    description: A device was registered after the receiver started.
    attributes: [rdma.device.name, rdma.workloads, rdma.workload.accounts]
  rdma.device.fault:
    enabled: true
    description: A driver has reported a fault of its adapter in the kernel's log. Repeats are summed up once a minute.
    attributes: [rdma.device.name, rdma.fault.reason, rdma.workloads, rdma.workload.accounts]
  rdma.device.removed:
    enabled: true
    description: A device was unregistered.
    attributes: [rdma.device.name, rdma.workloads, rdma.workload.accounts]
  rdma.module.replaced:
    enabled: true
    description: A port has another optic or cable than it had before.
    attributes: [rdma.device.name, rdma.port.number, rdma.workloads, rdma.workload.accounts]
  rdma.port.bounced:
    enabled: true
    description: A link fell and came back between two scrapes.
    attributes: [rdma.device.name, rdma.port.number, rdma.workloads, rdma.workload.accounts]
  rdma.port.congested:
    enabled: true
    description: PFC or global pause stopped a link for more than `health.pause_limit` of the last minute.
    attributes: [rdma.device.name, rdma.port.number, rdma.fault.reason, rdma.fault.scope, rdma.workloads, rdma.workload.accounts]
  rdma.port.degraded:
    enabled: true
    description: A link is slower than expected or than it has been, a bond has lost a member, or a PCIe hop runs below what both of its ends allow.
    attributes: [rdma.device.name, rdma.port.number, rdma.fault.reason, rdma.fault.scope, rdma.workloads, rdma.workload.accounts]
  rdma.port.down:
    enabled: true
    description: A port that should be active is not.
    attributes: [rdma.device.name, rdma.port.number, rdma.fault.reason, rdma.fault.scope, rdma.workloads, rdma.workload.accounts]
  rdma.port.failing:
    enabled: true
    description: A link works, but keeps counting errors or falling, or has had an uncorrected PCIe error.
    attributes: [rdma.device.name, rdma.port.number, rdma.fault.reason, rdma.fault.scope, rdma.workloads, rdma.workload.accounts]
  rdma.port.flapping:
    enabled: true
    description: A link fell at least `health.flap_count` times within `health.flap_window`.
    attributes: [rdma.device.name, rdma.port.number, rdma.fault.reason, rdma.fault.scope, rdma.workloads, rdma.workload.accounts]
  rdma.port.mismatched:
    enabled: true
    description: A port is the only one that differs among four or more like it on the host.
    attributes: [rdma.device.name, rdma.port.number, rdma.fault.reason, rdma.fault.scope, rdma.workloads, rdma.workload.accounts]
  rdma.port.recovered:
    enabled: true
    description: A condition has ended. For `down` this means that the port is no longer needed, since a port that is active again raises `rdma.port.up`.
    attributes: [rdma.device.name, rdma.port.number, rdma.port.condition, rdma.fault.reason, rdma.fault.scope, rdma.workloads, rdma.workload.accounts]
  rdma.port.stalled:
    enabled: true
    description: A port's sends keep timing out and make no progress, or one has run out of retries.
    attributes: [rdma.device.name, rdma.port.number, rdma.fault.reason, rdma.fault.scope, rdma.workloads, rdma.workload.accounts, rdma.peers]
  rdma.port.unresponsive:
    enabled: true
    description: A port's state has not been readable for 30 seconds, its PCI function does not answer, or its driver has reported a fatal fault.
    attributes: [rdma.device.name, rdma.port.number, rdma.fault.reason, rdma.fault.scope, rdma.workloads, rdma.workload.accounts]
  rdma.port.up:
    enabled: true
    description: A port that was down is active again.
    attributes: [rdma.device.name, rdma.port.number, rdma.fault.reason, rdma.fault.scope, rdma.workloads, rdma.workload.accounts]

metrics:
  nixl.errors:
    enabled: true
    description: Errors that the agent recorded. NIXL records no event for most peer disconnects.
    stability: alpha
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [nixl.agent.name, error.type]
  nixl.memory.deregistered:
    enabled: true
    description: Bytes that the agent has deregistered.
    stability: alpha
    unit: By
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [nixl.agent.name]
  nixl.memory.registered:
    enabled: true
    description: Bytes that the agent has registered.
    stability: alpha
    unit: By
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [nixl.agent.name]
  nixl.telemetry.dropped:
    enabled: true
    description: Events that NIXL says it dropped before they reached the ring. It is a lower bound.
    stability: alpha
    unit: "{event}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [nixl.agent.name]
  nixl.telemetry.overflows:
    enabled: true
    description: Times that the ring was found full. An unknown number of events was lost each time.
    stability: alpha
    unit: "{overflow}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [nixl.agent.name]
  nixl.transfer.duration:
    enabled: true
    description: "Histogram: time from the start of the post until the application saw completion."
    extended_documentation: Sent as a cumulative histogram. The table says Gauge only because mdatagen cannot generate histograms.
    stability: alpha
    unit: s
    gauge: {value_type: double}
    attributes: [nixl.agent.name]
  nixl.transfer.io:
    enabled: true
    description: Bytes of the transfers that the agent started and completed.
    stability: alpha
    unit: By
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [nixl.agent.name, nixl.operation]
  nixl.transfer.post.duration:
    enabled: true
    description: "Histogram: time from the start of the post until the backend accepted it."
    extended_documentation: Sent as a cumulative histogram. The table says Gauge only because mdatagen cannot generate histograms.
    stability: alpha
    unit: s
    gauge: {value_type: double}
    attributes: [nixl.agent.name]
  nixl.transfer.records.dropped:
    enabled: true
    description: "`nixl.transfer` records that were discarded because the receiver's queue was full. Metrics still count those transfers."
    stability: alpha
    unit: "{record}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [nixl.agent.name]
  nixl.transfer.requests:
    enabled: true
    description: Transfers that the agent started and completed.
    stability: alpha
    unit: "{request}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [nixl.agent.name, nixl.operation]
  # mdatagen cannot generate a histogram. The receiver turns this gauge into one.
  nixl.transfer.size:
    enabled: true
    description: "Histogram: the size of each completed transfer."
    extended_documentation: Sent as a cumulative histogram. The table says Gauge only because mdatagen cannot generate histograms.
    stability: alpha
    unit: By
    gauge: {value_type: double}
    attributes: [nixl.agent.name, nixl.operation]
  rdma.counter.saturated:
    enabled: true
    description: 1 for a counter that is stuck at its maximum. Its rate reads as zero until someone clears it.
    stability: alpha
    unit: "{state}"
    gauge: {value_type: int}
    attributes: [rdma.device.name, rdma.port.number, rdma.counter.name]
  rdma.device.info:
    enabled: true
    description: Always 1. The attributes describe the device and its place in the machine.
    stability: alpha
    unit: "{info}"
    gauge: {value_type: int}
    attributes: [rdma.device.name, rdma.device.virtual, rdma.device.driver, rdma.device.firmware_version, rdma.device.board_id, rdma.device.node_guid, rdma.device.sys_image_guid, rdma.device.pci_address, rdma.device.numa_node, rdma.device.uverbs, rdma.device.parent, rdma.device.parent_interface, rdma.device.nearest_gpu]
  rdma.device.missing:
    enabled: true
    description: Devices that are absent although the receiver remembers them, `health.expect` asks for them, or their like have an RDMA device.
    stability: alpha
    unit: "{device}"
    gauge: {value_type: int}
  rdma.device.object.count:
    enabled: true
    description: Verbs objects on the device, the kernel's own included.
    stability: alpha
    unit: "{object}"
    gauge: {value_type: int}
    attributes: [rdma.device.name, rdma.object.type]
  rdma.device.read_errors:
    enabled: true
    description: Reads of the device that failed or timed out. While it rises, some of the device's values are missing; the log says which.
    stability: alpha
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name]
  rdma.device.temperature:
    enabled: true
    description: The temperature of the adapter's chip. It is read once a minute.
    stability: alpha
    unit: Cel
    gauge: {value_type: double}
    attributes: [rdma.device.name]
  rdma.device.traffic_class:
    enabled: true
    description: The traffic class (IP type of service) that the driver forces on the port's RoCE packets.
    stability: alpha
    unit: "{class}"
    gauge: {value_type: int}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.device.vanished:
    enabled: true
    description: 1 for each adapter that is gone, under its last name, or that has no RDMA device, under its PCI address. `rdma.device.missing` counts these too.
    stability: alpha
    unit: "{device}"
    gauge: {value_type: int}
    attributes: [rdma.device.name, rdma.device.pci_address, rdma.device.expected, rdma.fault.scope, rdma.fault.workloads]
  rdma.driver.counter:
    enabled: true
    description: A kernel counter that has no metric of its own, unscaled.
    stability: alpha
    unit: "{count}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number, rdma.counter.name]
  rdma.driver.gauge:
    enabled: true
    description: A kernel value that is a level, not a total, such as the number of active queue pairs.
    stability: alpha
    unit: "{count}"
    gauge: {value_type: int}
    attributes: [rdma.device.name, rdma.port.number, rdma.counter.name]
  rdma.duplicate_request:
    enabled: true
    description: Requests that arrived again after they were carried out. The peer is retransmitting, often because acknowledgements are lost.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.ethtool.counter:
    enabled: true
    description: An ethtool statistic chosen in `ethtool.extra_statistics`, unscaled.
    stability: alpha
    unit: "{count}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number, network.interface.name, rdma.counter.name]
  rdma.excessive_buffer_overrun_errors:
    enabled: true
    description: Times that the receive buffer overran in several flow-control periods in a row. A rise points to mismatched link settings.
    stability: alpha
    unit: "{event}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.global_pause.frames:
    enabled: true
    description: Pause frames that stop all priorities, on a link without PFC. Those received stopped this host, and those sent stopped the switch.
    stability: alpha
    unit: "{frame}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number, network.interface.name, network.io.direction]
  rdma.global_pause.time:
    enabled: true
    description: Time for which global pause stopped the link.
    stability: alpha
    unit: s
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number, network.interface.name, network.io.direction]
  rdma.implied_nak_seq_err:
    enabled: true
    description: Times that a later acknowledgement showed that a read or atomic response was lost.
    stability: alpha
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.link_downed:
    enabled: true
    description: Times that the link went down.
    stability: alpha
    unit: "{event}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.link_error_recovery:
    enabled: true
    description: Times that the link retrained and stayed up. A rise is an early sign of a bad cable.
    stability: alpha
    unit: "{event}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.local_ack_timeout_err:
    enabled: true
    description: Times that this sender gave up waiting for an acknowledgement and retried. A rise means loss or an unreachable peer.
    stability: alpha
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.local_link_integrity_errors:
    enabled: true
    description: Times that physical errors came faster than the port's threshold allows. A rise points to the cable.
    stability: alpha
    unit: "{event}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.module.info:
    enabled: true
    description: Always 1. It identifies the optic or cable in the port.
    stability: alpha
    unit: "{module}"
    gauge: {value_type: int}
    attributes: [rdma.device.name, rdma.port.number, network.interface.name, rdma.module.vendor, rdma.module.part_number, rdma.module.serial_number]
  rdma.module.power:
    enabled: true
    description: The light on one lane of an optic. It is read once a minute, and lanes that are dark in both directions are left out.
    stability: alpha
    unit: W
    gauge: {value_type: double}
    attributes: [rdma.device.name, rdma.port.number, network.interface.name, rdma.lane, network.io.direction]
  rdma.module.temperature:
    enabled: true
    description: The temperature of the port's optic. It is read once a minute.
    stability: alpha
    unit: Cel
    gauge: {value_type: double}
    attributes: [rdma.device.name, rdma.port.number, port.interface]
  rdma.multicast_rcv_packets:
    enabled: true
    description: Multicast packets received.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.multicast_xmit_packets:
    enabled: true
    description: Multicast packets sent.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.np_cnp_sent:
    enabled: true
    description: Congestion notifications sent to peers, asking them to slow down.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.np_ecn_marked_roce_packets:
    enabled: true
    description: RoCE packets that arrived with a switch's congestion mark.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.out_of_buffer:
    enabled: true
    description: Packets dropped because the application had posted no receive buffer.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.out_of_sequence:
    enabled: true
    description: Packets that arrived out of order. A rise means loss or reordering on the way here.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.packet_seq_err:
    enabled: true
    description: Times that a peer reported a gap in what this port sent. A rise means loss on the way out.
    stability: alpha
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.pcie.errors:
    enabled: true
    description: "PCIe errors that the adapter reported: `correctable`, `nonfatal` or `fatal`. A rise points to the slot, the riser or the card's seating."
    stability: alpha
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, error.type]
  rdma.pcie.lanes:
    enabled: true
    description: PCIe lanes in use.
    stability: alpha
    unit: "{lane}"
    gauge: {value_type: int}
    attributes: [rdma.device.name]
  rdma.pcie.lanes.limit:
    enabled: true
    description: The most PCIe lanes that both adapter and slot allow.
    stability: alpha
    unit: "{lane}"
    gauge: {value_type: int}
    attributes: [rdma.device.name]
  rdma.pcie.speed:
    enabled: true
    description: The PCIe link's speed on each lane.
    stability: alpha
    unit: "{transfer}/s"
    gauge: {value_type: int}
    attributes: [rdma.device.name]
  rdma.pcie.speed.limit:
    enabled: true
    description: The highest PCIe speed that both adapter and slot allow.
    stability: alpha
    unit: "{transfer}/s"
    gauge: {value_type: int}
    attributes: [rdma.device.name]
  rdma.pfc.discards:
    enabled: true
    description: Packets of the priority that the port dropped. On a lossless priority any rise means that PFC is not working.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number, network.interface.name, rdma.priority, network.io.direction]
  rdma.pfc.enabled:
    enabled: true
    description: Always 1, once for each priority that has PFC on. It is read once a minute.
    stability: alpha
    unit: "{priority}"
    gauge: {value_type: int}
    attributes: [rdma.device.name, rdma.port.number, network.interface.name, rdma.priority]
  rdma.pfc.pause.frames:
    enabled: true
    description: PFC pause frames. Received ones mean that the switch is congested, sent ones that this host cannot keep up.
    stability: alpha
    unit: "{frame}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number, network.interface.name, rdma.priority, network.io.direction]
  rdma.pfc.pause.time:
    enabled: true
    description: Time spent paused by PFC. Its rate is the share of time that the priority stood still.
    stability: alpha
    unit: s
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number, network.interface.name, rdma.priority, network.io.direction]
  rdma.phy.corrected_bits:
    enabled: true
    description: Bits that forward error correction repaired. A steady rate is normal; a growing one points to a failing cable or optic.
    stability: alpha
    unit: "{bit}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number, network.interface.name]
  rdma.phy.errors:
    enabled: true
    description: Errors on the wire that were not corrected. A rise points to the cable, the optic or the switch port.
    stability: alpha
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number, network.interface.name, error.type]
  rdma.phy.link_downs:
    enabled: true
    description: Times that the link went down, from ethtool. Unlike link_downed, it does not stop at 255.
    stability: alpha
    unit: "{event}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number, network.interface.name]
  rdma.port.errors:
    enabled: true
    description: Errors on the wire since the receiver began to watch the port, by type. One damaged frame can count under several types.
    stability: alpha
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number, error.type]
  rdma.port.falls:
    enabled: true
    description: Times that the port's link has fallen since the receiver began to watch it, as the condition `flapping` counts them.
    stability: alpha
    unit: "{fall}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.port.fault:
    enabled: true
    description: 1 while a condition holds, with its reason, advice and victims. One fault has one point, on the port that raised its event.
    stability: alpha
    unit: "{fault}"
    gauge: {value_type: int}
    attributes: [rdma.device.name, rdma.port.number, rdma.port.condition, rdma.fault.reason, rdma.fault.scope, rdma.fault.detail, rdma.fault.advice, rdma.fault.workloads, rdma.fault.cable]
  rdma.port.gid.info:
    enabled: true
    description: Always 1, once for each distinct GID of the port. Use it to find the peer that an NCCL error names.
    stability: alpha
    unit: "{info}"
    gauge: {value_type: int}
    attributes: [rdma.device.name, rdma.port.number, rdma.port.gid]
  rdma.port.info:
    enabled: true
    description: Always 1. The attributes describe the port, with the GID that peers are most likely to use.
    stability: alpha
    unit: "{info}"
    gauge: {value_type: int}
    attributes: [rdma.device.name, rdma.port.number, rdma.port.link_layer, rdma.port.lid, rdma.port.gid, rdma.port.lanes, port.interface]
  rdma.port.io:
    enabled: true
    description: Bytes of RDMA traffic through the port. Vendors differ on whether headers count.
    stability: alpha
    unit: By
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number, network.io.direction]
  rdma.port.mtu:
    enabled: true
    description: The MTU of a physical Ethernet port's network interface.
    stability: alpha
    unit: By
    gauge: {value_type: int}
    attributes: [rdma.device.name, rdma.port.number, network.interface.name]
  rdma.port.neighbor.info:
    enabled: true
    description: Always 1. It names the switch and port at the far end of the link, and stays while the link is down.
    stability: alpha
    unit: "{neighbor}"
    gauge: {value_type: int}
    attributes: [rdma.device.name, rdma.port.number, network.interface.name, rdma.neighbor.name, rdma.neighbor.port, rdma.neighbor.chassis_id]
  rdma.port.packets:
    enabled: true
    description: RDMA packets through the port.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number, network.io.direction]
  rdma.port.physical_state:
    enabled: true
    description: "The link's physical state: 1 Sleep, 2 Polling, 3 Disabled, 4 Training, 5 LinkUp, 6 ErrorRecovery, 7 PhyTest."
    stability: alpha
    unit: "{state}"
    gauge: {value_type: int}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.port.retransmits:
    enabled: true
    description: Times that a sender had to send again since the receiver began to watch the port, after a timeout, a lost packet or a lost READ response.
    stability: alpha
    unit: "{retransmit}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.port.speed:
    enabled: true
    description: The link's nominal speed. A port that is down may still show one.
    stability: alpha
    unit: By/s
    gauge: {value_type: int}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.port.state:
    enabled: true
    description: "The port's logical state: 1 DOWN, 2 INIT, 3 ARMED, 4 ACTIVE, 5 ACTIVE_DEFER."
    stability: alpha
    unit: "{state}"
    gauge: {value_type: int}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.port.status:
    enabled: true
    description: 1 while the port is in the condition, and 0 while it is not. There is no point while the condition cannot be judged.
    stability: alpha
    unit: "{state}"
    gauge: {value_type: int}
    attributes: [rdma.device.name, rdma.port.number, rdma.port.condition]
  rdma.port.timeouts:
    enabled: true
    description: Times that a sender waited in vain for an acknowledgement, since the receiver began to watch the port.
    stability: alpha
    unit: "{timeout}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.port.up:
    enabled: true
    description: 1 if the port is ACTIVE, else 0.
    stability: alpha
    unit: "{state}"
    gauge: {value_type: int}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.port_rcv_constraint_errors:
    enabled: true
    description: Received packets dropped because of a partition or raw-packet rule.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.port_rcv_data:
    enabled: true
    description: Data received, in words of 4 bytes (8 on hfi1). `rdma.port.io` has the same in bytes.
    stability: alpha
    unit: "{word}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.port_rcv_errors:
    enabled: true
    description: Packets that arrived damaged or malformed. A rise points to this link.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.port_rcv_packets:
    enabled: true
    description: Packets received, damaged ones included.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.port_rcv_remote_physical_errors:
    enabled: true
    description: Packets that an earlier hop had marked as bad. The fault lies elsewhere in the fabric.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.port_rcv_switch_relay_errors:
    enabled: true
    description: Received packets that could not be forwarded. A rise points to routing.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.port_xmit_constraint_errors:
    enabled: true
    description: Packets not sent because of a partition or raw-packet rule.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.port_xmit_data:
    enabled: true
    description: Data sent, in words of 4 bytes (8 on hfi1). `rdma.port.io` has the same in bytes.
    stability: alpha
    unit: "{word}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.port_xmit_discards:
    enabled: true
    description: Outgoing packets dropped because the port was down or congested for too long.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.port_xmit_packets:
    enabled: true
    description: Packets sent.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.port_xmit_wait:
    enabled: true
    description: Ticks in which the port had data but could not send. A rise means congestion further along the path.
    stability: alpha
    unit: "{tick}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.req_cqe_error:
    enabled: true
    description: Work requests of this sender that completed with an error.
    stability: alpha
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.req_cqe_flush_error:
    enabled: true
    description: Work requests of this sender that were flushed after their queue pair failed or closed.
    stability: alpha
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.req_remote_access_errors:
    enabled: true
    description: Requests that the peer refused for a wrong key, range or permission.
    stability: alpha
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.req_remote_invalid_request:
    enabled: true
    description: Requests that the peer rejected as invalid.
    stability: alpha
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.req_rnr_retries_exceeded:
    enabled: true
    description: Times that a queue pair failed because the peer stayed without a receive buffer through all retries.
    stability: alpha
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.req_transport_retries_exceeded:
    enabled: true
    description: Times that a queue pair failed after using all its retries. Applications see this as completion status 12.
    stability: alpha
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.resp_cqe_error:
    enabled: true
    description: Receives that completed with an error.
    stability: alpha
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.resp_cqe_flush_error:
    enabled: true
    description: Receives that were flushed after their queue pair failed or closed.
    stability: alpha
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.resp_local_length_error:
    enabled: true
    description: Incoming messages that did not fit the posted receive buffer.
    stability: alpha
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.resp_remote_access_errors:
    enabled: true
    description: Requests from peers that were refused here for a wrong key, range or permission.
    stability: alpha
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.rnr_nak_retry_err:
    enabled: true
    description: Times that a peer answered that it had no receive buffer. A rise means a slow receiver.
    stability: alpha
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.roce_adp_retrans:
    enabled: true
    description: Adaptive retransmissions. A rise means that RoCE packets are being lost.
    stability: alpha
    unit: "{event}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.roce_adp_retrans_to:
    enabled: true
    description: Times that adaptive retransmission ran into its timeout.
    stability: alpha
    unit: "{event}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.roce_slow_restart:
    enabled: true
    description: Times that a flow resumed at a low rate after loss or idleness.
    stability: alpha
    unit: "{event}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.roce_slow_restart_cnps:
    enabled: true
    description: Congestion notifications that slow restart generated.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.roce_slow_restart_trans:
    enabled: true
    description: Times that a flow entered slow restart.
    stability: alpha
    unit: "{event}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.rp_cnp_handled:
    enabled: true
    description: Congestion notifications that made this sender slow down.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.rp_cnp_ignored:
    enabled: true
    description: Congestion notifications that this sender ignored. A rise suggests that congestion control is off.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.rx_atomic_requests:
    enabled: true
    description: Atomic requests received.
    stability: alpha
    unit: "{request}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.rx_dct_connect:
    enabled: true
    description: Connection requests received for dynamically connected targets.
    stability: alpha
    unit: "{request}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.rx_icrc_encapsulated:
    enabled: true
    description: RoCE packets whose end-to-end checksum was wrong. Something on the path corrupts data.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.rx_read_requests:
    enabled: true
    description: RDMA read requests received.
    stability: alpha
    unit: "{request}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.rx_vport_rdma_multicast_bytes:
    enabled: true
    description: Bytes of multicast RDMA traffic that this function received.
    stability: alpha
    unit: By
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number, network.interface.name]
  rdma.rx_vport_rdma_multicast_packets:
    enabled: true
    description: Multicast RDMA packets that this function received.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number, network.interface.name]
  rdma.rx_vport_rdma_unicast_bytes:
    enabled: true
    description: Bytes of unicast RDMA traffic that this function received.
    stability: alpha
    unit: By
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number, network.interface.name]
  rdma.rx_vport_rdma_unicast_packets:
    enabled: true
    description: Unicast RDMA packets that this function received.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number, network.interface.name]
  rdma.rx_write_requests:
    enabled: true
    description: RDMA write requests received.
    stability: alpha
    unit: "{request}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.source.up:
    enabled: true
    description: 1 if the source of data worked in this scrape, else 0.
    stability: alpha
    unit: "{state}"
    gauge: {value_type: int}
    attributes: [rdma.source.name]
  rdma.symbol_error:
    enabled: true
    description: Minor errors on a physical lane. A rise points to the cable or the connector.
    stability: alpha
    unit: "{error}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.tx_vport_rdma_multicast_bytes:
    enabled: true
    description: Bytes of multicast RDMA traffic that this function sent.
    stability: alpha
    unit: By
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number, network.interface.name]
  rdma.tx_vport_rdma_multicast_packets:
    enabled: true
    description: Multicast RDMA packets that this function sent.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number, network.interface.name]
  rdma.tx_vport_rdma_unicast_bytes:
    enabled: true
    description: Bytes of unicast RDMA traffic that this function sent.
    stability: alpha
    unit: By
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number, network.interface.name]
  rdma.tx_vport_rdma_unicast_packets:
    enabled: true
    description: Unicast RDMA packets that this function sent.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number, network.interface.name]
  rdma.unicast_rcv_packets:
    enabled: true
    description: Unicast packets received.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.unicast_xmit_packets:
    enabled: true
    description: Unicast packets sent.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.vl15_dropped:
    enabled: true
    description: Subnet management packets dropped for lack of buffers.
    stability: alpha
    unit: "{packet}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number]
  rdma.workload.counter:
    enabled: true
    description: A hardware counter for the workload's own queue pairs. It needs per-process counter sets.
    stability: alpha
    unit: "{count}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number, rdma.counter.name]
  rdma.workload.idle.time:
    enabled: true
    description: Time since the workload last moved data, or since the receiver first saw it. It is absent where that cannot be known.
    stability: alpha
    unit: s
    gauge: {value_type: double}
  rdma.workload.impaired.time:
    enabled: true
    description: Time that the workload has spent on ports in a bad condition. Each moment counts once, for the gravest condition.
    stability: alpha
    unit: s
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.port.condition]
  rdma.workload.io:
    enabled: true
    description: Bytes through the workload's own queue pairs. It needs per-process counter sets that count bytes.
    stability: alpha
    unit: By
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [rdma.device.name, rdma.port.number, network.io.direction]
  rdma.workload.memory.usage:
    enabled: true
    description: Memory that the workload has registered with the device.
    stability: alpha
    unit: By
    gauge: {value_type: int}
    attributes: [rdma.device.name]
  rdma.workload.object.count:
    enabled: true
    description: Verbs objects that the workload holds on the device.
    stability: alpha
    unit: "{object}"
    gauge: {value_type: int}
    attributes: [rdma.device.name, rdma.object.type]
  rdma.workload.queue_pair.count:
    enabled: true
    description: The workload's queue pairs. Those in `ERR` have lost their connection; port 0 holds those not yet given a port.
    stability: alpha
    unit: "{queue_pair}"
    gauge: {value_type: int}
    attributes: [rdma.device.name, rdma.port.number, rdma.queue_pair.state]

telemetry:
  metrics:
    rdma_source_duration:
      enabled: true
      stability: alpha
      description: Time that one source took in one scrape, by `receiver` and `source`.
      unit: s
      histogram:
        value_type: double
        bucket_boundaries: [0.001, 0.005, 0.025, 0.1, 0.5, 1, 2.5, 5, 10]
    rdma_source_failures:
      enabled: true
      stability: alpha
      description: Scrapes in which a source was down or some of its reads were failing, by `receiver` and `source`.
      unit: "{scrape}"
      sum: {value_type: int, monotonic: true}
