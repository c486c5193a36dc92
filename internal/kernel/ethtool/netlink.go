package ethtool

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"syscall"

	"github.com/mdlayher/genetlink"
	"github.com/mdlayher/netlink"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/nlattr"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Each request in this file asks the firmware under the lock for all network
// configuration, about an interface in the namespace of the process.

// These are from linux/ethtool_netlink.h.
const (
	requestHeader = 1
	headerName    = 2
	headerFlags   = 3
	flagCompact   = 1 << 0
	flagStats     = 1 << 2

	getLinkState = 6
	linkExtState = 5
	linkSubstate = 6

	getFEC           = 29
	fecStats         = 5
	fecUncorrectable = 3

	getModule     = 31
	moduleOffset  = 2
	moduleLength  = 3
	modulePage    = 4
	moduleAddress = 6
	moduleData    = 7
)

// troubles has a reason for each value of enum ethtool_link_ext_state.
var troubles = [...]model.Reason{
	model.ReasonLinkSettings, // autonegotiation
	model.ReasonBadSignal,    // link training
	model.ReasonLinkSettings, // logical mismatch, such as of FEC
	model.ReasonBadSignal,    // signal integrity
	model.ReasonNoCable,
	model.ReasonModule,    // an unsupported cable
	model.ReasonModule,    // its EEPROM
	model.ReasonBadSignal, // calibration
	model.ReasonPower,
	model.ReasonTemperature,
	model.ReasonModule,
}

// Trouble returns the adapter's reason why a link is down, or nothing if it has none.
func Trouble(iface string) (model.Reason, error) {
	reply, err := ask(getLinkState, iface, 0, nil)
	if err != nil {
		return "", unlessUnsupported(err)
	}
	return troubleOf(nlattr.Find(reply, linkExtState), nlattr.Find(reply, linkSubstate)), nil
}

func troubleOf(state, substate []byte) model.Reason {
	const autonegotiation, noPartner, noPartnerInForcedMode = 0, 1, 4
	switch {
	case len(state) != 1 || int(state[0]) >= len(troubles):
		return ""
	case state[0] == autonegotiation && len(substate) == 1 && (substate[0] == noPartner || substate[0] == noPartnerInForcedMode):
		return "" // That is all that a link without a far end can say.
	default:
		return troubles[state[0]]
	}
}

// UncorrectableBlocks returns how many blocks FEC could not correct, if the driver counts them.
func UncorrectableBlocks(iface string) (model.Optional[int64], error) {
	reply, err := ask(getFEC, iface, flagCompact|flagStats, nil)
	if err != nil {
		return model.Optional[int64]{}, unlessUnsupported(err)
	}
	// The total comes first, and then each lane's part.
	if values := nlattr.Find(reply, fecStats, fecUncorrectable); len(values) >= valueSize {
		total := binary.NativeEndian.Uint64(values)
		return model.Optional[int64]{Value: int64(total), Valid: total <= math.MaxInt64}, nil
	}
	return model.Optional[int64]{}, nil
}

// ReadModule returns bytes from one half of a page of a module's memory. It needs CAP_NET_ADMIN.
func ReadModule(iface string, page uint8, offset, length int) ([]byte, error) {
	reply, err := ask(getModule, iface, 0, func(e *netlink.AttributeEncoder) {
		const i2cAddress = 0x50
		e.Uint32(moduleOffset, uint32(offset))
		e.Uint32(moduleLength, uint32(length))
		e.Uint8(modulePage, page)
		e.Uint8(moduleAddress, i2cAddress)
	})
	return nlattr.Find(reply, moduleData), err
}

// ask makes one request on a socket of its own, and returns the reply's attributes.
func ask(command uint8, iface string, flags uint32, arguments func(*netlink.AttributeEncoder)) ([]byte, error) {
	conn, err := genetlink.Dial(nil)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	family, err := conn.GetFamily("ethtool")
	if errors.Is(err, syscall.ENOENT) { // Linux has it from 5.6 on.
		return nil, syscall.EOPNOTSUPP
	} else if err != nil {
		return nil, err
	}

	e := netlink.NewAttributeEncoder()
	e.Nested(requestHeader, func(header *netlink.AttributeEncoder) error {
		header.String(headerName, iface)
		header.Uint32(headerFlags, flags)
		return nil
	})
	if arguments != nil {
		arguments(e)
	}
	data, err := e.Encode()
	if err != nil {
		return nil, err
	}
	replies, err := conn.Execute(genetlink.Message{Header: genetlink.Header{Command: command, Version: family.Version}, Data: data}, family.ID, netlink.Request)
	if err != nil || len(replies) == 0 {
		return nil, fmt.Errorf("ask ethtool about %q: %w", iface, cmp.Or[error](err, syscall.ENODATA))
	}
	return replies[0].Data, nil
}

func unlessUnsupported(err error) error {
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}
