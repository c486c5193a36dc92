package main

import (
	"fmt"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/cog/variants"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

// panel makes a panel for the dashboard with the given scope.
type panel func(id uint32, scope string) cog.Builder[dashboard.Panel]

type query struct{ legend, expr string }

// unit is Grafana's name for a unit.
type unit string

const (
	bitsPerSecond     unit = "bps"
	byteSize          unit = "bytes"
	bytesPerSecond    unit = "binBps"
	count             unit = "short"
	celsius           unit = "celsius"
	decibelMilliwatts unit = "dBm"
	perSecond         unit = "cps"
	seconds           unit = "s"
	share             unit = "percentunit"
)

// These are widths of panels, in Grafana's 24 columns.
const (
	sixth   = 4
	quarter = 6
	third   = 8
	half    = 12
	full    = 24
)

var datasource = common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}

// columns gives each label its heading, and the dashboard and variable that it links to.
var columns = map[string]struct{ heading, board, variable string }{
	"cluster":                      {heading: "Cluster"},
	"evidence":                     {heading: "Evidence"},
	"incident":                     {heading: "Incident"},
	"job_name":                     {heading: "Job"},
	"error_type":                   {heading: "Error"},
	"host_name":                    {"Host", "rdma-node", "host"},
	"k8s_namespace_name":           {heading: "Namespace"},
	"network_interface_name":       {heading: "Interface"},
	"nixl_agent_name":              {heading: "Agent"},
	"rdma_device_board_id":         {heading: "Board"},
	"rdma_device_driver":           {heading: "Driver"},
	"rdma_device_firmware_version": {heading: "Firmware"},
	"rdma_device_name":             {heading: "Device"},
	"rdma_device_nearest_gpu":      {heading: "Nearest GPU"},
	"rdma_device_numa_node":        {heading: "NUMA node"},
	"rdma_device_parent":           {heading: "Parent"},
	"rdma_device_pci_address":      {heading: "PCI address"},
	"rdma_fault_advice":            {heading: "What to do"},
	"rdma_fault_cable":             {heading: "Cable"},
	"rdma_fault_detail":            {heading: "Seen"},
	"rdma_fault_reason":            {heading: "Cause"},
	"rdma_fault_scope":             {heading: "Scope"},
	"rdma_fault_workloads":         {heading: "Workloads at the time"},
	"rdma_module_part_number":      {heading: "Part number"},
	"rdma_module_serial_number":    {heading: "Serial number"},
	"rdma_module_vendor":           {heading: "Vendor"},
	"rdma_neighbor_chassis_id":     {heading: "Chassis"},
	"rdma_neighbor_name":           {heading: "Switch"},
	"rdma_neighbor_port":           {heading: "Switch port"},
	"rdma_port_condition":          {heading: "Condition"},
	"rdma_port_gid":                {heading: "GID"},
	"rdma_port_lid":                {heading: "LID"},
	"rdma_port_link_layer":         {heading: "Link layer"},
	"rdma_port_number":             {heading: "Port"},
	"rdma_priority":                {heading: "Priority"},
	"rdma_workload_kind":           {heading: "Kind"},
	"rdma_workload_name":           {"Workload", "rdma-workload", "workload"},
	"rdma_workload_owner_name":     {"Owner", "rdma-owner", "owner"},
	"slurm_job_account":            {heading: "Account"},
	"slurm_job_array_id":           {heading: "Array task"},
	"slurm_job_partition":          {heading: "Partition"},
	"user_id":                      {heading: "UID"},
	"user_name":                    {heading: "User"},
}

func target(index int, scope, expr string) *prometheus.DataqueryBuilder {
	return prometheus.NewDataqueryBuilder().RefId(string(rune('A' + index))).Expr(strings.ReplaceAll(expr, "SCOPE", scope))
}

// alarm is a number that is red unless it is 0. It is never green for lack of data.
func alarm(width uint32, title, help, expr string) panel {
	return statPanel(width, title, help, count, expr, dashboard.Threshold{Value: new(0.0), Color: "green"}, dashboard.Threshold{Value: new(1.0), Color: "red"})
}

// figure is a number that is neither good nor bad.
func figure(width uint32, title, help string, u unit, expr string) panel {
	return statPanel(width, title, help, u, expr)
}

func statPanel(width uint32, title, help string, u unit, expr string, colours ...dashboard.Threshold) panel {
	return func(id uint32, scope string) cog.Builder[dashboard.Panel] {
		steps := append([]dashboard.Threshold{{Color: "text"}}, colours...)
		return stat.NewPanelBuilder().Id(id).Title(title).Description(help).Datasource(datasource).Span(width).Height(4).Unit(string(u)).
			Thresholds(dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).Steps(steps)).
			ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"})).
			GraphMode(common.BigValueGraphModeNone).Orientation(common.VizOrientationAuto).
			WithTarget(target(0, scope, expr).Instant())
	}
}

func graph(title, help string, u unit, queries ...query) panel {
	return func(id uint32, scope string) cog.Builder[dashboard.Panel] {
		var targets []cog.Builder[variants.Dataquery]
		for i, q := range queries {
			targets = append(targets, target(i, scope, q.expr).Range().LegendFormat(q.legend))
		}
		b := timeseries.NewPanelBuilder().Id(id).Title(title).Description(help).Datasource(datasource).Span(half).Height(8).
			Unit(string(u)).Targets(targets).
			Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)).
			Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending))
		if u != decibelMilliwatts { // Light of less than a milliwatt is negative.
			b.Min(0)
		}
		return b
	}
}

// list is a table of expr summed by the labels. The sum is shown if value names its column.
func list(title, help, labels, value, expr string) panel {
	return sizedList(half, title, help, labels, value, expr)
}

func sizedList(width uint32, title, help, labels, value, expr string) panel {
	return func(id uint32, scope string) cog.Builder[dashboard.Panel] {
		return tableOf(id, scope, width, title, help, labels, value, expr)
	}
}

// ranking is a table of the few highest sums of expr by the labels.
func ranking(width uint32, title, help, labels, value string, u unit, expr string) panel {
	return func(id uint32, scope string) cog.Builder[dashboard.Panel] {
		return tableOf(id, scope, width, title, help, labels, value, fmt.Sprintf("topk(%d, %s)", few, sumBy(labels, expr))).
			OverrideByName(value, []dashboard.DynamicConfigValue{{Id: "unit", Value: u}}).
			SortBy([]cog.Builder[common.TableSortByFieldState]{common.NewTableSortByFieldStateBuilder().DisplayName(value).Desc(true)})
	}
}

func tableOf(id uint32, scope string, width uint32, title, help, labels, value, expr string) *table.PanelBuilder {
	b := table.NewPanelBuilder().Id(id).Title(title).Description(help).Datasource(datasource).Span(width).Height(8).
		Footer(common.NewTableFooterOptionsBuilder().Reducer([]string{})).
		WithTarget(target(0, scope, sumBy(labels, expr)).Instant().Format(prometheus.PromQueryFormatTable))
	places, headings := map[string]int{}, map[string]string{"Value": value}
	for i, label := range strings.Split(labels, ", ") {
		c := columns[label]
		places[label], headings[label] = i, c.heading
		if c.board != "" {
			url := "/d/" + c.board + "?var-" + c.variable + "=${__value.raw:percentencode}&${datasource:queryparam}&${__url_time_range}"
			if c.board != "rdma-node" {
				// The empty value matches a Slurm job, whose row has no namespace.
				url += "&var-namespace=${__data.fields.Namespace}&var-namespace="
			}
			b.OverrideByName(c.heading, []dashboard.DynamicConfigValue{{Id: "links", Value: []map[string]string{{"title": c.heading, "url": url}}}})
		}
	}
	places["Value"] = len(places)
	return b.WithTransformation(dashboard.DataTransformerConfig{Id: "organize", Options: map[string]any{
		"excludeByName": map[string]bool{"Time": true, "Value": value == ""},
		"indexByName":   places,
		"renameByName":  headings,
	}})
}
