package health

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

func TestEventsNameOnlyTheWorkloadsOnThePort(t *testing.T) {
	h := newHost(t)
	n := h.plug("a")
	second := *n.port
	second.Number = 2
	n.Ports = append(n.Ports, second)
	n.Users = []model.Usage{
		{Workload: job("first"), QueuePairs: []model.QueuePairCount{{Port: 0}, {Port: 1}}},
		{Workload: job("second"), QueuePairs: []model.QueuePairCount{{Port: 2}}},
		{Workload: job("unplaced"), QueuePairs: []model.QueuePairCount{{Port: 0}}},
	}
	h.scrape()
	n.Ports[1].State.Value = 1
	h.scrape("down a second unplaced")
	assert.Equal(t, 2, h.report.Events[0].Port)
}

func TestUsersThatCannotBeListedAreStillThere(t *testing.T) {
	h := newHost(t)
	vf := h.plugVirtual("vf", h.plug("pf"), model.Host).usedBy(job("1"))
	h.scrape()
	vf.usedBy().UsersListed = false
	h.quiet(3)
	vf.down()
	h.scrape()
	h.scrape("down vf 1")
	h.quiet(3)
	assert.Equal(t, "down", h.conditions(vf))

	vf.UsersListed = true
	h.scrape("recovered down vf 1")
	assert.Empty(t, h.conditions(vf))
}

func TestUsersStayBehindWhenADeviceMoves(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").usedBy(job("1"))
	h.scrape()
	n.usedBy().UsersListed = false
	n.Owner = pod
	h.quiet(2)
	n.down()
	h.scrape("down a p")
}

func TestFaultKeepsTheNamesOfThoseThatDiedOfIt(t *testing.T) {
	h := newHost(t)
	n := h.plug("a").usedBy(job("finished"))
	h.scrape()
	n.usedBy(job("killed"))
	h.accounts = map[model.Workload]model.Account{job("killed"): {UserID: "1200"}}
	h.quiet(2)
	n.down().usedBy()
	h.accounts = nil
	h.scrape("down a killed")
	h.quiet(hour)
	h.restart()
	h.scrape()
	verdicts := h.report.Devices[0].Verdicts
	fault := verdicts[slices.IndexFunc(verdicts, func(v model.Verdict) bool { return v.Holds })].Fault
	assert.Equal(t, []string{"slurm_job/killed (uid 1200)"}, fault.Accounts.Describe(fault.Workloads))
}
