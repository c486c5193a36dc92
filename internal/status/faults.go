package status

import (
	"cmp"
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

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
	return cmp.Or(a.Condition.Gravity()-b.Condition.Gravity(), compareNames(a.Device, b.Device), a.Port-b.Port)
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
	for _, lack := range snap.Lacks {
		f := Fault{
			Device: lack.Name, Condition: model.Missing, Scope: lack.Scope, Detail: lack.Detail, Advice: lack.Advice,
			Since: lack.Since, Workloads: lack.Workloads, Accounts: lack.Accounts,
		}
		if lack.Suspected || !snap.Missing.Valid { // The device may only be out of view.
			suspicions = append(suspicions, f)
		} else {
			faults = append(faults, f)
		}
	}
	return faults, suspicions
}
