package slurm

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// prefix begins the reason of each node that we have taken out of service. Slurm
// itself only appends to such a reason.
const prefix = "rdmactl: "

// subjectPattern finds "mlx5_0 port 1" or "mlx5_0" in one of our reasons.
var subjectPattern = regexp.MustCompile(`^` + prefix + `(\S+(?: port \d+)?) is `)

// speedPattern finds the best speed of a degraded link in one of our reasons.
var speedPattern = regexp.MustCompile(`, not the ([\d.]+) Gb/s it `)

// Node is what Slurm says of one node.
type Node struct {
	Name string
	// States has the base state and the flags, such as idle and drain.
	States []string
	// Changed is when the reason was set, to the second. It sorts as text.
	Changed string
	Reason  string
}

func (n Node) is(states ...string) bool {
	return slices.ContainsFunc(n.States, func(state string) bool { return slices.Contains(states, state) })
}

// isOurs reports whether a health check has taken the node out of service.
func (n Node) isOurs() bool {
	return n.is("drain", "fail") && strings.HasPrefix(n.Reason, prefix)
}

// subject returns the port or device in our reason, or "" if that names none.
func (n Node) subject() string {
	if match := subjectPattern.FindStringSubmatch(n.Reason); match != nil {
		return match[1]
	}
	return ""
}

// formerSpeed returns the Gb/s that our reason says the port has had, or 0.
func (n Node) formerSpeed() float64 {
	match := speedPattern.FindStringSubmatch(n.Reason)
	if match == nil {
		return 0
	}
	gbps, _ := strconv.ParseFloat(match[1], 64) // Other text gives 0.
	return gbps
}

// census is this node's place in the cluster.
type census struct {
	self Node
	// total is the number of nodes, and limit how many of them may be ours.
	total, limit int
	// ours is how many are, and ahead how many of those were taken out before this one.
	ours, ahead int
}

// takeCensus reports false if the node is not listed. Nodes that are powered down do not
// count: no check runs on them to release them, and a cloud may list thousands.
func takeCensus(nodes []Node, name string, maxPercent int) (c census, listed bool) {
	i := slices.IndexFunc(nodes, func(n Node) bool { return n.Name == name })
	if i < 0 {
		return census{}, false
	}
	c.self = nodes[i]
	for _, n := range nodes {
		if n.Name != name && n.is("powered_down", "powering_down") {
			continue
		}
		c.total++
		if !n.isOurs() {
			continue
		}
		c.ours++
		if cmp.Or(strings.Compare(n.Changed, c.self.Changed), strings.Compare(n.Name, name)) < 0 {
			c.ahead++
		}
	}
	c.limit = max(1, c.total*maxPercent/100)
	return c, true
}
