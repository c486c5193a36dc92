package status

import "github.com/otel-rdma/rdmareceiver/internal/model"

// Cable is what is known of one cable of a link. A bond has several.
type Cable struct {
	Interface string `json:"interface,omitempty"`
	MTU       int    `json:"mtu,omitempty"`
	// PFC has the priorities with priority flow control on.
	PFC      []int                `json:"pfc,omitempty"`
	Neighbor model.Neighbor       `json:"neighbor,omitzero"`
	Module   model.ModuleIdentity `json:"module,omitzero"`
	// Temperature is the module's, in degrees Celsius.
	Temperature float64 `json:"temperature,omitempty"`
	Lanes       []Lane  `json:"lanes,omitempty"`
}

// Lane has the light on one lane of an optic, in watts. It is 0 if there is none.
type Lane struct {
	Number   int     `json:"lane"`
	Received float64 `json:"received"`
	Sent     float64 `json:"sent"`
}

// cableOf returns nil if nothing is known of the link's cable.
func cableOf(l *model.Link) *Cable {
	if !l.MTU.Valid && !l.Module.Temperature.Valid && l.Neighbor == (model.Neighbor{}) && l.Module.ModuleIdentity == (model.ModuleIdentity{}) {
		return nil
	}
	c := &Cable{
		Interface: l.Interface, MTU: l.MTU.Value, PFC: l.Priorities(),
		Neighbor: l.Neighbor, Module: l.Module.ModuleIdentity, Temperature: l.Module.Temperature.Value,
	}
	for _, lane := range l.Module.Lanes {
		c.Lanes = append(c.Lanes, Lane{lane.Number, lane.Power[model.Receive], lane.Power[model.Transmit]})
	}
	return c
}
