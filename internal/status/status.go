// Package status is the summary of a host that rdmactl shows: its links, their
// faults and their users.
//
// A [Tracker] makes a [Status] from each snapshot. The receiver hands that to a
// [Publisher], which keeps the status file up to date, and rdmactl calls [Read].
// The JSON form of a Status is public: docs/rdmactl.md describes it.
package status

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Version is that of the JSON format. Fields and values may be added within a
// version. It rises when an older reader would misunderstand the file.
const Version = 1

// Status is the state of one host at one time.
type Status struct {
	Version int       `json:"version"`
	Host    string    `json:"host"`
	Origin  Origin    `json:"origin"`
	Time    time.Time `json:"time"`
	// NextDue is the time by which a running collector will have replaced this status.
	NextDue time.Time `json:"next_due,omitzero"`
	// BackFromBoot is when the collector started, if it has taken over the faults of an earlier boot.
	BackFromBoot time.Time `json:"back_from_boot,omitzero"`
	// Fallback says why rdmactl has read the host and not the status file.
	Fallback string `json:"fallback,omitempty"`
	// Ignore is the collector's health.ignore, with the names that its GUIDs and addresses stand for.
	// Unlike Link.Ignored, it covers absent devices.
	Ignore glob.PortList `json:"ignore,omitempty"`
	// PassedThrough has the last names of the adapters that have been handed to guests.
	PassedThrough []string `json:"passed_through,omitempty"`

	Links []Link `json:"links"`
	// Faults are those that hold, and Suspicions those that have been seen but
	// have not yet lasted long enough to count.
	Faults     []Fault    `json:"faults"`
	Suspicions []Fault    `json:"suspicions"`
	Workloads  []Workload `json:"workloads"`
	// Events are the latest ones, oldest first.
	Events   []Event   `json:"events"`
	Problems []Problem `json:"problems"`
}

// Ignores reports whether health.ignore names a port, or with port 0 a whole device.
func (s *Status) Ignores(device string, port int) bool {
	return s.Ignore.Match(device, port, device) // An adapter that has never had a name goes by its address.
}

// Origin says who has read the host.
type Origin string

// The origins.
const (
	FromCollector Origin = "collector"
	FromHost      Origin = "direct"
)

// Link is a physical port, with the functions that share its cable.
type Link struct {
	// Port is the one that leads the link. Its rates and its workloads include
	// those of the functions.
	Port
	Interface string `json:"interface,omitempty"`
	LinkLayer string `json:"link_layer,omitempty"`
	// Speed is in bits per second. For a bond it is that of one member.
	Speed int64 `json:"speed,omitempty"`
	// ExpectedSpeed is the one that health.expect asks for, if any.
	ExpectedSpeed int64 `json:"expected_speed,omitempty"`
	// Ignored says that health.ignore names the port, so that it has no verdicts.
	Ignored bool `json:"ignored,omitempty"`
	// Group is the same for links that are alike: those on the same port of adapters of
	// one model. It is empty for a link that cannot be compared, or that is set down.
	Group string `json:"group,omitempty"`
	// SetDown says that an administrator has set the link's interface down.
	SetDown bool `json:"set_down,omitempty"`
	// History has the bits per second of the busier direction in the latest
	// scrapes, oldest first. It has NotRead for a scrape without that value.
	History   []int64 `json:"history,omitempty"`
	Functions []Port  `json:"functions,omitempty"`
	Cables    []Cable `json:"cables,omitempty"`
	// Temperature is that of the adapter's chip, in degrees Celsius.
	Temperature float64  `json:"temperature,omitempty"`
	Hardware    Hardware `json:"hardware,omitzero"`
	// ErrorTotals has the adapter's counters of errors on the wire, since they were last cleared.
	ErrorTotals map[string]int64 `json:"error_totals,omitempty"`
	// Falls counts those that the collector has seen. RecentFalls has the times of the latest, oldest first.
	Falls       int64       `json:"falls,omitempty"`
	RecentFalls []time.Time `json:"recent_falls,omitempty"`
}

// NotRead stands for a missing value in a link's History.
const NotRead = -1

// Port is one port of one device.
type Port struct {
	Device string `json:"device"`
	// Number is 0 if the device's ports could not be listed.
	Number int       `json:"port"`
	State  PortState `json:"state"`
	// Conditions are those that hold, whether the fault is the port's own or its link's.
	Conditions []model.Condition `json:"conditions,omitempty"`
	Rates      Rates             `json:"rates,omitzero"`
	// Workloads has the labels of those that are on the port now, sorted.
	Workloads []string `json:"workloads,omitempty"`
}

// PortState is a port's logical state.
type PortState string

// The states of a port.
const (
	StateUnknown PortState = "unknown"
	StateDown    PortState = "down"
	StateInit    PortState = "init"
	StateArmed   PortState = "armed"
	StateActive  PortState = "active"
)

// Rates are per second, over the time since the scrape before.
type Rates struct {
	ReceivedBits Rate `json:"received_bits,omitzero"`
	SentBits     Rate `json:"sent_bits,omitzero"`
	SentPackets  Rate `json:"sent_packets,omitzero"`
	Errors       Rate `json:"errors,omitzero"`
	Retransmits  Rate `json:"retransmits,omitzero"`
	Timeouts     Rate `json:"timeouts,omitzero"`
}

// Fault is one condition with its cause.
type Fault struct {
	// Device is empty for expected devices that have never been seen.
	Device    string          `json:"device,omitempty"`
	Port      int             `json:"port,omitempty"`
	Condition model.Condition `json:"condition"`
	Reason    model.Reason    `json:"reason,omitempty"`
	// Scope is empty in the file of a collector that knows no scopes.
	Scope  model.Scope `json:"scope,omitempty"`
	Detail string      `json:"detail"`
	Advice string      `json:"advice"`
	// Cable says what was measured on the cable when the fault began, and how to find the cable.
	Cable string `json:"cable,omitempty"`
	// Since is when the fault was first seen, if that is known.
	Since time.Time `json:"since,omitzero"`
	// Workloads has the labels of those that were on the link when the fault began.
	Workloads []string       `json:"workloads,omitempty"`
	Accounts  model.Accounts `json:"accounts,omitempty"`
	// Peers are addresses that stalled workloads were connected to.
	Peers []netip.Addr `json:"peers,omitempty"`
}

// Subject names what has the fault, such as "mlx5_3 port 1".
func (f *Fault) Subject() string {
	switch {
	case f.Device == "":
		return "an expected device"
	case f.Port == 0:
		return f.Device
	default:
		return fmt.Sprintf("%s port %d", f.Device, f.Port)
	}
}

// Workload is a job, pod or process that uses RDMA or NIXL.
type Workload struct {
	// Name is the workload's label, or "host" for NIXL agents that belong to none.
	Name string `json:"name"`
	model.Account
	Devices []string `json:"devices,omitempty"`
	// Idle is the seconds since it last moved data, if that is known. Impaired is the
	// seconds that it has spent on bad ports.
	Idle     *float64 `json:"idle,omitempty"`
	Impaired float64  `json:"impaired,omitempty"`
	// ReceivedBits and SentBits are per second. If Shared is set, they are those of
	// ports that other workloads use too.
	ReceivedBits Rate    `json:"received_bits,omitzero"`
	SentBits     Rate    `json:"sent_bits,omitzero"`
	Shared       bool    `json:"shared,omitempty"`
	Agents       []Agent `json:"nixl_agents,omitempty"`
}

// Agent is what a NIXL agent has done since the scrape before.
type Agent struct {
	Name string `json:"name"`
	// These are per second.
	ReadBytes    Rate `json:"read_bytes,omitzero"`
	WrittenBytes Rate `json:"written_bytes,omitzero"`
	Transfers    Rate `json:"transfers,omitzero"`
	Errors       Rate `json:"errors,omitzero"`
	// MeanLatency is in seconds, and 0 without transfers. P99Latency is the upper
	// bound of the histogram's bucket that has the 99th percentile, or the last
	// bound if that is the open bucket.
	MeanLatency float64 `json:"mean_latency,omitempty"`
	P99Latency  float64 `json:"p99_latency,omitempty"`
}

// Event is a change on a link or device.
type Event struct {
	Time      time.Time       `json:"time"`
	Name      model.EventName `json:"name"`
	Text      string          `json:"text"`
	Workloads []string        `json:"workloads,omitempty"`
	Accounts  model.Accounts  `json:"accounts,omitempty"`
}

// Problem is something that the reader cannot see or do.
type Problem struct {
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
	// Normal marks a state that is often intended, such as a lack of privilege.
	Normal bool `json:"normal,omitempty"`
	// Subjects name the devices or files that have the problem. There are at most ten.
	Subjects []string `json:"subjects,omitempty"`
}
