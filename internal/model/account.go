package model

import "strings"

// Account says whose a workload is. An empty field is not known. Saved verdicts
// and the status file both have its JSON form.
type Account struct {
	UserID   string `json:"uid,omitempty"`
	UserName string `json:"user,omitempty"`
	// These are known only of Slurm jobs. ArrayID is as squeue prints it, such as "3_1".
	SlurmAccount string `json:"account,omitempty"`
	Partition    string `json:"partition,omitempty"`
	ArrayID      string `json:"array_id,omitempty"`
}

// String returns text such as "alice, uid 1200, account ml".
func (a Account) String() string {
	var parts []string
	for _, field := range [][2]string{{"", a.UserName}, {"uid ", a.UserID}, {"account ", a.SlurmAccount}, {"partition ", a.Partition}, {"array ", a.ArrayID}} {
		if field[1] != "" {
			parts = append(parts, field[0]+field[1])
		}
	}
	return strings.Join(parts, ", ")
}

// Accounts has the accounts of some workloads, by their labels.
type Accounts map[string]Account

// With returns the accounts with that of a workload added, if that says anything. It
// does not for a service or a process of root's.
func (a Accounts) With(label string, w Workload, account Account) Accounts {
	if account.UserID == "" || account.UserID == "0" && !w.IsJob() {
		return a
	}
	if a == nil {
		a = Accounts{}
	}
	a[label] = account
	return a
}

// Describe returns each label with its account, as in "slurm_job/4 (uid 1200)".
func (a Accounts) Describe(labels []string) []string {
	described := make([]string, len(labels))
	for i, label := range labels {
		described[i] = label
		if a[label] != (Account{}) {
			described[i] += " (" + a[label].String() + ")"
		}
	}
	return described
}
