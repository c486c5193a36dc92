package fleet

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/common/model"
)

// Port names a port, or a device or a host if the rest is empty.
type Port struct {
	Cluster string `json:"cluster,omitempty"`
	Host    string `json:"host"`
	Device  string `json:"device,omitempty"`
	Number  int    `json:"port,omitempty"`
}

func portOf(s *model.SampleStream) Port {
	number, _ := strconv.Atoi(label(s, "rdma_port_number")) // A series about a host has none.
	return Port{label(s, "cluster"), label(s, "host_name"), label(s, "rdma_device_name"), number}
}

func (p Port) compare(other Port) int {
	return cmp.Or(cmp.Compare(p.Cluster, other.Cluster), cmp.Compare(p.Host, other.Host), cmp.Compare(p.Device, other.Device), p.Number-other.Number)
}

// Fault is a verdict of a host's receiver.
type Fault struct {
	Port
	Condition string `json:"condition"`
	Reason    string `json:"reason"`
	Scope     string `json:"scope,omitempty"`
	Detail    string `json:"detail,omitempty"`
	Advice    string `json:"advice,omitempty"`
}

func faultOf(s *model.SampleStream) Fault {
	return Fault{
		portOf(s), label(s, "rdma_port_condition"), label(s, "rdma_fault_reason"),
		label(s, "rdma_fault_scope"), label(s, "rdma_fault_detail"), label(s, "rdma_fault_advice"),
	}
}

// Alert is a firing alert that relays no verdict on a port.
type Alert struct {
	Port
	Name string `json:"name"`
}

// SilentHost is a host that has reported within the last day, but not lately.
type SilentHost struct {
	Host       string    `json:"host"`
	LastReport time.Time `json:"last_report"`
}

// Overview is what is wrong in the fleet.
type Overview struct {
	Time  time.Time `json:"time"`
	Hosts int       `json:"hosts"`
	// Incidents last still, and Ended have ended within the time that was asked for.
	Incidents []Incident `json:"incidents"`
	Ended     []Incident `json:"ended"`
	// Faults are those that no incident explains.
	Faults []Fault      `json:"faults"`
	Alerts []Alert      `json:"alerts"`
	Silent []SilentHost `json:"silent"`
}

// Overview returns what is wrong now, and the incidents of a time before.
func (p *Prometheus) Overview(ctx context.Context, since time.Duration) (*Overview, error) {
	c, err := p.begin(ctx)
	if err != nil {
		return nil, err
	}
	var h history
	var faults, alerts, silent model.Matrix
	err = p.ask(ctx, c.now, h.addTo(questions{
		`rdma:port_fault:info unless on (cluster, host_name, rdma_device_name, rdma_port_number, rdma_port_condition) rdma:incident_port:info`: &faults,

		`ALERTS{alertname=~"RDMA.+", alertname!="RDMACollectionStalled", alertstate="firing", severity!="info", host_name!="", rdma_port_condition=""}`: &alerts,

		`rdma:host_last_report:timestamp_seconds unless on (host_name) rdma:host_reporting:info`: &silent,
	}, c, since))
	if err != nil {
		return nil, err
	}

	o := &Overview{Time: c.now, Hosts: c.hosts, Faults: []Fault{}, Alerts: []Alert{}, Silent: []SilentHost{}}
	incidents := h.list(c)
	o.Ended = slices.DeleteFunc(slices.Clone(incidents), func(i Incident) bool { return i.To.IsZero() })
	o.Incidents = slices.DeleteFunc(incidents, func(i Incident) bool { return !i.To.IsZero() })
	for _, s := range faults {
		o.Faults = append(o.Faults, faultOf(s))
	}
	for _, s := range alerts {
		o.Alerts = append(o.Alerts, Alert{portOf(s), label(s, "alertname")})
	}
	for _, s := range silent {
		o.Silent = append(o.Silent, SilentHost{label(s, "host_name"), unixTime(value(s))})
	}
	// The lists may be cut short, so the faults that make a node unfit come first.
	urgency := map[string]int{"fabric": 1, "port": 2}
	slices.SortFunc(o.Faults, func(a, b Fault) int { return cmp.Or(urgency[a.Scope]-urgency[b.Scope], a.compare(b.Port)) })
	slices.SortFunc(o.Alerts, func(a, b Alert) int { return a.compare(b.Port) })
	slices.SortFunc(o.Silent, func(a, b SilentHost) int {
		return cmp.Or(b.LastReport.Compare(a.LastReport), cmp.Compare(a.Host, b.Host))
	})
	return o, nil
}
