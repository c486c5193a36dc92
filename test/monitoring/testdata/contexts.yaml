# A host on which no queue pair is listed, one sample a minute, and what some panels must make of it.
# The pod train-0 has a context on a device with two ports, and one on a device in switchdev mode.

series:
  - {series: 'rdma_workload_object_count{POD, instance="train-0", rdma_device_name="dual", rdma_object_type="ctx"}', values: 1x10}
  - {series: 'rdma_workload_object_count{POD, instance="train-0", rdma_device_name="switch", rdma_object_type="ctx"}', values: 1x10}
  - {series: 'rdma_port_up{host_name="node1", rdma_device_name="dual", rdma_port_number="1"}', values: 1x10}
  - {series: 'rdma_port_status{host_name="node1", rdma_device_name="dual", rdma_port_number="2", rdma_port_condition="down"}', values: 1x10}
  - {series: 'rdma_port_status{host_name="node1", rdma_device_name="switch", rdma_port_number="9", rdma_port_condition="flapping"}', values: 1x10}
  - {series: 'rdma_port_packets_total{host_name="node1", rdma_device_name="dual", rdma_port_number="1", network_io_direction="receive"}', values: 0+300x10}
  - {series: 'rdma_port_retransmits_total{host_name="node1", rdma_device_name="switch", rdma_port_number="9"}', values: 0+120x10}
  - {series: 'rdma_pfc_pause_time_seconds_total{host_name="node1", rdma_device_name="dual", rdma_port_number="1"}', values: 0+15x10}
  # Another job shares the first device.
  - {series: 'rdma_workload_object_count{host_name="node1", instance="job", rdma_workload_name="7", rdma_device_name="dual", rdma_object_type="ctx"}', values: 1x10}
  # Nobody uses this device.
  - {series: 'rdma_port_status{host_name="node1", rdma_device_name="unused", rdma_port_number="1", rdma_port_condition="down"}', values: 1x10}
  - {series: 'rdma_port_retransmits_total{host_name="node1", rdma_device_name="unused", rdma_port_number="1"}', values: 0+60x10}

# The sum of each query's result.
sums:
  rdma-cluster/Workloads on unhealthy ports/A: 3
  rdma-node/Workloads on unhealthy ports/A: 3
  rdma-node/Workloads/A: 3
  rdma-workload/$namespace: 2
  rdma-workload/$workload: 1
  rdma-workload/Unhealthy ports in use/A: 2
  rdma-workload/Retransmits on its ports/A: 2
  rdma-workload/Pause share on its hosts/A: 0.25
  rdma-workload/Packets on its ports/A: 5
  rdma-workload/Where it runs/A: 3
  rdma-owner/$owner: 1
  rdma-owner/Unhealthy ports in use/A: 2
  rdma-owner/Where it runs/A: 3
