# Series that only an adapter gives, one sample a minute, and what some panels must make of them.
# The pod train-0 owns a virtual function of pf, and has counter sets on the shared device.

series:
  - {series: 'rdma_device_info{host_name="node1", rdma_device_name="pf", rdma_device_virtual="false"}', values: 1x10}
  - {series: 'rdma_port_status{host_name="node1", rdma_device_name="pf", rdma_port_number="1", rdma_port_condition="flapping"}', values: 1x10}
  - {series: 'rdma_port_io_bytes_total{host_name="node1", rdma_device_name="pf", rdma_port_number="1", network_io_direction="receive"}', values: 0+60000x10}
  - {series: 'rdma_pfc_pause_time_seconds_total{host_name="node1", rdma_device_name="pf", rdma_port_number="1", network_interface_name="eth0", rdma_priority="3", network_io_direction="receive"}', values: 0+15x10}
  - {series: 'rdma_pfc_discards_total{host_name="node1", rdma_device_name="pf", rdma_port_number="1", network_interface_name="eth0", rdma_priority="3", network_io_direction="receive"}', values: 0+60x10}
  - {series: 'rdma_phy_errors_total{host_name="node1", rdma_device_name="pf", rdma_port_number="1", network_interface_name="eth0", error_type="crc"}', values: 0+60x10}
  - {series: 'rdma_phy_corrected_bits_total{host_name="node1", rdma_device_name="pf", rdma_port_number="1", network_interface_name="eth0"}', values: 0+60x10}
  - {series: 'rdma_device_info{POD, rdma_device_name="vf", rdma_device_virtual="true", rdma_device_parent="pf"}', values: 1x10}
  - {series: 'rdma_port_up{POD, rdma_device_name="vf", rdma_port_number="1"}', values: 1x10}
  - {series: 'rdma_port_status{POD, rdma_device_name="vf", rdma_port_number="1", rdma_port_condition="flapping"}', values: 1x10}
  - {series: 'rdma_port_io_bytes_total{POD, rdma_device_name="vf", rdma_port_number="1", network_io_direction="receive"}', values: 0+6000x10}
  - {series: 'rdma_workload_io_bytes_total{POD, rdma_device_name="shared", rdma_port_number="1", network_io_direction="receive"}', values: 0+600x10}
  # The device's last owner, whose series the receiver has ended.
  - {series: 'rdma_port_status{host_name="node1", instance="ended", rdma_device_name="vf", rdma_port_number="1", rdma_port_condition="down"}', values: _x8 1 stale}
  - {series: 'rdma_port_status{POD, rdma_device_name="vf", rdma_port_number="1", rdma_port_condition="down"}', values: _x9 0 0}
  # In switchdev mode, counters are the device's. The pod uses only the first of these two.
  - {series: 'rdma_workload_queue_pair_count{POD, rdma_device_name="switch", rdma_port_number="9"}', values: 1x10}
  - {series: 'rdma_packet_seq_err_total{host_name="node1", rdma_device_name="switch", rdma_port_number="0"}', values: 0+120x10}
  - {series: 'rdma_packet_seq_err_total{host_name="node1", rdma_device_name="unused", rdma_port_number="0"}', values: 0+60x10}
  # A virtual function mirrors an uplink of another number. One with two ports mirrors only the port of the same number.
  - {series: 'rdma_device_info{host_name="switchdev", rdma_device_name="vf", rdma_device_parent="pf"}', values: 1x10}
  - {series: 'rdma_port_status{host_name="switchdev", rdma_device_name="pf", rdma_port_number="9", rdma_port_condition="degraded"}', values: 1x10}
  - {series: 'rdma_port_status{host_name="switchdev", rdma_device_name="vf", rdma_port_number="1", rdma_port_condition="degraded"}', values: 1x10}
  - {series: 'rdma_device_info{host_name="dual", rdma_device_name="vf", rdma_device_parent="pf"}', values: 1x10}
  - {series: 'rdma_port_status{host_name="dual", rdma_device_name="pf", rdma_port_number="2", rdma_port_condition="degraded"}', values: 1x10}
  - {series: 'rdma_port_status{host_name="dual", rdma_device_name="vf", rdma_port_number="1", rdma_port_condition="degraded"}', values: 1x10}
  - {series: 'rdma_port_status{host_name="dual", rdma_device_name="vf", rdma_port_number="2", rdma_port_condition="degraded"}', values: 1x10}
  # mlx4 counts on both port and device, and cxgb4 on the device alone.
  - {series: 'rdma_driver_counter_total{host_name="node1", rdma_device_name="mlx4", rdma_port_number="0", rdma_counter_name="sq_num_oos"}', values: 0+240x10}
  - {series: 'rdma_driver_counter_total{host_name="node1", rdma_device_name="mlx4", rdma_port_number="1", rdma_counter_name="sq_num_oos"}', values: 0+240x10}
  - {series: 'rdma_driver_counter_total{host_name="node1", rdma_device_name="cxgb4", rdma_port_number="0", rdma_counter_name="ip4RetransSegs"}', values: 0+480x10}
  # EFA's and bnxt_re's own names.
  - {series: 'rdma_driver_counter_total{host_name="node1", rdma_device_name="other", rdma_port_number="1", rdma_counter_name="rdma_read_wr_err"}', values: 0+60x10}
  - {series: 'rdma_driver_counter_total{host_name="node1", rdma_device_name="other", rdma_port_number="1", rdma_counter_name="rdma_write_wr_err"}', values: 0+60x10}
  - {series: 'rdma_driver_counter_total{host_name="node1", rdma_device_name="other", rdma_port_number="1", rdma_counter_name="max_retry_exceeded"}', values: 0+60x10}
  - {series: 'rdma_driver_counter_total{host_name="node1", rdma_device_name="other", rdma_port_number="1", rdma_counter_name="rx_ecn_marked_pkts"}', values: 0+60x10}
  - {series: 'rdma_driver_counter_total{host_name="node1", rdma_device_name="other", rdma_port_number="1", rdma_counter_name="rx_cnp_pkts"}', values: 0+60x10}
  - {series: 'rdma_driver_counter_total{host_name="node1", rdma_device_name="other", rdma_port_number="1", rdma_counter_name="rx_out_of_buffer"}', values: 0+60x10}

# The sum of each query's result.
sums:
  rdma-cluster/Throughput/A: 8000
  rdma-cluster/Throughput/B: 800
  rdma-cluster/Ports flapping/A: 1
  rdma-cluster/Ports degraded/A: 3
  rdma-cluster/Unhealthy ports/A: 4
  rdma-cluster/Workloads on them/A: 1
  rdma-cluster/PFC pause share/A: 0.25
  rdma-cluster/Ports down/A: 0
  rdma-node/Failed work requests/A: 3
  rdma-node/Congestion signals/A: 2
  rdma-node/Drops/A: 1
  rdma-node/Retransmits/A: 15
  rdma-owner/Its own throughput/A: 80
  rdma-owner/Its own throughput/B: 800
  rdma-workload/Unhealthy ports in use/A: 1
  rdma-workload/Retransmits on its ports/A: 2
