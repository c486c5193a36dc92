package emit

import "slices"

// Attributes that the receiver reads back from the points that it has written.
const (
	attrDeviceName = "rdma.device.name"
	attrPortNumber = "rdma.port.number"
	// PodLabelPrefix begins the attribute for each of kubernetes.labels.
	PodLabelPrefix = "k8s.pod.label."
)

// mdatagen generates no list of attributes' names. A test holds these to metadata.yaml.
var (
	DeviceInfoAttributes = []string{
		"rdma.device.board_id", "rdma.device.driver", "rdma.device.firmware_version", "rdma.device.nearest_gpu",
		"rdma.device.node_guid", "rdma.device.numa_node", "rdma.device.parent", "rdma.device.parent_interface",
		"rdma.device.pci_address", "rdma.device.sys_image_guid", "rdma.device.uverbs", "rdma.device.virtual",
	}
	PortInfoAttributes = []string{
		"network.interface.name", "rdma.port.gid", "rdma.port.lanes", "rdma.port.lid", "rdma.port.link_layer",
	}
	OwnAttributes = slices.Concat(DeviceInfoAttributes, PortInfoAttributes, []string{
		attrDeviceName, attrPortNumber, "error.type", "network.io.direction", "rdma.counter.name",
		"rdma.device.expected", "rdma.fault.advice", "rdma.fault.detail", "rdma.fault.reason", "rdma.fault.scope", "rdma.fault.workloads",
		"rdma.object.type", "rdma.port.condition", "rdma.priority", "rdma.queue_pair.state", "rdma.source.name",
		"rdma.fault.cable", "rdma.lane", "rdma.module.part_number", "rdma.module.serial_number", "rdma.module.vendor",
		"rdma.neighbor.chassis_id", "rdma.neighbor.name", "rdma.neighbor.port",
		"rdma.peers", "rdma.workload.accounts", "rdma.workloads",

		"nixl.agent.name", "nixl.operation", "nixl.transfer.bytes", "nixl.transfer.duration",
		"nixl.transfer.post.duration", "nixl.transfer.start_time",

		"container.id", "host.name", "k8s.cronjob.name", "k8s.daemonset.name", "k8s.deployment.name", "k8s.job.name",
		"k8s.namespace.name", "k8s.node.name", "k8s.pod.name", "k8s.pod.uid", "k8s.statefulset.name",
		"rdma.workload.kind", "rdma.workload.name", "rdma.workload.owner.api_version", "rdma.workload.owner.kind",
		"rdma.workload.owner.name", "service.instance.id", "service.name", "slurm.job.id",
		"pbs.job.id", "slurm.job.account", "slurm.job.array_id", "slurm.job.partition", "user.id", "user.name",
	})
)
