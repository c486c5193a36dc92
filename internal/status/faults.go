package status

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const missingAdvice = "look in lspci and the kernel log; if it was removed on purpose, name it in health.ignore"

// Conditions are all that a Fault can have, the gravest first.
var Conditions = append([]model.Condition{Missing}, model.Conditions[:]...)

// Gravity orders conditions: the lower, the graver. A condition that this release
// does not know comes last.
func Gravity(c model.Condition) int {
	if i := slices.Index(Conditions, c); i >= 0 {
		return i
	}
	return len(Conditions)
}

// faultsOf lists each fault once, on the port that has raised it.
func faultsOf(snap *model.Snapshot) (faults, suspicions []Fault) {
	faults, suspicions = missingOf(snap)
	for i := range snap.Devices {
		d := &snap.Devices[i]
		for _, v := range d.Verdicts {
			switch {
			case v.Fault != nil:
				faults = append(faults, faultOf(d, v, v.Fault))
			// A virtual function is briefly down whenever a pod gives it back.
			case v.Suspicion != nil && d.Kind != model.VirtualFunction:
				suspicions = append(suspicions, faultOf(d, v, v.Suspicion))
			}
		}
	}
	slices.SortFunc(faults, compareFaults)
	slices.SortFunc(suspicions, compareFaults)
	return faults, suspicions
}

func compareFaults(a, b Fault) int {
	return cmp.Or(Gravity(a.Condition)-Gravity(b.Condition), compareNames(a.Device, b.Device), a.Port-b.Port)
}

func faultOf(d *model.Device, v model.Verdict, f *model.Fault) Fault {
	return Fault{
		Device: d.Name, Port: v.Port, Condition: v.Condition,
		Reason: f.Reason, Scope: f.Scope, Detail: f.Detail, Advice: model.Advice[f.Reason], Since: f.Since,
		Workloads: f.Workloads, Accounts: f.Accounts, Peers: f.Peers, Cable: f.Cable,
	}
}

func missingOf(snap *model.Snapshot) (faults, suspicions []Fault) {
	faults, suspicions = []Fault{}, []Fault{}
	for _, adapter := range snap.Vanished {
		faults = append(faults, Fault{
			Device: adapter.Name, Condition: Missing, Detail: "the host had the adapter at " + cmp.Or(adapter.PCIAddress, "an unknown address"),
			Scope: adapter.Scope, Advice: missingAdvice, Since: adapter.Since, Workloads: adapter.Workloads, Accounts: adapter.Accounts,
		})
	}
	if unnamed := snap.Missing.Value - len(snap.Vanished); unnamed > 0 {
		faults = append(faults, Fault{
			Condition: Missing, Detail: fmt.Sprintf("health.expect asks for %d more than the host has", unnamed),
			Advice: "compare health.expect with /sys/class/infiniband, and look in lspci and the kernel log",
		})
	}
	if !snap.Missing.Valid { // The devices may only be out of view.
		faults, suspicions = suspicions, faults
	}
	for _, name := range snap.Awaited {
		suspicions = append(suspicions, Fault{Device: name, Condition: Missing, Detail: "it has not shown since the collector started", Advice: missingAdvice})
	}
	return faults, suspicions
}
