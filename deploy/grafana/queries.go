package main

import (
	"fmt"
	"strings"
)

// In a query, SCOPE stands for the label matchers of its dashboard. Only the tables of incidents use
// recording rules: without the rules, an empty list of faults would look healthy.

// A workload has an instance label of its own, so joins use these.
const (
	device = "host_name, rdma_device_name"
	port   = device + ", rdma_port_number"
	onPort = "{{host_name}} {{rdma_device_name}}/{{rdma_port_number}}"
)

// rate is a counter's rate on the series that match.
func rate(metric, matchers string) string {
	return fmt.Sprintf("rate(%s{%s}[$__rate_interval])", metric, matchers)
}

func retransmits(matchers string) string { return rate("rdma_port_retransmits_total", matchers) }
func wireErrors(matchers string) string  { return rate("rdma_port_errors_total", matchers) }

// pauseShare is the share of time that PFC stopped each priority, or global pause the whole link.
func pauseShare(matchers string) string {
	return fmt.Sprintf(`(label_replace(%s, "pause", "priority $1", "rdma_priority", "(.*)") or label_replace(%s, "pause", "global", "", ""))`,
		rate("rdma_pfc_pause_time_seconds_total", matchers), rate("rdma_global_pause_time_seconds_total", matchers))
}

// light is the power on each lit lane in one direction, in dBm.
func light(direction string) query {
	return query{"{{network_interface_name}} lane {{rdma_lane}}", fmt.Sprintf("round(10 * log10(1000 * (rdma_module_power_watts{network_io_direction=%q, SCOPE} > 0)), 0.01)", direction)}
}

// otherCounters is the rates of the named counters that no other panel shows. A rate
// loses its metric's name, so that is first copied to a label, in a subquery.
func otherCounters() string {
	const shown = `rdma_((port|pfc|phy|pcie|global_pause|device|driver|ethtool|workload)_.+|.+cast_.+)`
	return `rate(label_replace({__name__=~"rdma_.+_total", __name__!~"` + shown + `", SCOPE}, "rdma_counter_name", "$1", "__name__", "rdma_(.+)_total")[5m:1m]) > 0`
}

func sumBy(labels, expr string) string { return fmt.Sprintf("sum by (%s) (%s)", labels, expr) }
func maxBy(labels, expr string) string { return fmt.Sprintf("max by (%s) (%s)", labels, expr) }

// few is how many lines or rows a panel has where there could be one for each port of a cluster.
const few = 10

// worst keeps the few series with the highest peaks, while they are above 0.
func worst(expr string) string { return pick("max_over_time", expr+" > 0") }

// pick keeps a few series of expr, ranked by a function of the dashboard's whole time range.
// A plain topk picks anew at each step of a graph, and so can draw every series.
func pick(overTime, expr string) string {
	return fmt.Sprintf("(%[1]s) and topk(%[2]d, %[3]s((%[1]s)[$__range:$__interval] @ end()))", expr, few, overTime)
}

// someOfEach bounds a table of faults, so that thousands of stalled ports do not hide one that is down.
func someOfEach(expr string) string {
	return fmt.Sprintf("topk by (rdma_port_condition) (%d, %s)", 2*few, expr)
}

const impairedTime = "rdma_workload_impaired_time_seconds_total"

// timeLost is each workload's impaired time on each host, within the dashboard's time range.
func timeLost(matchers string) string {
	return fmt.Sprintf("increase(%s{%s}[$__range])", impairedTime, matchers)
}

// stalledHosts counts the hosts on which a stall holds up the dashboard's workloads. A stall can
// spare some of its port's workloads, whose impaired time then stands still.
func stalledHosts() string {
	status := portStatus(`rdma_port_condition="stalled"`)
	return fmt.Sprintf("count(group by (host_name) (%s) and on (host_name) idelta(%s{SCOPE}[$__rate_interval]) > 0) or 0 * count(%s)",
		used(status+" == 1"), impairedTime, used(status))
}

func portStatus(matchers string) string { return "rdma_port_status{" + matchers + "}" }

// inRange gives each series that was present within the dashboard's time range, so that a table still has rows the morning after.
func inRange(selector string) string { return "last_over_time(" + selector + "[$__range])" }

// reported lists the hosts that have reported within a time.
func reported(duration string) string {
	return `group by (host_name) (present_over_time(rdma_source_up{rdma_source_name="sysfs", SCOPE}[` + duration + `]))`
}

// hostsWithin counts the hosts that have reported within a time.
func hostsWithin(duration string) string {
	return "count(" + reported(duration) + ")"
}

// faultCount is how many faults of a condition there are. It is 0 only if some port is judged for that condition.
func faultCount(name string) string {
	matchers := fmt.Sprintf("{rdma_port_condition=%q, SCOPE}", name)
	return fmt.Sprintf("count(%s) or 0 * count(rdma_port_status%s)", maxBy(port, "rdma_port_fault"+matchers), matchers)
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

// used keeps the series of expr that are about a port of the dashboard's workloads.
func used(expr string) string {
	return fmt.Sprintf(`(%[1]s and on (%[2]s) %[3]s or %[1]s and on (%[4]s) %[5]s)`, expr, port, knownPorts, device, withoutPort)
}

// onItsHosts keeps the series of expr that are about a host of the dashboard's workloads.
func onItsHosts(expr string) string {
	return fmt.Sprintf("(%s and on (host_name) (%s or %s))", expr, knownPorts, withoutPort)
}

// traffic draws physical and virtual functions apart. Some drivers count a
// virtual function's bytes in its parent's too, so the two are never added.
func traffic(bytes string) []query {
	const virtual = " on (" + device + `) rdma_device_info{rdma_device_virtual="true"}`
	const by, legend = "network_io_direction", "{{network_io_direction}}"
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
