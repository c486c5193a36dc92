package model

// Reason is a value of the attribute rdma.fault.reason.
type Reason string

// The reasons.
const (
	ReasonNoLink          Reason = "no_link"
	ReasonDisabled        Reason = "disabled"
	ReasonNoSubnetManager Reason = "no_subnet_manager"
	ReasonNoAddress       Reason = "no_address"
	ReasonFunctionDown    Reason = "function_down"
	ReasonFalls           Reason = "falls"
	ReasonSpeed           Reason = "speed"
	ReasonBondMember      Reason = "bond_member"
	ReasonPCIe            Reason = "pcie"
	ReasonOffTheBus       Reason = "off_the_bus"
	ReasonFirmware        Reason = "firmware"
	ReasonSymbolErrors    Reason = "symbol_errors"
	ReasonReceiveErrors   Reason = "receive_errors"
	ReasonPaused          Reason = "paused"
	ReasonPausing         Reason = "pausing"
	ReasonTimeouts        Reason = "timeouts"
	ReasonRetriesExceeded Reason = "retries_exceeded"
	ReasonFirmwareVersion Reason = "firmware_version"
	ReasonNoCable         Reason = "no_cable"
	ReasonBadSignal       Reason = "bad_signal"
	ReasonLinkSettings    Reason = "link_settings"
	ReasonModule          Reason = "module"
	ReasonPower           Reason = "power"
	ReasonTemperature     Reason = "temperature"
	ReasonLight           Reason = "light"
	ReasonFirmwareFault   Reason = "firmware_fault"
	ReasonMTU             Reason = "mtu"
	ReasonPFC             Reason = "pfc"
)

// IsBeyondTheCable reports whether the cause lies in the fabric or at a peer.
func (r Reason) IsBeyondTheCable() bool {
	return r == ReasonNoSubnetManager || r == ReasonPaused || r == ReasonTimeouts || r == ReasonRetriesExceeded
}

// Advice says what to do about each reason. Events and alerts all take it from here.
var Advice = map[Reason]string{
	ReasonNoLink:          "check the cable and the switch port",
	ReasonDisabled:        "check who disabled the port or its interface, and that its cable is plugged in",
	ReasonNoSubnetManager: "check that the subnet manager is running and can reach the port",
	ReasonNoAddress:       "check that its network interface has an address",
	ReasonFunctionDown:    "check the function's link state in `ip link show` of its parent",
	ReasonFalls:           "reseat or replace the cable or the optic",
	ReasonSpeed:           "check the cable and the switch port's settings",
	ReasonBondMember:      "check that member's cable and switch port",
	ReasonPCIe:            "reseat the adapter, and check its riser and the slot's settings",
	ReasonOffTheBus:       "power-cycle the host, and reseat or replace the adapter if that recurs",
	ReasonFirmware:        "look in the kernel log, then reset the adapter or reboot the host",
	ReasonSymbolErrors:    "clean or replace the cable or the optic",
	ReasonReceiveErrors:   "clean or replace the cable or the optic",
	ReasonPaused:          "look for congestion or a pause storm at the switch and at the receiving hosts",
	ReasonPausing:         "look for a slow PCIe link or a stuck receiver on this host",
	ReasonTimeouts:        "check that the peers are up, then look for a switch or route on the way that drops packets",
	ReasonRetriesExceeded: "check the peers and the way to them, then restart the job, since the connection does not recover",
	ReasonFirmwareVersion: "install the firmware that the other adapters have",
	ReasonNoCable:         "plug the cable in, or reseat it",
	ReasonBadSignal:       "clean or replace the cable or the optic",
	ReasonLinkSettings:    "give the port and the switch port the same speed and FEC settings",
	ReasonModule:          "reseat the cable or the optic, or replace it with a supported one",
	ReasonPower:           "check the slot's power and the adapter's power cable, and that the optic is supported",
	ReasonTemperature:     "check the airflow around the adapter and its optic",
	ReasonLight:           "clean the fibre and its connectors, then replace the optic at the end that sends",
	ReasonFirmwareFault:   "look in the kernel log, then reset the adapter or reboot the host",
	ReasonMTU:             "give it the MTU that the other ports have",
	ReasonPFC:             "give it the PFC priorities that the other ports have",
}
