package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/check"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

// Version is that of a Report's JSON form. Fields and checks may be added within a version.
const Version = 1

// Result is the outcome of a check.
type Result string

// The results.
const (
	Fail       Result = "fail"
	Note       Result = "note"
	NotChecked Result = "not_checked"
	Pass       Result = "pass"
)

// gravity has the results, the gravest first.
var gravity = []Result{Fail, Note, NotChecked, Pass}

// Answer says whether the node is ready.
type Answer string

// The answers.
const (
	Ready    Answer = "ready"
	NotReady Answer = "not_ready"
	Unknown  Answer = "unknown"
)

// ExitCode returns 0 for yes, 1 for no and 2 for unknown.
func (a Answer) ExitCode() int {
	return slices.Index([]Answer{Ready, NotReady, Unknown}, a)
}

// Report is the outcome of an audit.
type Report struct {
	Version int       `json:"version"`
	Host    string    `json:"host"`
	Time    time.Time `json:"time"`
	Answer  Answer    `json:"answer"`
	Reason  string    `json:"reason"`
	Checks  []Check   `json:"checks"`
}

// Check is the outcome of one check. Its result is that of its gravest finding.
type Check struct {
	Name     string    `json:"name"`
	Result   Result    `json:"result"`
	Findings []Finding `json:"findings"`
}

// Finding is one thing that a check has seen, on some ports or on the host as a whole.
type Finding struct {
	Result   Result   `json:"result"`
	Subjects []string `json:"subjects,omitempty"`
	Seen     string   `json:"seen"`
	Advice   string   `json:"advice,omitempty"`
}

// row declares a check.
type row struct {
	name string
	// relays are the reasons of the faults that the check shows. A port with such a fault is not judged again.
	relays []model.Reason
	// ofPort returns the zero Finding for a port that the check does not apply to.
	ofPort func(*Node, *Port) Finding
	ofNode func(*Node) Finding
	// mustAgree notes like ports that pass with different values. The receiver's rules
	// blame only a port that differs from most others, and so none if they are split.
	mustAgree bool
	// otherwise says why there was nothing to check.
	otherwise string
}

// rows has every check. The first also relays the faults that no other does.
var rows = []row{
	{name: "links", ofPort: checkState, ofNode: checkEvidence, otherwise: "no port is in use"},
	{name: "speed", relays: []model.Reason{model.ReasonSpeed}, ofPort: checkSpeed, mustAgree: true, otherwise: "no active port tells its speed"},
	{name: "firmware", relays: []model.Reason{model.ReasonFirmwareVersion}, ofPort: checkFirmware, mustAgree: true, otherwise: "no adapter tells its version"},
	{name: "driver_log", ofPort: checkReports, ofNode: checkLog, otherwise: "the adapter that its driver has reported does not answer"},
	{name: "errors", relays: []model.Reason{model.ReasonSymbolErrors, model.ReasonReceiveErrors}, ofPort: checkErrors, otherwise: "no port counts errors"},
	{name: "falls", relays: []model.Reason{model.ReasonFalls}, ofPort: checkFalls, otherwise: "no port counts its falls"},
	{name: "pcie", relays: []model.Reason{model.ReasonPCIe}, ofPort: checkPCIe, otherwise: "no active port shows its PCIe link"},
	{name: "pcie_errors", ofPort: checkPCIeErrors, otherwise: "the kernel counts none here"},
	{name: "subnet", ofPort: checkSubnet, otherwise: "no active InfiniBand port shows one"},
	{name: "partitions", ofPort: checkPartitions, otherwise: "no active InfiniBand port shows any"},
	{name: "address", relays: []model.Reason{model.ReasonNoAddress}, ofPort: checkAddress, otherwise: "no RoCE port is active"},
	{name: "mtu", relays: []model.Reason{model.ReasonMTU}, ofPort: checkMTU, mustAgree: true, otherwise: "no active RoCE port shows one"},
	{name: "congestion", relays: []model.Reason{model.ReasonPFC}, ofPort: checkCongestion, otherwise: "no RoCE port is active"},
	{name: "gpudirect", ofNode: checkGPUDirect, otherwise: noGPU},
	{name: "iommu", ofPort: checkIOMMU, otherwise: "no adapter is on PCI"},
	{name: "acs", ofPort: checkACS, otherwise: "no adapter shares a PCIe switch with a GPU"},
}

// Judge runs every check.
func Judge(n *Node) *Report {
	report := &Report{Version: Version, Host: n.Status.Host, Time: n.Status.Time}
	var failed []string
	for i := range rows {
		c := run(n, i)
		report.Checks = append(report.Checks, c)
		if c.Result == Fail {
			failed = append(failed, c.Name)
		}
	}
	switch verdict := check.Judge(n.Status, check.Default); {
	case len(failed) > 0:
		report.Answer, report.Reason = NotReady, "failed: "+strings.Join(failed, ", ")
	case !verdict.Level.Passes():
		report.Answer, report.Reason = Unknown, verdict.Reason
	case len(n.Ports) == 0:
		report.Answer, report.Reason = Unknown, "--ignore names every port"
	default:
		report.Answer, report.Reason = Ready, "no check has failed"
	}
	return report
}

func run(n *Node, index int) Check {
	r := &rows[index]
	c := Check{Name: r.name}
	if r.ofNode != nil {
		c.add(r.ofNode(n))
	}
	judged := map[string]bool{}
	for i, f := range slices.Concat(n.Status.Faults, n.Status.Suspicions) {
		if rowOf(f.Reason) == index {
			c.add(relay(&f, i >= len(n.Status.Faults)), f.Subject())
			judged[f.Subject()] = true
		}
	}
	found := make([]Finding, len(n.Ports))
	for i := range n.Ports {
		// Of a port that hides its state, the other values may or may not have been read in time.
		if p := &n.Ports[i]; r.ofPort != nil && !judged[p.name()] && p.Link.State != status.StateUnknown {
			found[i] = r.ofPort(n, p)
		}
	}
	if r.mustAgree {
		noteDisagreement(n.Ports, found)
	}
	for i := range n.Ports {
		c.add(found[i], n.Ports[i].name())
	}
	if c.Findings == nil {
		c.add(Finding{Result: NotChecked, Seen: r.otherwise})
	}
	slices.SortStableFunc(c.Findings, func(a, b Finding) int { return slices.Index(gravity, a.Result) - slices.Index(gravity, b.Result) })
	c.Result = c.Findings[0].Result
	return c
}

// noteDisagreement turns the ports' passes into notes in each group whose passes differ.
func noteDisagreement(ports []Port, found []Finding) {
	first, split := map[string]string{}, map[string]bool{}
	for i := range ports {
		if group := ports[i].Link.Group; group != "" && found[i].Result == Pass {
			first[group] = cmp.Or(first[group], found[i].Seen)
			split[group] = split[group] || found[i].Seen != first[group]
		}
	}
	for i := range ports {
		if split[ports[i].Link.Group] && found[i].Result == Pass {
			found[i].Result, found[i].Advice = Note, "make like ports agree, unless some are for another use, such as storage"
		}
	}
}

func rowOf(reason model.Reason) int {
	return max(0, slices.IndexFunc(rows, func(r row) bool { return slices.Contains(r.relays, reason) }))
}

// relay words a verdict of the receiver's rules. A difference between like ports is
// only suspected at first, because a rollout may be under way. An audit does not wait for that.
func relay(f *status.Fault, suspected bool) Finding {
	found := Finding{Result: Fail, Seen: fmt.Sprintf("%s: %s", f.Condition, f.Detail), Advice: f.Advice}
	switch {
	case f.Condition == model.Mismatched:
	case suspected:
		found.Result, found.Seen = Note, "may be "+found.Seen
	case f.Scope == model.ScopePort:
		found.Result = Note
	}
	return found
}

// add joins a finding with an equal one of other subjects.
func (c *Check) add(f Finding, subjects ...string) {
	if f.Result == "" {
		return
	}
	i := slices.IndexFunc(c.Findings, func(known Finding) bool { return known.Result == f.Result && known.Seen == f.Seen })
	if i < 0 {
		i = len(c.Findings)
		c.Findings = append(c.Findings, f)
	}
	c.Findings[i].Subjects = append(c.Findings[i].Subjects, subjects...)
}

func pass(format string, args ...any) Finding {
	return Finding{Result: Pass, Seen: fmt.Sprintf(format, args...)}
}
