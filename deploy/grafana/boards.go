package main

const (
	workload  = "k8s_namespace_name, rdma_workload_kind, rdma_workload_name"
	user      = ", user_name, user_id"
	condition = ", rdma_port_condition"
	anywhere  = `host_name!=""`
	byPort    = "{{rdma_device_name}}/{{rdma_port_number}}"
	byCounter = byPort + " {{rdma_counter_name}}"
	byPause   = "{{network_interface_name}} {{pause}} {{network_io_direction}}"
	// fault has the columns of a table of faults.
	fault = port + condition + ", rdma_fault_scope, rdma_fault_reason, rdma_fault_detail, rdma_fault_advice, rdma_fault_cable, rdma_fault_workloads"
	// cable has the columns that name one cable of a host. A bond has several on one port.
	cable = "rdma_device_name, rdma_port_number, network_interface_name"
)

var boards = []board{
	{
		uid: "rdma-cluster", title: "RDMA / Cluster", scope: `host_name=~"$hosts"`,
		variables: []variable{{name: "hosts", label: "host_name", from: "rdma_source_up", many: true}},
		rows: []row{
			{"Incidents", []panel{
				list("Incidents", "Within the time range, with the most hosts that each had at once."+needsRules, "incident, cluster, rdma_neighbor_name, rdma_neighbor_chassis_id, k8s_namespace_name, job_name",
					"Hosts", "max_over_time(rdma:incident:hosts[$__range])"),
				graph("Incidents over time", "The hosts of each incident."+needsRules, count,
					query{"{{cluster}} {{incident}} {{rdma_neighbor_name}}{{job_name}} {{rdma_neighbor_chassis_id}}", "rdma:incident:hosts"}),
				suspects("rdma:job_suspect:timestamp_seconds"),
				list("Silent hosts by name", "Hosts that reported within the time range, but not in its last 3 minutes.", "host_name", "",
					reported("$__range")+" unless "+reported("3m")),
				ranking(full, "Links by falls", "Within the time range. `rdmactl cables` leaves out the falls that an incident explains.", port, "Falls", count,
					"round(increase(rdma_port_falls_total{SCOPE}[$__range])) > 0"),
			}},
			faults(
				alarm(quarter, "Silent hosts", "Hosts that reported within the last day, but not in the last 3 minutes.", hostsWithin("1d")+" - ("+hostsWithin("3m")+" or vector(0))"),
			),
			{"Worst ports", []panel{
				graph("Retransmits", "Loss on the way to the peer.", perSecond, query{onPort, worst(sumBy(port, retransmits("SCOPE")))}),
				graph("Errors on the wire", "A bad cable, optic or switch port. EFA has none.", perSecond, query{onPort, worst(maxBy(port, wireErrors("SCOPE")))}),
				graph("Pause share", "RoCE: time that the most paused priority stood still, or the whole link under global pause.", share, query{onPort, worst(maxBy(port, pauseShare("SCOPE")))}),
				graph("Transmit wait", "InfiniBand: ticks in which the port had data but could not send.", perSecond, query{onPort, worst(maxBy(port, rate("rdma_port_xmit_wait_total", "SCOPE")))}),
			}},
			{"Traffic", []panel{
				graph("Throughput", apart, bitsPerSecond, traffic(rate("rdma_port_io_bytes_total", "SCOPE"))...),
				graph("Busiest ports", "The busier direction, against the nominal speed. EFA always claims 100 Gb/s.", share,
					query{onPort, worst(maxBy(port, rate("rdma_port_io_bytes_total", "SCOPE")) + " / " + maxBy(port, "rdma_port_speed_bytes_per_second{SCOPE} > 0"))}),
				list("Firmware", "Physical functions by driver and version.", "rdma_device_driver, rdma_device_board_id, rdma_device_firmware_version",
					"Devices", maxBy(device+", rdma_device_driver, rdma_device_board_id, rdma_device_firmware_version", `rdma_device_info{rdma_device_virtual="false", SCOPE}`)),
				list("Devices that fail to be read", "The collector's log says which read fails.", device, "In 15m", "round(increase(rdma_device_read_errors_total{SCOPE}[15m])) > 0"),
			}},
		},
	},
	{
		uid: "rdma-node", title: "RDMA / Node", scope: `host_name="$host"`,
		variables: []variable{{name: "host", label: "host_name", from: "rdma_source_up"}},
		rows: []row{
			faults(alarm(quarter, "Sources down", "Sources of data that do not work. The collector's log has the remedy.",
				"sum(1 - "+maxBy("rdma_source_name", "rdma_source_up{SCOPE}")+")")),
			{"Errors", []panel{
				graph("Retransmits", "Loss on the way to the peer.", perSecond, query{byPort, retransmits("SCOPE")}),
				graph("Timeouts", "A sender waited in vain for an acknowledgement. Several in a row end its connection.", perSecond,
					query{byPort, rate("rdma_port_timeouts_total", "SCOPE")}),
				graph("Errors on the wire", "A bad cable, optic or switch port. EFA has none.", perSecond, query{byPort + " {{error_type}}", wireErrors("SCOPE")}),
				graph("Drops", "Packets that the port dropped.", perSecond,
					query{byPort + " transmit", rate("rdma_port_xmit_discards_total", "SCOPE")},
					query{"{{network_interface_name}} priority {{rdma_priority}} {{network_io_direction}}", rate("rdma_pfc_discards_total", "SCOPE") + " > 0"}),
				graph("Bits repaired by FEC", "A steady rate is normal; a growing one is a failing cable or optic.", perSecond,
					query{"{{network_interface_name}}", rate("rdma_phy_corrected_bits_total", "SCOPE")}),
				graph("PCIe errors", "The slot, the riser or the card's seating.", perSecond, query{"{{rdma_device_name}} {{error_type}}", rate("rdma_pcie_errors_total", "SCOPE")}),
			}},
			{"Traffic and congestion", []panel{
				graph("Throughput", "One line for each port and direction.", bitsPerSecond,
					query{byPort + " {{network_io_direction}}", "8 * " + rate("rdma_port_io_bytes_total", "SCOPE")}),
				graph("Packets", "One line for each port and direction.", perSecond,
					query{byPort + " {{network_io_direction}}", rate("rdma_port_packets_total", "SCOPE")}),
				graph("Pause share", "PFC and global pause. Received: the switch is congested. Sent: this host cannot keep up.", share, query{byPause, pauseShare("SCOPE")}),
				graph("Pause frames", "Some drivers count the frames, but not the time.", perSecond,
					query{"{{network_interface_name}} priority {{rdma_priority}} {{network_io_direction}}", rate("rdma_pfc_pause_frames_total", "SCOPE")},
					query{"{{network_interface_name}} global {{network_io_direction}}", rate("rdma_global_pause_frames_total", "SCOPE")}),
				graph("Transmit wait", "InfiniBand: ticks in which the port had data but could not send.", perSecond, query{byPort, rate("rdma_port_xmit_wait_total", "SCOPE")}),
				graph("Driver counters", "All other counters, while they move. Failed work requests, lack of buffers and ECN marks are among them.", perSecond,
					query{byCounter, rate("rdma_driver_counter_total", "SCOPE") + " > 0"}, query{byCounter, otherCounters()}),
				sizedList(full, "Workloads", "Who has a device open here, and how many of its verbs objects are listed.", workload+user+", rdma_device_name", "Objects", "rdma_workload_object_count{SCOPE}"),
			}},
			{"Cables", []panel{
				list("Far ends", "The switch port that LLDP last announced on each link."+ifGranted,
					cable+", rdma_neighbor_name, rdma_neighbor_port, rdma_neighbor_chassis_id", "", "rdma_port_neighbor_info{SCOPE}"),
				list("Modules", "The optic or cable in each port."+ifGranted,
					cable+", rdma_module_vendor, rdma_module_part_number, rdma_module_serial_number", "", "rdma_module_info{SCOPE}"),
				graph("Light received", "A lane that sinks below the others has a dirty connector, a bad fibre or a weak optic at the far end. A dark lane has no line."+ifGranted,
					decibelMilliwatts, light("receive")),
				graph("Light sent", "A lane that sinks below the others is a fault of this optic. A dark lane has no line."+ifGranted, decibelMilliwatts, light("transmit")),
				graph("Temperatures", "Of each adapter's chip and each optic, where the driver gives them.", celsius,
					query{"{{rdma_device_name}} chip", "rdma_device_temperature_celsius{SCOPE}"},
					query{byPort + " optic {{network_interface_name}}", "rdma_module_temperature_celsius{SCOPE}"}),
				sizedList(quarter, "MTU", "Of each physical Ethernet port's interface.", cable, "Bytes", maxBy(cable, "rdma_port_mtu_bytes{SCOPE}")),
				sizedList(quarter, "PFC", "One row for each priority that has PFC on.", cable+", rdma_priority", "", "rdma_pfc_enabled{SCOPE}"),
			}},
			{"Inventory", []panel{
				list("Ports", "Look up the peer that an NCCL error names by its LID or GID.",
					"rdma_device_name, rdma_port_number, rdma_port_link_layer, network_interface_name, rdma_port_lid, rdma_port_gid", "", "rdma_port_info{SCOPE}"),
				list("Devices", "Their place in the machine.",
					"rdma_device_name, rdma_device_driver, rdma_device_firmware_version, rdma_device_pci_address, rdma_device_numa_node, rdma_device_nearest_gpu, rdma_device_parent", "", "rdma_device_info{SCOPE}"),
				graph("Link speed", "The nominal speed of the ports that are up.", bitsPerSecond,
					query{byPort, "8 * rdma_port_speed_bytes_per_second{SCOPE} and rdma_port_up{SCOPE} == 1"}),
				graph("PCIe bandwidth", "Speed times lanes, against what adapter and slot allow.", share,
					query{"{{rdma_device_name}}", "rdma_pcie_speed_per_second{SCOPE} * rdma_pcie_lanes{SCOPE} / (rdma_pcie_speed_limit_per_second{SCOPE} * rdma_pcie_lanes_limit{SCOPE})"}),
			}},
		},
	},
	{
		uid: "rdma-workload", title: "RDMA / Pod or job", scope: `k8s_namespace_name=~"$namespace", rdma_workload_name="$workload", rdma_workload_kind!=""`,
		variables: []variable{namespace, {name: "workload", label: "rdma_workload_name", from: `{__name__=~"rdma_port_up|rdma_workload_object_count", k8s_namespace_name=~"$namespace"}`}},
		rows:      workloadRows("host_name", "{{host_name}}", `job_name="$workload"`),
	},
	{
		uid: "rdma-owner", title: "RDMA / Owner", scope: `k8s_namespace_name=~"$namespace", rdma_workload_owner_kind=~"$kind", rdma_workload_owner_name="$owner", rdma_workload_kind!=""`,
		variables: []variable{
			namespace,
			{name: "kind", label: "rdma_workload_owner_kind", from: `{__name__=~"rdma_port_up|rdma_workload_object_count", k8s_namespace_name=~"$namespace"}`, many: true},
			{name: "owner", label: "rdma_workload_owner_name", from: `{__name__=~"rdma_port_up|rdma_workload_object_count", k8s_namespace_name=~"$namespace", rdma_workload_owner_kind=~"$kind"}`},
		},
		rows: workloadRows("host_name, k8s_namespace_name, rdma_workload_name", "{{rdma_workload_name}}", `job_kind=~"$kind", job_name="$owner"`),
	},
	{
		uid: "rdma-nixl", title: "RDMA / NIXL", scope: `host_name=~"$hosts", nixl_agent_name=~"$agents"`,
		variables: []variable{
			{name: "hosts", label: "host_name", from: "nixl_telemetry_overflows_total", many: true},
			{name: "agents", label: "nixl_agent_name", from: `nixl_telemetry_overflows_total{host_name=~"$hosts"}`, many: true},
		},
		rows: []row{
			{whatIsWrong, []panel{
				list("Errors", "Totals since each agent started.", "host_name, k8s_namespace_name, rdma_workload_name, nixl_agent_name, error_type", "Errors", "nixl_errors_total{SCOPE} > 0"),
				graph("Lost telemetry", "While this is above zero, every other panel reads low. Some versions of NIXL do not report dropped events.", perSecond,
					query{"full rings", "sum(" + rate("nixl_telemetry_overflows_total", "SCOPE") + ")"},
					query{"dropped events", "sum(" + rate("nixl_telemetry_dropped_total", "SCOPE") + ")"}),
				graph("Slowest agents", "The 99th percentile of transfer time.", seconds,
					query{"{{host_name}} {{nixl_agent_name}}", worst("histogram_quantile(0.99, " + sumBy("host_name, nixl_agent_name, le", rate("nixl_transfer_duration_seconds_bucket", "SCOPE")) + ")")}),
				list("Faults on these hosts", "Whether or not an agent uses the port.", fault, "",
					inRange("rdma_port_fault{"+anywhere+"}")+" and on (host_name) "+inRange("nixl_telemetry_overflows_total{SCOPE}")),
			}},
			{"Transfers", []panel{
				graph("Throughput", "Transfers that the agents started and completed.", bitsPerSecond, query{"{{nixl_operation}}", "8 * " + sumBy("nixl_operation", rate("nixl_transfer_io_bytes_total", "SCOPE"))}),
				graph("Transfers", "Transfers that the agents started and completed.", perSecond, query{"{{nixl_operation}}", sumBy("nixl_operation", rate("nixl_transfer_requests_total", "SCOPE"))}),
				graph("Transfer time", "From the post until the application saw completion.", seconds, quantiles("nixl_transfer_duration_seconds_bucket")...),
				graph("Post time", "Until the backend accepted the transfer.", seconds, quantiles("nixl_transfer_post_duration_seconds_bucket")...),
				graph("Transfer size", "Small transfers cannot fill a link.", byteSize, quantiles("nixl_transfer_size_bytes_bucket")...),
				graph("Memory registration", "Registration is slow, so it should stop after start-up.", bytesPerSecond,
					query{"registered", "sum(" + rate("nixl_memory_registered_bytes_total", "SCOPE") + ")"},
					query{"deregistered", "sum(" + rate("nixl_memory_deregistered_bytes_total", "SCOPE") + ")"}),
			}},
		},
	},
}

const (
	whatIsWrong = "What is wrong"
	whichPorts  = "A workload is on the ports that it owns or has queue pairs on. If it has a device open and none are listed, it is on all of that device's ports."
	ifListed    = " This is empty unless the receiver lists verbs objects: see workloads.list_objects."
	ifGranted   = " This needs Ethernet, and a privilege that the collector lacks by default: see docs/cables.md."
	needsRules  = " This is empty unless Prometheus runs the shipped rules."
	apart       = "Virtual functions are drawn apart from physical ones, which may count the same bytes."
)

var namespace = variable{name: "namespace", label: "k8s_namespace_name", from: `{__name__=~"rdma_port_up|rdma_workload_object_count"}`, many: true}

func suspects(selector string) panel {
	return list("Suspects", "Hosts that may have stalled a job within the time range."+needsRules, "cluster, k8s_namespace_name, job_name, host_name, evidence", "", inRange(selector))
}

// faults is the main row of the dashboards about hosts.
func faults(last panel) row {
	const once = "A fault counts once, however many ports share its link. "
	return row{whatIsWrong, []panel{
		alarm(sixth, "Ports down", once+"These should be active, and are not.", faultCount("down")),
		alarm(sixth, "Ports flapping", once+"These keep going down and coming back.", faultCount("flapping")),
		alarm(sixth, "Ports unresponsive", once+"Their adapters do not answer.", faultCount("unresponsive")),
		alarm(sixth, "Ports degraded", once+"These are slower than they should be.", faultCount("degraded")),
		alarm(sixth, "Ports stalled", "These are active, but their sends do not get through.", faultCount("stalled")),
		alarm(sixth, "Ports failing", once+"These work, but are going bad.", faultCount("failing")),
		alarm(sixth, "Ports congested", once+"These are held up by pause frames.", faultCount("congested")),
		alarm(sixth, "Ports mismatched", once+"Each differs from all other ports of its kind on its host.", faultCount("mismatched")),
		alarm(sixth, "Devices missing", "Those that health.expect asks for, and adapters that the receiver remembers.", "sum("+maxBy("host_name", "rdma_device_missing{SCOPE}")+")"),
		alarm(quarter, "Counters stuck", "Counters at their maximum, whose rate reads as zero. port_xmit_wait is left out, as it fills on any busy fabric.",
			`count(rdma_counter_saturated{rdma_counter_name!="port_xmit_wait", SCOPE}) or 0 * count(rdma_port_up{SCOPE})`),
		last,
		sizedList(full, "Faults", "The faults within the time range, with the workloads that were on the link when each began.", fault, "", inRange("rdma_port_fault{SCOPE}")),
		list("Vanished adapters", "Adapters that the receiver remembers, and that were gone within the time range.", device+", rdma_device_pci_address, rdma_fault_scope, rdma_fault_workloads", "", inRange("rdma_device_vanished{SCOPE}")),
		list("Workloads on unhealthy ports", "At the end of the time range. "+whichPorts, workload+user+", rdma_workload_owner_name, "+port, "",
			workloadPorts()+" and on ("+port+") "+portStatus("SCOPE")+" == 1"),
		ranking(full, "Workloads longest on bad links", "Added up over each workload's hosts, within the time range. Workloads that have ended count too.",
			workload+user+", slurm_job_account, rdma_workload_owner_name", "Node time", seconds, timeLost("SCOPE")+" > 0"),
	}}
}

// workloadRows are the rows about one workload or one owner. That can be on hundreds of hosts, so no
// panel has a line for each. The labels in part tell its parts apart, and legend names a part.
// job has the matchers by which the rules know it.
func workloadRows(part, legend, job string) []row {
	const (
		shared   = "On a shared device this counts all of its users."
		bounded  = " At most 20 are listed for each condition."
		idle     = "rdma_workload_idle_time_seconds{SCOPE}"
		idleHelp = "Time since it last moved data. Idleness alone is no fault. A host is left out where the receiver cannot tell whose the traffic is."
		present  = `{__name__=~"rdma_port_up|rdma_workload_object_count", SCOPE}`
		whose    = "k8s_namespace_name, rdma_workload_kind, rdma_workload_owner_name" + user + ", slurm_job_account, slurm_job_partition, slurm_job_array_id"
	)
	own := "(" + rate("rdma_port_io_bytes_total", "SCOPE") + " or " + rate("rdma_workload_io_bytes_total", "SCOPE") + ")"
	packets := used(maxBy(port+", network_io_direction", rate("rdma_port_packets_total", anywhere)))
	job = `{k8s_namespace_name=~"$namespace", ` + job + "}"
	return []row{
		{"Incidents", []panel{
			list("Incidents", "Those that hit it within the time range."+needsRules, "incident, cluster, rdma_neighbor_name, rdma_neighbor_chassis_id", "",
				inRange("rdma:incident_job:info"+job)+" or "+inRange("rdma:incident:hosts"+job)),
			suspects("rdma:job_suspect:timestamp_seconds" + job),
		}},
		{"Which hosts hold it up", []panel{
			alarm(quarter, "Hosts stalled", "Hosts on which its sends do not get through just now.", stalledHosts()),
			figure(quarter, "Hosts idle", "Hosts on which it has moved no data for a minute. Idleness alone is no fault.", count,
				"sum("+maxBy("host_name", idle)+" >= bool 60)"),
			figure(quarter, "Hosts", "Hosts on which it has a device just now.", count, "count(group by (host_name) ("+present+"))"),
			figure(quarter, "Node time on bad links", "What bad links have cost it within the time range, added up over its hosts.", seconds, "sum("+timeLost("SCOPE")+")"),
			ranking(third, "Stalled longest", "Its total time in a stall on each host, within the time range. These hosts are usually victims.",
				part, "Stalled", seconds, timeLost(`rdma_port_condition="stalled", SCOPE`)+" > 0"),
			ranking(third, "Idle longest", idleHelp, part, "Idle", seconds, maxBy(part, idle)),
			sizedList(third, "Silent hosts by name", "Its hosts that have not reported in the last 3 minutes of the time range.", "host_name", "",
				"group by (host_name) ("+inRange(present)+`) unless on (host_name) present_over_time(rdma_source_up{rdma_source_name="sysfs"}[3m])`),
			list("Whose it is", "Slurm's account, partition and array task need the shipped prolog, which leaves them out if Slurm hides them.", whose, "Hosts", "group by (host_name, "+whose+") ("+inRange(present)+")"),
			graph("Hosts on bad links", "A host counts once, for its gravest condition.", count,
				query{"{{rdma_port_condition}}", sumBy("rdma_port_condition", rate(impairedTime, "SCOPE")) + " > 0"}),
			graph("Idle time", "The ten longest. "+idleHelp, seconds, query{legend, pick("max_over_time", maxBy(part, idle))}),
		}},
		{whatIsWrong, []panel{
			sizedList(full, "Faults on its hosts", "Within the time range. A port that it uses may share the link of another port, which then has the fault."+bounded, fault, "",
				someOfEach(inRange("rdma_port_fault{"+anywhere+"}")+" and on (host_name) "+inRange(present))),
			list("Unhealthy ports in use", "At the end of the time range. "+whichPorts+bounded, port+condition, "", someOfEach(used(portStatus(anywhere)+" == 1"))),
			graph("Queue pairs by state", "Those in ERR have lost their connection, but those of a job that hangs often stay in RTS."+ifListed, count,
				query{"{{rdma_queue_pair_state}}", sumBy("rdma_queue_pair_state", "rdma_workload_queue_pair_count{SCOPE}")}),
			graph("Retransmits on its ports", shared, perSecond, query{onPort, worst(used(sumBy(port, retransmits(anywhere))))}),
			graph("Pause share on its hosts", "Pauses hold up every user of a physical port.", share, query{onPort, worst(onItsHosts(maxBy(port, pauseShare(anywhere))))}),
		}},
		{"Traffic", []panel{
			graph("Its own throughput", "Added up over its hosts. Needs a device of its own, or per-process counter sets. "+apart, bitsPerSecond, traffic(own)...),
			graph("Packets on its ports", "The ten busiest. "+shared, perSecond, query{onPort + " {{network_io_direction}}", pick("avg_over_time", packets)}),
		}},
		{"Resources", []panel{
			graph("Registered memory", "The ten largest. Memory that is registered with two devices counts twice."+ifListed, byteSize,
				query{legend, worst(sumBy(part, "rdma_workload_memory_usage_bytes{SCOPE}"))}),
			graph("Verbs objects", "Steady growth is a leak. Only contexts are shown unless the receiver lists verbs objects.", count, query{"{{rdma_object_type}}", sumBy("rdma_object_type", "rdma_workload_object_count{SCOPE}")}),
			list("Where it runs", "At the end of the time range. "+whichPorts, workload+", rdma_workload_owner_name, host_name", "Ports", "group by ("+workload+", rdma_workload_owner_name, "+port+") ("+workloadPorts()+")"),
		}},
	}
}
