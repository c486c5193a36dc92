package fleet

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	rdma "github.com/otel-rdma/rdmareceiver/internal/model"
)

// A cable is listed from these counts on. Plugging a cable in makes it fall once, and leaves a few errors.
const (
	MinFalls  = 2
	MinErrors = 100
)

// Cable is a link that has done badly.
type Cable struct {
	Port
	// These have several values, joined by commas, for a bond.
	Switch     string `json:"switch,omitempty"`
	SwitchPort string `json:"switch_port,omitempty"`
	Serial     string `json:"module_serial_number,omitempty"`

	Falls  int64 `json:"falls"`
	Errors int64 `json:"errors"`
	// BitErrorRate is the highest before FEC. It is 0 if it is unknown, or has stayed below the rules' limit.
	BitErrorRate float64 `json:"bit_error_rate,omitempty"`
}

// BadCables are the cables that have done badly, the worst first.
type BadCables struct {
	// From is later than was asked for if the rules have not run that long, or Prometheus has not kept their results.
	From   time.Time `json:"from"`
	Cables []Cable   `json:"cables"`
}

// Cables returns the cables that have done badly within a time.
func (p *Prometheus) Cables(ctx context.Context, since time.Duration) (*BadCables, error) {
	c, err := p.begin(ctx)
	if err != nil {
		return nil, err
	}
	var firstRun, falls, damage, rates model.Matrix
	err = p.ask(ctx, c.now, questions{
		"min(min_over_time(" + rulesRun + over(since) + "))":            &firstRun,
		"sum_over_time(rdma:cable_falls:rise" + over(since) + ")":       &falls,
		"sum_over_time(rdma:cable_errors:rise" + over(since) + ")":      &damage,
		"max_over_time(rdma:cable_bit_errors:ratio" + over(since) + ")": &rates,
	})
	if err != nil {
		return nil, err
	}
	if len(firstRun) == 0 {
		return nil, fmt.Errorf("the rules have not run within %v; give a longer --since", model.Duration(since))
	}
	byPort := map[Port]*Cable{}
	cableOf := func(s *model.SampleStream) *Cable {
		port := portOf(s)
		if byPort[port] == nil {
			byPort[port] = &Cable{Port: port}
		}
		return byPort[port]
	}
	for _, s := range falls {
		cableOf(s).Falls += int64(math.Round(value(s)))
	}
	for _, s := range damage {
		cableOf(s).Errors += int64(math.Round(value(s)))
	}
	for _, s := range rates {
		cableOf(s).BitErrorRate = value(s)
	}

	cables := []Cable{}
	for _, cable := range byPort {
		if cable.Falls >= MinFalls || cable.Errors >= MinErrors || cable.BitErrorRate > 0 {
			cables = append(cables, *cable)
		}
	}
	slices.SortFunc(cables, func(a, b Cable) int {
		return cmp.Or(cmp.Compare(b.Falls, a.Falls), cmp.Compare(b.Errors, a.Errors), cmp.Compare(b.BitErrorRate, a.BitErrorRate), a.compare(b.Port))
	})
	return &BadCables{From: unixTime(value(firstRun[0])), Cables: cables}, p.addEnds(ctx, c.now, since, cables)
}

func (p *Prometheus) addEnds(ctx context.Context, now time.Time, since time.Duration, cables []Cable) error {
	if len(cables) == 0 {
		return nil
	}
	byPort := map[Port]*Cable{}
	var hosts []string
	for i := range cables {
		byPort[cables[i].Port], hosts = &cables[i], append(hosts, cables[i].Host)
	}
	lastReports, err := p.lastReports(ctx, now, since, hosts)
	if err != nil {
		return err
	}
	// A host may have been switched off for its repair. Its cables are as it last reported them.
	latest := func(metric string) string {
		selectors := []string{fmt.Sprintf("%s{%s}", metric, onHosts(hosts))}
		for _, s := range lastReports {
			selectors = append(selectors, fmt.Sprintf("%s{host_name=%q} @ %.3f", metric, label(s, "host_name"), value(s)))
		}
		return strings.Join(selectors, " or ")
	}
	const link = "cluster, host_name, rdma_device_name, rdma_port_number, network_interface_name"
	var neighbors, modules model.Matrix
	err = p.ask(ctx, now, questions{
		fmt.Sprintf("group by (%s, rdma_neighbor_name, rdma_neighbor_chassis_id, rdma_neighbor_port) (%s)", link, latest("rdma_port_neighbor_info")): &neighbors,

		fmt.Sprintf("group by (%s, rdma_module_serial_number) (%s)", link, latest("rdma_module_info")): &modules,
	})
	if err != nil {
		return err
	}
	ends := slices.Concat(neighbors, modules)
	slices.SortStableFunc(ends, func(a, b *model.SampleStream) int {
		return cmp.Compare(label(a, "network_interface_name"), label(b, "network_interface_name"))
	})
	for _, s := range ends {
		if cable := byPort[portOf(s)]; cable != nil {
			cable.Switch = join(cable.Switch, switchOf(s))
			cable.SwitchPort = join(cable.SwitchPort, label(s, "rdma_neighbor_port"))
			cable.Serial = join(cable.Serial, label(s, "rdma_module_serial_number"))
		}
	}
	return nil
}

// lastReports returns a series for each of the hosts that is silent now, with the time of its last report.
func (p *Prometheus) lastReports(ctx context.Context, now time.Time, since time.Duration, hosts []string) (model.Matrix, error) {
	var reporting, reports model.Matrix
	if err := p.ask(ctx, now, questions{"rdma:host_reporting:info": &reporting}); err != nil {
		return nil, err
	}
	reportsNow := map[string]bool{}
	for _, s := range reporting {
		reportsNow[label(s, "host_name")] = true
	}
	silent := slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return reportsNow[host] })
	if len(silent) == 0 {
		return nil, nil
	}
	query := fmt.Sprintf("max by (host_name) (max_over_time(rdma:host_last_report:timestamp_seconds{%s}%s))", onHosts(silent), over(since))
	err := p.ask(ctx, now, questions{query: &reports})
	return reports, err
}

func join(list, item string) string {
	if list == "" || item == "" {
		return list + item
	}
	return list + "," + item
}

// WriteCSV writes a row of titles, and a row for each cable.
func WriteCSV(w io.Writer, cables []Cable) error {
	rows := [][]string{{"cluster", "host", "device", "port", "switch", "switch_port", "module_serial_number", "falls", "errors", "bit_error_rate"}}
	for i := range cables {
		c := &cables[i]
		var rate string
		if c.BitErrorRate > 0 {
			rate = strconv.FormatFloat(c.BitErrorRate, 'e', 1, 64)
		}
		rows = append(rows, []string{
			asText(c.Cluster), asText(c.Host), asText(c.Device), strconv.Itoa(c.Number), asText(c.Switch), asText(c.SwitchPort), asText(c.Serial),
			strconv.FormatInt(c.Falls, 10), strconv.FormatInt(c.Errors, 10), rate,
		})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// notText matches the names that a spreadsheet could read as something else: any that begins
// with no letter, a month with a number, and a truth value.
var notText = regexp.MustCompile(`(?i)^(\PL|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/. ]?\d|(true|false)$)`)

// asText keeps a spreadsheet from taking a name for a formula, a number or a date, as it
// would =A1, 0042, the port 1/3 or the host dec01. A short whole number reads the same either way.
func asText(name string) string {
	name = rdma.OneLine(name)
	if number, err := strconv.ParseUint(name, 10, 16); err == nil && strconv.FormatUint(number, 10) == name {
		return name
	}
	if notText.MatchString(name) {
		return "'" + name
	}
	return name
}
