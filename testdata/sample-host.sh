#!/bin/sh
# Writes the sysfs tree of a SAMPLE host into a directory. Every value is made up.
#
# It is a GPU node with eight 400 Gb/s InfiniBand adapters, each beside its GPU
# on a PCIe switch. The link of mlx5_5 is unhealthy: it has lost two of its four
# lanes, and counts symbol errors, link drops and retransmissions.
set -eu
root=${1:?usage: sample-host.sh DIRECTORY}

put() { # DIRECTORY NAME=VALUE...
  dir=$1
  shift
  mkdir -p "$dir"
  for pair; do printf '%b\n' "${pair#*=}" >"$dir/${pair%%=*}"; done
}

zero='VL15_dropped excessive_buffer_overrun_errors link_downed link_error_recovery local_link_integrity_errors
  multicast_rcv_packets multicast_xmit_packets port_rcv_constraint_errors port_rcv_errors
  port_rcv_remote_physical_errors port_rcv_switch_relay_errors port_xmit_constraint_errors port_xmit_discards
  symbol_error'
hardware='duplicate_request implied_nak_seq_err local_ack_timeout_err np_cnp_sent np_ecn_marked_roce_packets
  out_of_buffer out_of_sequence packet_seq_err req_cqe_error req_cqe_flush_error req_remote_access_errors
  req_remote_invalid_request req_rnr_retries_exceeded req_transport_retries_exceeded resp_cqe_error
  resp_cqe_flush_error resp_local_length_error resp_remote_access_errors rnr_nak_retry_err roce_adp_retrans
  roce_adp_retrans_to roce_slow_restart roce_slow_restart_cnps roce_slow_restart_trans rp_cnp_handled
  rp_cnp_ignored rx_atomic_requests rx_dct_connect rx_icrc_encapsulated rx_read_requests'

put "$root/proc/sys/kernel" hostname=sample-host
mkdir -p "$root/sys/class/infiniband" "$root/sys/bus/pci/drivers/mlx5_core" "$root/sys/bus/pci/devices" "$root/sys/module/nvidia_peermem"
for n in 0 1 2 3 4 5 6 7; do
  bus=0000:$((n + 1))
  switch=devices/pci${bus}0/${bus}0:01.0/${bus}1:00.0
  slot=$switch/${bus}2:00.0
  adapter=$slot/${bus}3:00.0
  gpu=$switch/${bus}2:01.0/${bus}4:00.0
  device=$root/sys/$adapter/infiniband/mlx5_$n
  port=$device/ports/1
  guid=0200:0000:0000:000$((n + 1))
  packets=$((52000000000 + n * 7000000))

  put "$root/sys/$gpu" class=0x030200 vendor=0x10de
  put "$root/sys/$slot" 'max_link_speed=32.0 GT/s PCIe' max_link_width=16
  put "$root/sys/$adapter" class=0x020700 vendor=0x15b3 numa_node=$((n / 4)) \
    'max_link_speed=32.0 GT/s PCIe' max_link_width=16 'current_link_speed=32.0 GT/s PCIe' current_link_width=16 \
    'aer_dev_correctable=TOTAL_ERR_COR 0' 'aer_dev_nonfatal=TOTAL_ERR_NONFATAL 0' 'aer_dev_fatal=TOTAL_ERR_FATAL 0'
  put "$root/sys/$adapter/infiniband_verbs/uverbs$n" ibdev=mlx5_$n
  put "$root/sys/$adapter/net/ib$n" dev_port=0
  put "$device" fw_ver=28.39.1002 board_id=SAMPLE hca_type=MT4129 node_guid=$guid sys_image_guid=$guid
  put "$port" 'state=4: ACTIVE' 'phys_state=5: LinkUp' 'rate=400 Gb/sec (4X NDR)' link_layer=InfiniBand lid=0x1$n
  put "$port/gids" 0=fe80:0000:0000:0000:$guid
  put "$port/counters" port_xmit_wait=$((1200 + n)) \
    port_xmit_packets=$packets unicast_xmit_packets=$packets port_xmit_data=$((packets * 1010)) \
    port_rcv_packets=$packets unicast_rcv_packets=$packets port_rcv_data=$((packets * 1008))
  put "$port/hw_counters" lifespan=12 rx_write_requests=$((90000000 + n))
  for name in $zero; do echo 0 >"$port/counters/$name"; done
  for name in $hardware; do echo 0 >"$port/hw_counters/$name"; done

  ln -sf "../../../$adapter" "../../../$gpu" "$root/sys/bus/pci/devices/"
  ln -sfn ../.. "$device/device"
  ln -sfn ../../../../../../bus/pci/drivers/mlx5_core "$root/sys/$adapter/driver"
  ln -sfn "../../$adapter/infiniband/mlx5_$n" "$root/sys/class/infiniband/mlx5_$n"
done

port=$root/sys/class/infiniband/mlx5_5/ports/1
put "$port" 'rate=200 Gb/sec (2X NDR)'
put "$port/counters" symbol_error=48213 link_error_recovery=31 link_downed=4 port_rcv_errors=977 port_xmit_wait=88214055
put "$port/hw_counters" packet_seq_err=1840 local_ack_timeout_err=212 out_of_sequence=1766
