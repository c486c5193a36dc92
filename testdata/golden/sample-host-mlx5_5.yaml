resourceMetrics:
  - resource:
      attributes:
        - key: host.name
          value:
            stringValue: sample-host
        - key: service.instance.id
          value:
            stringValue: sample-host
        - key: service.name
          value:
            stringValue: rdma
    scopeMetrics:
      - metrics:
          - description: Always 1. The attributes describe the device and its place in the machine.
            gauge:
              dataPoints:
                - asInt: "1"
                  attributes:
                    - key: rdma.device.board_id
                      value:
                        stringValue: SAMPLE
                    - key: rdma.device.driver
                      value:
                        stringValue: mlx5_core
                    - key: rdma.device.firmware_version
                      value:
                        stringValue: 28.39.1002
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.device.nearest_gpu
                      value:
                        stringValue: 0000:64:00.0
                    - key: rdma.device.node_guid
                      value:
                        stringValue: 0200:0000:0000:0006
                    - key: rdma.device.numa_node
                      value:
                        intValue: "1"
                    - key: rdma.device.parent_interface
                      value:
                        stringValue: ib5
                    - key: rdma.device.pci_address
                      value:
                        stringValue: 0000:63:00.0
                    - key: rdma.device.sys_image_guid
                      value:
                        stringValue: 0200:0000:0000:0006
                    - key: rdma.device.uverbs
                      value:
                        stringValue: uverbs5
                    - key: rdma.device.virtual
                      value:
                        boolValue: false
                  timeUnixNano: "1000000"
            name: rdma.device.info
            unit: '{info}'
          - description: Devices that are absent although the receiver remembers them, `health.expect` asks for them, or their like have an RDMA device.
            gauge:
              dataPoints:
                - asInt: "0"
                  timeUnixNano: "1000000"
            name: rdma.device.missing
            unit: '{device}'
          - description: Reads of the device that failed or timed out. While it rises, some of the device's values are missing; the log says which.
            name: rdma.device.read_errors
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{error}'
          - description: Requests that arrived again after they were carried out. The peer is retransmitting, often because acknowledgements are lost.
            name: rdma.duplicate_request
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{packet}'
          - description: Times that the receive buffer overran in several flow-control periods in a row. A rise points to mismatched link settings.
            name: rdma.excessive_buffer_overrun_errors
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{event}'
          - description: Times that a later acknowledgement showed that a read or atomic response was lost.
            name: rdma.implied_nak_seq_err
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{error}'
          - description: Times that the link went down.
            name: rdma.link_downed
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "4"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{event}'
          - description: Times that the link retrained and stayed up. A rise is an early sign of a bad cable.
            name: rdma.link_error_recovery
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "31"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{event}'
          - description: Times that this sender gave up waiting for an acknowledgement and retried. A rise means loss or an unreachable peer.
            name: rdma.local_ack_timeout_err
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "212"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{error}'
          - description: Times that physical errors came faster than the port's threshold allows. A rise points to the cable.
            name: rdma.local_link_integrity_errors
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{event}'
          - description: Multicast packets received.
            name: rdma.multicast_rcv_packets
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{packet}'
          - description: Multicast packets sent.
            name: rdma.multicast_xmit_packets
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{packet}'
          - description: Congestion notifications sent to peers, asking them to slow down.
            name: rdma.np_cnp_sent
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{packet}'
          - description: RoCE packets that arrived with a switch's congestion mark.
            name: rdma.np_ecn_marked_roce_packets
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{packet}'
          - description: Packets dropped because the application had posted no receive buffer.
            name: rdma.out_of_buffer
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{packet}'
          - description: Packets that arrived out of order. A rise means loss or reordering on the way here.
            name: rdma.out_of_sequence
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "1766"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{packet}'
          - description: Times that a peer reported a gap in what this port sent. A rise means loss on the way out.
            name: rdma.packet_seq_err
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "1840"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{error}'
          - description: 'PCIe errors that the adapter reported: `correctable`, `nonfatal` or `fatal`. A rise points to the slot, the riser or the card''s seating.'
            name: rdma.pcie.errors
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: error.type
                      value:
                        stringValue: correctable
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
                - asInt: "0"
                  attributes:
                    - key: error.type
                      value:
                        stringValue: fatal
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
                - asInt: "0"
                  attributes:
                    - key: error.type
                      value:
                        stringValue: nonfatal
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{error}'
          - description: PCIe lanes in use.
            gauge:
              dataPoints:
                - asInt: "16"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                  timeUnixNano: "1000000"
            name: rdma.pcie.lanes
            unit: '{lane}'
          - description: The most PCIe lanes that both adapter and slot allow.
            gauge:
              dataPoints:
                - asInt: "16"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                  timeUnixNano: "1000000"
            name: rdma.pcie.lanes.limit
            unit: '{lane}'
          - description: The PCIe link's speed on each lane.
            gauge:
              dataPoints:
                - asInt: "32000000000"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                  timeUnixNano: "1000000"
            name: rdma.pcie.speed
            unit: '{transfer}/s'
          - description: The highest PCIe speed that both adapter and slot allow.
            gauge:
              dataPoints:
                - asInt: "32000000000"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                  timeUnixNano: "1000000"
            name: rdma.pcie.speed.limit
            unit: '{transfer}/s'
          - description: Errors on the wire since the receiver began to watch the port, by type. One damaged frame can count under several types.
            name: rdma.port.errors
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: error.type
                      value:
                        stringValue: link_integrity
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "0"
                  attributes:
                    - key: error.type
                      value:
                        stringValue: link_recovery
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "0"
                  attributes:
                    - key: error.type
                      value:
                        stringValue: receive
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
                - asInt: "0"
                  attributes:
                    - key: error.type
                      value:
                        stringValue: symbol
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: '{error}'
          - description: Times that the port's link has fallen since the receiver began to watch it, as the condition `flapping` counts them.
            name: rdma.port.falls
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: '{fall}'
          - description: 1 while a condition holds, with its reason, advice and victims. One fault has one point, on the port that raised its event.
            gauge:
              dataPoints:
                - asInt: "1"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.fault.advice
                      value:
                        stringValue: check the cable and the switch port's settings
                    - key: rdma.fault.detail
                      value:
                        stringValue: it runs at 200 Gb/s, not the 400 Gb/s expected
                    - key: rdma.fault.reason
                      value:
                        stringValue: speed
                    - key: rdma.fault.scope
                      value:
                        stringValue: node
                    - key: rdma.fault.workloads
                      value:
                        stringValue: ""
                    - key: rdma.port.condition
                      value:
                        stringValue: degraded
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  timeUnixNano: "1000000"
            name: rdma.port.fault
            unit: '{fault}'
          - description: Always 1, once for each distinct GID of the port. Use it to find the peer that an NCCL error names.
            gauge:
              dataPoints:
                - asInt: "1"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.gid
                      value:
                        stringValue: fe80::200:0:0:6
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  timeUnixNano: "1000000"
            name: rdma.port.gid.info
            unit: '{info}'
          - description: Always 1. The attributes describe the port, with the GID that peers are most likely to use.
            gauge:
              dataPoints:
                - asInt: "1"
                  attributes:
                    - key: network.interface.name
                      value:
                        stringValue: ib5
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.gid
                      value:
                        stringValue: fe80::200:0:0:6
                    - key: rdma.port.lanes
                      value:
                        intValue: "2"
                    - key: rdma.port.lid
                      value:
                        intValue: "21"
                    - key: rdma.port.link_layer
                      value:
                        stringValue: InfiniBand
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  timeUnixNano: "1000000"
            name: rdma.port.info
            unit: '{info}'
          - description: Bytes of RDMA traffic through the port. Vendors differ on whether headers count.
            name: rdma.port.io
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "209805120000000"
                  attributes:
                    - key: network.io.direction
                      value:
                        stringValue: receive
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
                - asInt: "210221400000000"
                  attributes:
                    - key: network.io.direction
                      value:
                        stringValue: transmit
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: By
          - description: RDMA packets through the port.
            name: rdma.port.packets
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "52035000000"
                  attributes:
                    - key: network.io.direction
                      value:
                        stringValue: receive
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
                - asInt: "52035000000"
                  attributes:
                    - key: network.io.direction
                      value:
                        stringValue: transmit
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{packet}'
          - description: 'The link''s physical state: 1 Sleep, 2 Polling, 3 Disabled, 4 Training, 5 LinkUp, 6 ErrorRecovery, 7 PhyTest.'
            gauge:
              dataPoints:
                - asInt: "5"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  timeUnixNano: "1000000"
            name: rdma.port.physical_state
            unit: '{state}'
          - description: Times that a sender had to send again since the receiver began to watch the port, after a timeout, a lost packet or a lost READ response.
            name: rdma.port.retransmits
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: '{retransmit}'
          - description: The link's nominal speed. A port that is down may still show one.
            gauge:
              dataPoints:
                - asInt: "25000000000"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  timeUnixNano: "1000000"
            name: rdma.port.speed
            unit: By/s
          - description: 'The port''s logical state: 1 DOWN, 2 INIT, 3 ARMED, 4 ACTIVE, 5 ACTIVE_DEFER.'
            gauge:
              dataPoints:
                - asInt: "4"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  timeUnixNano: "1000000"
            name: rdma.port.state
            unit: '{state}'
          - description: 1 while the port is in the condition, and 0 while it is not. There is no point while the condition cannot be judged.
            gauge:
              dataPoints:
                - asInt: "1"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.condition
                      value:
                        stringValue: degraded
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  timeUnixNano: "1000000"
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.condition
                      value:
                        stringValue: down
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  timeUnixNano: "1000000"
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.condition
                      value:
                        stringValue: failing
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  timeUnixNano: "1000000"
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.condition
                      value:
                        stringValue: flapping
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  timeUnixNano: "1000000"
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.condition
                      value:
                        stringValue: mismatched
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  timeUnixNano: "1000000"
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.condition
                      value:
                        stringValue: stalled
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  timeUnixNano: "1000000"
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.condition
                      value:
                        stringValue: unresponsive
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  timeUnixNano: "1000000"
            name: rdma.port.status
            unit: '{state}'
          - description: Times that a sender waited in vain for an acknowledgement, since the receiver began to watch the port.
            name: rdma.port.timeouts
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "1000000"
              isMonotonic: true
            unit: '{timeout}'
          - description: 1 if the port is ACTIVE, else 0.
            gauge:
              dataPoints:
                - asInt: "1"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  timeUnixNano: "1000000"
            name: rdma.port.up
            unit: '{state}'
          - description: Received packets dropped because of a partition or raw-packet rule.
            name: rdma.port_rcv_constraint_errors
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{packet}'
          - description: Data received, in words of 4 bytes (8 on hfi1). `rdma.port.io` has the same in bytes.
            name: rdma.port_rcv_data
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "52451280000000"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{word}'
          - description: Packets that arrived damaged or malformed. A rise points to this link.
            name: rdma.port_rcv_errors
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "977"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{packet}'
          - description: Packets received, damaged ones included.
            name: rdma.port_rcv_packets
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "52035000000"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{packet}'
          - description: Packets that an earlier hop had marked as bad. The fault lies elsewhere in the fabric.
            name: rdma.port_rcv_remote_physical_errors
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{packet}'
          - description: Received packets that could not be forwarded. A rise points to routing.
            name: rdma.port_rcv_switch_relay_errors
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{packet}'
          - description: Packets not sent because of a partition or raw-packet rule.
            name: rdma.port_xmit_constraint_errors
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{packet}'
          - description: Data sent, in words of 4 bytes (8 on hfi1). `rdma.port.io` has the same in bytes.
            name: rdma.port_xmit_data
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "52555350000000"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{word}'
          - description: Outgoing packets dropped because the port was down or congested for too long.
            name: rdma.port_xmit_discards
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{packet}'
          - description: Packets sent.
            name: rdma.port_xmit_packets
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "52035000000"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{packet}'
          - description: Ticks in which the port had data but could not send. A rise means congestion further along the path.
            name: rdma.port_xmit_wait
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "88214055"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{tick}'
          - description: Work requests of this sender that completed with an error.
            name: rdma.req_cqe_error
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{error}'
          - description: Work requests of this sender that were flushed after their queue pair failed or closed.
            name: rdma.req_cqe_flush_error
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{error}'
          - description: Requests that the peer refused for a wrong key, range or permission.
            name: rdma.req_remote_access_errors
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{error}'
          - description: Requests that the peer rejected as invalid.
            name: rdma.req_remote_invalid_request
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{error}'
          - description: Times that a queue pair failed because the peer stayed without a receive buffer through all retries.
            name: rdma.req_rnr_retries_exceeded
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{error}'
          - description: Times that a queue pair failed after using all its retries. Applications see this as completion status 12.
            name: rdma.req_transport_retries_exceeded
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{error}'
          - description: Receives that completed with an error.
            name: rdma.resp_cqe_error
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{error}'
          - description: Receives that were flushed after their queue pair failed or closed.
            name: rdma.resp_cqe_flush_error
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{error}'
          - description: Incoming messages that did not fit the posted receive buffer.
            name: rdma.resp_local_length_error
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{error}'
          - description: Requests from peers that were refused here for a wrong key, range or permission.
            name: rdma.resp_remote_access_errors
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{error}'
          - description: Times that a peer answered that it had no receive buffer. A rise means a slow receiver.
            name: rdma.rnr_nak_retry_err
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{error}'
          - description: Adaptive retransmissions. A rise means that RoCE packets are being lost.
            name: rdma.roce_adp_retrans
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{event}'
          - description: Times that adaptive retransmission ran into its timeout.
            name: rdma.roce_adp_retrans_to
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{event}'
          - description: Times that a flow resumed at a low rate after loss or idleness.
            name: rdma.roce_slow_restart
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{event}'
          - description: Congestion notifications that slow restart generated.
            name: rdma.roce_slow_restart_cnps
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{packet}'
          - description: Times that a flow entered slow restart.
            name: rdma.roce_slow_restart_trans
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{event}'
          - description: Congestion notifications that made this sender slow down.
            name: rdma.rp_cnp_handled
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{packet}'
          - description: Congestion notifications that this sender ignored. A rise suggests that congestion control is off.
            name: rdma.rp_cnp_ignored
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{packet}'
          - description: Atomic requests received.
            name: rdma.rx_atomic_requests
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{request}'
          - description: Connection requests received for dynamically connected targets.
            name: rdma.rx_dct_connect
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{request}'
          - description: RoCE packets whose end-to-end checksum was wrong. Something on the path corrupts data.
            name: rdma.rx_icrc_encapsulated
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{packet}'
          - description: RDMA read requests received.
            name: rdma.rx_read_requests
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{request}'
          - description: RDMA write requests received.
            name: rdma.rx_write_requests
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "90000005"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{request}'
          - description: 1 if the source of data worked in this scrape, else 0.
            gauge:
              dataPoints:
                - asInt: "1"
                  attributes:
                    - key: rdma.source.name
                      value:
                        stringValue: sysfs
                  timeUnixNano: "1000000"
            name: rdma.source.up
            unit: '{state}'
          - description: Minor errors on a physical lane. A rise points to the cable or the connector.
            name: rdma.symbol_error
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "48213"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{error}'
          - description: Unicast packets received.
            name: rdma.unicast_rcv_packets
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "52035000000"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{packet}'
          - description: Unicast packets sent.
            name: rdma.unicast_xmit_packets
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "52035000000"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{packet}'
          - description: Subnet management packets dropped for lack of buffers.
            name: rdma.vl15_dropped
            sum:
              aggregationTemporality: 2
              dataPoints:
                - asInt: "0"
                  attributes:
                    - key: rdma.device.name
                      value:
                        stringValue: mlx5_5
                    - key: rdma.port.number
                      value:
                        intValue: "1"
                  startTimeUnixNano: "1000000"
                  timeUnixNano: "2000000"
              isMonotonic: true
            unit: '{packet}'
        scope:
          name: github.com/otel-rdma/rdmareceiver
          version: latest
