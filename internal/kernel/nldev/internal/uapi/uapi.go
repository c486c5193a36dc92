// Package uapi holds the numbers of Linux's rdma/rdma_netlink.h that the
// client and its fake kernel use.
package uapi

// Command is a netlink message type: a client's number and an operation.
type Command uint16

// nldev is RDMA_NL_NLDEV, in the client's bits of a message type.
const nldev Command = 5 << 10

// The RDMA_NLDEV_CMD_ operations. None needs a privilege or changes anything.
const (
	CmdGet        = nldev | 1
	CmdPortGet    = nldev | 5
	CmdResGet     = nldev | 9
	CmdResQPGet   = nldev | 10
	CmdResCMIDGet = nldev | 11
	CmdResCQGet   = nldev | 12
	CmdResMRGet   = nldev | 13
	CmdResPDGet   = nldev | 14
	CmdStatGet    = nldev | 17
	CmdResCtxGet  = nldev | 22
	CmdResSRQGet  = nldev | 23
)

// Attr is the type of a netlink attribute.
type Attr uint16

// The RDMA_NLDEV_ATTR_ types.
const (
	DevIndex           Attr = 1
	DevName            Attr = 2
	PortIndex          Attr = 3
	LID                Attr = 9
	PortState          Attr = 12
	PortPhysState      Attr = 13
	Summary            Attr = 15
	SummaryEntry       Attr = 16
	SummaryEntryName   Attr = 17
	SummaryEntryCurr   Attr = 18
	QP                 Attr = 19
	QPEntry            Attr = 20
	LQPN               Attr = 21
	RQPSN              Attr = 23
	SQPSN              Attr = 24
	State              Attr = 27
	PID                Attr = 28
	KernName           Attr = 29
	CMID               Attr = 30
	CMIDEntry          Attr = 31
	DstAddr            Attr = 34
	CQ                 Attr = 35
	CQEntry            Attr = 36
	MR                 Attr = 40
	MREntry            Attr = 41
	MRLen              Attr = 45
	PD                 Attr = 46
	PDEntry            Attr = 47
	NetdevName         Attr = 51
	PDN                Attr = 60
	CQN                Attr = 61
	MRN                Attr = 62
	CMIDN              Attr = 63
	CtxN               Attr = 64
	StatMode           Attr = 74
	StatRes            Attr = 75
	StatCounter        Attr = 77
	StatCounterEntry   Attr = 78
	StatCounterID      Attr = 79
	HWCounters         Attr = 80
	HWCounterEntry     Attr = 81
	HWCounterEntryName Attr = 82
	HWCounterEntryVal  Attr = 83
	Ctx                Attr = 86
	CtxEntry           Attr = 87
	SRQ                Attr = 88
	SRQEntry           Attr = 89
	SRQN               Attr = 90
	DriverDetails      Attr = 97
)

// Table is the layout of a dump: each message holds one List of Entry
// attributes, and each of those holds its ID.
type Table struct {
	Command         Command
	List, Entry, ID Attr
}

// Objects has the table of each object type, by its name in a summary.
var Objects = map[string]Table{
	"pd":    {CmdResPDGet, PD, PDEntry, PDN},
	"cq":    {CmdResCQGet, CQ, CQEntry, CQN},
	"qp":    {CmdResQPGet, QP, QPEntry, LQPN},
	"cm_id": {CmdResCMIDGet, CMID, CMIDEntry, CMIDN},
	"mr":    {CmdResMRGet, MR, MREntry, MRN},
	"ctx":   {CmdResCtxGet, Ctx, CtxEntry, CtxN},
	"srq":   {CmdResSRQGet, SRQ, SRQEntry, SRQN},
}

// CounterSets is the table of counter sets that are bound to queue pairs.
var CounterSets = Table{CmdStatGet, StatCounter, StatCounterEntry, StatCounterID}

// QPStates names the values of enum ib_qp_state as `rdma resource` does.
var QPStates = []string{"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"}

// Linux's numbers for the families of address that rdma_cm connects to.
const (
	FamilyIPv4       = 2
	FamilyIPv6       = 10
	FamilyInfiniBand = 27
)
