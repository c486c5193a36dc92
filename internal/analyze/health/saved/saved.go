// Package saved is the format in which verdicts outlast a restart.
//
// Users keep their stores across upgrades, so these types are a released format. They
// share nothing with the working types, which can therefore change freely. A field may
// be added if its zero value is right for an older store. Any other change needs a new
// Version, and a conversion in Parse.
package saved

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"time"
)

// Version is that of the format that this release writes.
const Version = 1

// Memory is all that is remembered of one host.
type Memory struct {
	Version int       `json:"version"`
	Host    string    `json:"host"`
	Boot    time.Time `json:"boot"`
	BootID  string    `json:"boot_id,omitempty"`
	// Time is that of a recent snapshot.
	Time    time.Time `json:"time"`
	Devices []Device  `json:"devices"`
	// Undecided has earlier memories that may be this host's, the latest first.
	Undecided []*Memory `json:"undecided,omitempty"`
	// Lacks has the faults of devices that have never been seen, by their subjects.
	Lacks map[string]Verdict `json:"lacks,omitempty"`
}

// Device is one RDMA device.
type Device struct {
	Name    string `json:"name"`
	Address string `json:"address,omitempty"`
	GUID    string `json:"guid,omitempty"`
	Board   string `json:"board,omitempty"`
	Adapter bool   `json:"adapter,omitempty"`
	// Gone says that its removal was announced, and Victims were on it then. GoneAt is since
	// when it has been missing, unless it is Excused, as one is that a guest has been given.
	Excused      bool               `json:"excused,omitempty"`
	Gone         bool               `json:"gone,omitempty"`
	GoneAt       time.Time          `json:"gone_at,omitzero"`
	Victims      []string           `json:"victims,omitempty"`
	Accounts     map[string]Account `json:"accounts,omitempty"`
	Registration uint64             `json:"registration,omitempty"`
	Owner        string             `json:"owner,omitempty"`
	PCIeErrors   PCIeErrors         `json:"pcie_errors,omitzero"`
	Fatal        Fatal              `json:"fatal,omitzero"`
	Saturated    []string           `json:"saturated,omitempty"`
	Ports        []Port             `json:"ports,omitempty"`
}

// PCIeErrors are the uncorrected errors on a device's way to the processor.
type PCIeErrors struct {
	Totals map[string]int64 `json:"totals,omitempty"`
	Rose   time.Time        `json:"rose,omitzero"`
	Where  string           `json:"where,omitempty"`
}

// Fatal is the latest fatal line of a device's driver.
type Fatal struct {
	Reason  string `json:"reason,omitempty"`
	Meaning string `json:"meaning,omitempty"`
	// Current says that the line was about the device's present registration.
	Current bool `json:"current,omitempty"`
	Lasting bool `json:"lasting,omitempty"`
	Stands  bool `json:"stands,omitempty"`
	Earlier bool `json:"earlier,omitempty"`
}

// Port is one port of a device.
type Port struct {
	Number int `json:"number"`
	// Verdicts has the faults that the port shows, by their conditions.
	Verdicts   map[string]Verdict `json:"verdicts,omitempty"`
	State      int                `json:"state,omitempty"`
	LinkLayer  string             `json:"link_layer,omitempty"`
	WasUp      bool               `json:"was_up,omitempty"`
	UpForOwner bool               `json:"up_for_owner,omitempty"`
	// ReliedOn is nil in a store from before faults had scopes.
	ReliedOn      *bool            `json:"relied_on,omitempty"`
	HadInterface  bool             `json:"had_interface,omitempty"`
	SetDown       bool             `json:"set_down,omitempty"`
	SetDownAt     time.Time        `json:"set_down_at,omitzero"`
	UpBy          time.Time        `json:"up_by,omitzero"`
	Links         []Link           `json:"links,omitempty"`
	Errors        Errors           `json:"errors,omitzero"`
	ErrorCounters map[string]int64 `json:"error_counters,omitempty"`
	Stall         *Stall           `json:"stall,omitempty"`
	Saturated     []string         `json:"saturated,omitempty"`
}

// State says what part a port has in a fault.
type State string

// The states.
const (
	Suspected State = "suspected"
	Raised    State = "raised"
	// Shared is for a port that shows a fault which another port reports.
	Shared State = "shared"
)

// Verdict is a fault as one port shows it.
type Verdict struct {
	State  State     `json:"state"`
	Since  time.Time `json:"since"`
	Reason string    `json:"reason"`
	Scope  string    `json:"scope,omitempty"`
	Detail string    `json:"detail"`
	Cable  string    `json:"cable,omitempty"`
	// Cause names the fault's subject, if that is not the port itself.
	Cause     string             `json:"cause,omitempty"`
	Workloads []string           `json:"workloads,omitempty"`
	Accounts  map[string]Account `json:"accounts,omitempty"`
	Peers     []netip.Addr       `json:"peers,omitempty"`
	Dormant   bool               `json:"dormant,omitempty"`
	// DiffersSince is since when findings have given another reason or detail.
	DiffersSince time.Time `json:"doubted,omitzero"`
}

// Account says whose a workload is.
type Account struct {
	UserID       string `json:"uid,omitempty"`
	UserName     string `json:"user,omitempty"`
	SlurmAccount string `json:"account,omitempty"`
	Partition    string `json:"partition,omitempty"`
	ArrayID      string `json:"array_id,omitempty"`
}

// Link is one cable.
type Link struct {
	Member string      `json:"member,omitempty"`
	Falls  []time.Time `json:"falls,omitempty"`
	// Counters has each source's view of the falls, by the names in FallSources.
	Counters    map[string]FallCounter `json:"counters,omitempty"`
	CounterFull bool                   `json:"counter_full,omitempty"`
	TenantFall  time.Time              `json:"tenant_fall,omitzero"`
	Best        int64                  `json:"best,omitempty"`
	Latest      int64                  `json:"latest,omitempty"`
	MTU         int                    `json:"mtu,omitempty"`
	Lost        bool                   `json:"lost,omitempty"`
	UpBy        time.Time              `json:"up_by,omitzero"`
	Neighbor    Neighbor               `json:"neighbor,omitzero"`
	Module      Module                 `json:"module,omitzero"`
}

// FallCounter is one source's view of a link's falls.
type FallCounter struct {
	Last   int64     `json:"last"`
	Behind int64     `json:"behind,omitempty"`
	Unread time.Time `json:"unread,omitzero"`
}

// Neighbor is the far end of a link.
type Neighbor struct {
	Name      string `json:"name,omitempty"`
	Port      string `json:"port,omitempty"`
	ChassisID string `json:"chassis_id,omitempty"`
}

// Module is an optic, or the end of a cable.
type Module struct {
	Vendor       string `json:"vendor,omitempty"`
	PartNumber   string `json:"part_number,omitempty"`
	SerialNumber string `json:"serial_number,omitempty"`
}

// Errors is the evidence that a link damages data.
type Errors struct {
	Bursts   []Burst   `json:"rises,omitempty"`
	Exceeded time.Time `json:"exceeded,omitzero"`
	Symbols  bool      `json:"symbols,omitempty"`
	Stuck    string    `json:"stuck,omitempty"`
}

// Burst is the errors that were seen at about one time.
type Burst struct {
	Time   time.Time `json:"time"`
	Errors int64     `json:"errors"`
}

// Stall is a time in which a port's sends have not got through.
type Stall struct {
	Reason string            `json:"reason"`
	Stuck  map[string]string `json:"stuck,omitempty"`
	Abrupt bool              `json:"abrupt,omitempty"`
	Peak   float64           `json:"peak,omitempty"`
}

// ErrDamaged is the error of a store that is not in this format.
var ErrDamaged = errors.New("the saved verdicts are damaged")

// Parse reads a memory that this or any earlier release has written.
func Parse(data []byte) (*Memory, error) {
	var m Memory
	err := json.Unmarshal(data, &m)
	switch {
	case m.Version > Version:
		return nil, fmt.Errorf("the saved verdicts have format %d, and this release reads up to %d", m.Version, Version)
	case err != nil || m.Version < 1:
		return nil, errors.Join(ErrDamaged, err)
	}
	return &m, nil
}
