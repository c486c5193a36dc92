package main

import (
	"fmt"
	"strings"
)

// In a query, SCOPE stands for the label matchers of its dashboard. Queries use
// no recording rule: without the rules, an empty list of faults would look healthy.

// A workload has an instance label of its own, so joins use these.
const (
	device = "host_name, rdma_device_name"
	port   = device + ", rdma_port_number"
	onPort = "{{host_name}} {{rdma_device_name}}/{{rdma_port_number}}"
)

// Names under which drivers count what mlx5 has named metrics for.
const (
	driverRetransmits = "retrans_pkts|to_retransmits|seq_err_naks_rcvd|req_rx_pkt_seq_err|tx_rdma_ack_timeout|(tcp|ip[46])?RetransSegs|RcTimeOut|requester_(timeout|oos_nak)|completer_retry_err|sq_num_(oos|to)"
	driverDrops       = "rx_drops|rx_roce_discards|tx_roce_discards|rx_out_of_buffer|resp_rx_outof_buf|ip[46]InDiscards|(hw_)?[rt]x_(disable|[bp]ps_limit)_drop_cnt"
	driverFailures    = "rdma_(read|write)_wr_err|max_retry_exceeded|(req|resp)_rx_cqe_err|req_tx_retry_excd_err|requester_retries_exceeded|sq_num_tree|retry_exceeded_err"
	driverCongestion  = "rx_ecn_marked_pkts|rx_cnp_pkts?|rx_rdma_(ecn|cnp)_pkts|cnpHandled|RxECNMrkd|received_(cnps|ecns)"
)

// rate is a counter's rate on the series that match.
func rate(metric, matchers string) string {
	return fmt.Sprintf("rate(%s{%s}[$__rate_interval])", metric, matchers)
}

// counters is the rates of named kernel counters and of the driver's own that
// match a pattern, told apart by rdma_counter_name.
func counters(matchers, pattern string, names ...string) string {
	var terms []string
	for _, name := range names {
		terms = append(terms, fmt.Sprintf(`label_replace(%s, "rdma_counter_name", %q, "", "")`, rate("rdma_"+name+"_total", matchers), name))
	}
	if pattern != "" {
		// A device's counter is left out if its ports have it too, as on mlx4.
		const metric = "rdma_driver_counter_total"
		own := fmt.Sprintf("rdma_counter_name=~%q, %s", pattern, matchers)
		terms = append(terms, fmt.Sprintf("(%s or ignoring (rdma_port_number) %s)", rate(metric, own+`, rdma_port_number!="0"`), rate(metric, own)))
	}
	return "(" + strings.Join(terms, " or ") + ")"
}

func retransmits(matchers string) string {
	return counters(matchers, driverRetransmits, "packet_seq_err", "local_ack_timeout_err", "roce_adp_retrans")
}

func wireErrors(matchers string) string {
	return fmt.Sprintf(`(%s or label_replace(%s, "rdma_counter_name", "$1", "error_type", "(.*)"))`,
		counters(matchers, "", "symbol_error", "port_rcv_errors", "link_error_recovery"), rate("rdma_phy_errors_total", matchers))
}

func sumBy(labels, expr string) string { return fmt.Sprintf("sum by (%s) (%s)", labels, expr) }
func maxBy(labels, expr string) string { return fmt.Sprintf("max by (%s) (%s)", labels, expr) }
func worst(expr string) string         { return fmt.Sprintf("topk(10, %s > 0)", expr) }

func portStatus(matchers string) string { return "rdma_port_status{" + matchers + "}" }

// status is rdma_port_status, less the virtual functions that mirror their parent: its port of the same
// number or, if the function has just one, any port. In switchdev mode the uplink is the last.
func status(matchers string) string {
	bad := portStatus(matchers) + " == 1"
	parents := fmt.Sprintf(`topk by (%s) (1, rdma_device_info{rdma_device_parent!="", SCOPE})`, device)
	likeParent := func(labels string) string {
		return fmt.Sprintf(`%s * on (%s) group_left (rdma_device_parent) %s `+
			`and on (host_name, rdma_device_parent%s) label_replace(%s, "rdma_device_parent", "$1", "rdma_device_name", "(.*)")`,
			maxBy(port+condition, bad), device, parents, labels, bad)
	}
	onePort := fmt.Sprintf(` unless on (%s) rdma_port_status{rdma_port_number!="1", SCOPE}`, device)
	return fmt.Sprintf("(%[1]s unless on (%[2]s) (%[3]s) unless on (%[2]s) (%[4]s))",
		maxBy(port+condition, portStatus(matchers)), port+condition, likeParent(", rdma_port_number"+condition), likeParent(condition)+onePort)
}

// knownPorts pairs each workload with the ports that it owns or has queue pairs on.
const knownPorts = `(rdma_port_up{host_name!="", rdma_workload_kind!="", SCOPE} or rdma_workload_queue_pair_count{host_name!="", rdma_port_number!="0", SCOPE} > 0)`

// withoutPort pairs each workload with the devices on which it has a context but
// no known port. That is the usual case where queue pairs are not listed.
const withoutPort = `(rdma_workload_object_count{host_name!="", rdma_object_type="ctx", SCOPE} > 0 unless on (instance, ` + device + `) ` + knownPorts + `)`

// workloadPorts is knownPorts, and withoutPort paired with all ports of the device.
// A join cannot be many-to-many, hence one for each of an adapter's four ports at
// most, and one for the uplink in switchdev mode, which can have any number.
func workloadPorts() string {
	terms := []string{knownPorts}
	for _, number := range []string{`="1"`, `="2"`, `="3"`, `="4"`, `!~"[1-4]"`} {
		terms = append(terms, fmt.Sprintf("%[1]s * on (%[2]s) group_left (rdma_port_number) topk by (%[2]s) (1, group by (%[3]s) (%[4]s))",
			withoutPort, device, port, `{__name__=~"rdma_port_up|rdma_port_status", rdma_port_number`+number+"}"))
	}
	return "(" + strings.Join(terms, " or ") + ")"
}

// used keeps the series of expr that are about a port of the dashboard's workloads,
// or about its whole device: port 0, which has mlx5's counters in switchdev mode.
func used(expr string) string {
	return fmt.Sprintf(`(%[1]s and on (%[2]s) (%[3]s or label_replace(%[4]s, "rdma_port_number", "0", "", "")) or %[1]s and on (%[5]s) %[6]s)`,
		expr, port, knownPorts, maxBy(device, knownPorts), device, withoutPort)
}

// traffic draws physical and virtual functions apart. Some drivers count a
// virtual function's bytes in its parent's too, so the two are never added.
func traffic(bytes, by, legend string) []query {
	const virtual = " on (" + device + `) rdma_device_info{rdma_device_virtual="true"}`
	by = strings.TrimPrefix(by+", network_io_direction", ", ")
	legend = strings.TrimSpace(legend + " {{network_io_direction}}")
	return []query{
		{legend, "8 * " + sumBy(by, bytes+" unless"+virtual)},
		{legend + " (virtual)", "8 * " + sumBy(by, bytes+" and"+virtual)},
	}
}

func quantiles(histogram string) []query {
	var queries []query
	for _, percent := range []int{50, 99} {
		queries = append(queries, query{
			fmt.Sprint("p", percent),
			fmt.Sprintf("histogram_quantile(0.%d, %s)", percent, sumBy("le", rate(histogram, "SCOPE"))),
		})
	}
	return queries
}
