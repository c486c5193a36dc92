# Series that only an adapter gives, one sample a minute, and what some panels must make of them.
# The pod train-0 owns a virtual function of pf, and has counter sets on the shared device.

series:
  - {series: 'rdma_device_info{host_name="node1", rdma_device_name="pf", rdma_device_virtual="false"}', values: 1x10}
  - {series: 'rdma_port_status{host_name="node1", rdma_device_name="pf", rdma_port_number="1", rdma_port_condition="flapping"}', values: 1x10}
  - {series: 'rdma_port_io_bytes_total{host_name="node1", rdma_device_name="pf", rdma_port_number="1", network_io_direction="receive"}', values: 0+60000x10}
  - {series: 'rdma_pfc_pause_time_seconds_total{host_name="node1", rdma_device_name="pf", rdma_port_number="1", network_interface_name="eth0", rdma_priority="3", network_io_direction="receive"}', values: 0+15x10}
  - {series: 'rdma_pfc_discards_total{host_name="node1", rdma_device_name="pf", rdma_port_number="1", network_interface_name="eth0", rdma_priority="3", network_io_direction="receive"}', values: 0+60x10}
  - {series: 'rdma_phy_corrected_bits_total{host_name="node1", rdma_device_name="pf", rdma_port_number="1", network_interface_name="eth0"}', values: 0+60x10}
  - {series: 'rdma_device_info{POD, rdma_device_name="vf", rdma_device_virtual="true", rdma_device_parent="pf"}', values: 1x10}
  - {series: 'rdma_port_up{POD, rdma_device_name="vf", rdma_port_number="1"}', values: 1x10}
  - {series: 'rdma_port_status{POD, rdma_device_name="vf", rdma_port_number="1", rdma_port_condition="flapping"}', values: 1x10}
  - {series: 'rdma_port_io_bytes_total{POD, rdma_device_name="vf", rdma_port_number="1", network_io_direction="receive"}', values: 0+6000x10}
  - {series: 'rdma_workload_io_bytes_total{POD, rdma_device_name="shared", rdma_port_number="1", network_io_direction="receive"}', values: 0+600x10}
  # The device's last owner, whose series the receiver has ended.
  - {series: 'rdma_port_status{host_name="node1", instance="ended", rdma_device_name="vf", rdma_port_number="1", rdma_port_condition="down"}', values: _x8 1 stale}
  - {series: 'rdma_port_status{POD, rdma_device_name="vf", rdma_port_number="1", rdma_port_condition="down"}', values: _x9 0 0}
  # The pod uses only the first of these two.
  - {series: 'rdma_workload_queue_pair_count{POD, rdma_device_name="switch", rdma_port_number="9"}', values: 1x10}
  - {series: 'rdma_port_retransmits_total{host_name="node1", rdma_device_name="switch", rdma_port_number="9"}', values: 0+120x10}
  - {series: 'rdma_port_retransmits_total{host_name="node1", rdma_device_name="unused", rdma_port_number="1"}', values: 0+60x10}
  # The flapping link has one fault, which the pod's port shares. Another host has one too.
  - {series: 'rdma_port_fault{host_name="node1", rdma_device_name="pf", rdma_port_number="1", rdma_port_condition="flapping", rdma_fault_reason="falls"}', values: 1x10}
  - {series: 'rdma_port_fault{host_name="node2", rdma_device_name="pf", rdma_port_number="1", rdma_port_condition="congested", rdma_fault_reason="paused"}', values: 1x10}
  # This link has global pause instead of PFC.
  - {series: 'rdma_global_pause_time_seconds_total{host_name="node1", rdma_device_name="shared", rdma_port_number="1", network_interface_name="eth1", network_io_direction="receive"}', values: 0+30x10}
  - {series: 'rdma_global_pause_frames_total{host_name="node1", rdma_device_name="shared", rdma_port_number="1", network_interface_name="eth1", network_io_direction="receive"}', values: 0+60x10}
  - {series: 'rdma_pfc_pause_frames_total{host_name="node1", rdma_device_name="pf", rdma_port_number="1", network_interface_name="eth0", rdma_priority="3", network_io_direction="receive"}', values: 0+60x10}
  # Two counters of one port have no panel of their own.
  - {series: 'rdma_out_of_buffer_total{host_name="node1", rdma_device_name="pf", rdma_port_number="1"}', values: 0+60x10}
  - {series: 'rdma_req_cqe_error_total{host_name="node1", rdma_device_name="pf", rdma_port_number="1"}', values: 0+120x10}
  # The cable of pf. Its second lane receives no light.
  - {series: 'rdma_module_power_watts{host_name="node1", rdma_device_name="pf", rdma_port_number="1", network_interface_name="eth0", rdma_lane="1", network_io_direction="receive"}', values: 0.0001x10}
  - {series: 'rdma_module_power_watts{host_name="node1", rdma_device_name="pf", rdma_port_number="1", network_interface_name="eth0", rdma_lane="2", network_io_direction="receive"}', values: 0x10}
  - {series: 'rdma_module_power_watts{host_name="node1", rdma_device_name="pf", rdma_port_number="1", network_interface_name="eth0", rdma_lane="2", network_io_direction="transmit"}', values: 0.001x10}
  - {series: 'rdma_module_info{host_name="node1", rdma_device_name="pf", rdma_port_number="1", network_interface_name="eth0", rdma_module_serial_number="SN0042"}', values: 1x10}
  - {series: 'rdma_module_temperature_celsius{host_name="node1", rdma_device_name="pf", rdma_port_number="1", network_interface_name="eth0"}', values: 55x10}
  - {series: 'rdma_device_temperature_celsius{host_name="node1", rdma_device_name="pf"}', values: 70x10}
  - {series: 'rdma_port_neighbor_info{host_name="node1", rdma_device_name="pf", rdma_port_number="1", network_interface_name="eth0", rdma_neighbor_name="leaf-07"}', values: 1x10}
  - {series: 'rdma_port_mtu_bytes{host_name="node1", rdma_device_name="pf", rdma_port_number="1", network_interface_name="eth0"}', values: 9000x10}
  - {series: 'rdma_pfc_enabled{host_name="node1", rdma_device_name="pf", rdma_port_number="1", network_interface_name="eth0", rdma_priority="3"}', values: 1x10}

# The sum of each query's result.
sums:
  rdma-cluster/Throughput/A: 8000
  rdma-cluster/Throughput/B: 800
  rdma-cluster/Ports flapping/A: 1
  rdma-cluster/Ports congested/A: 1
  rdma-cluster/Ports down/A: 0
  rdma-cluster/Faults/A: 2
  rdma-cluster/Workloads on unhealthy ports/A: 1
  rdma-cluster/Pause share/A: 0.75
  rdma-node/Faults/A: 1
  rdma-node/Pause share/A: 0.75
  rdma-node/Retransmits/A: 3
  rdma-node/Driver counters/B: 3
  rdma-node/Light received/A: -10
  rdma-node/Light sent/A: 0
  rdma-node/MTU/A: 9000
  rdma-owner/Its own throughput/A: 80
  rdma-owner/Its own throughput/B: 800
  rdma-workload/Faults on its hosts/A: 1
  rdma-workload/Unhealthy ports in use/A: 1
  rdma-workload/Retransmits on its ports/A: 2
