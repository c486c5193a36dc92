package model

// PCIe describes the way from a physical function to the processor.
type PCIe struct {
	// Hops begins with the function's own link to its slot. Each PCIe switch above
	// it, in the card or on the board, adds one.
	Hops []PCIeHop
	// Errors are those of the function itself.
	Errors []PCIeErrors
	// Uncorrected has the non-fatal and fatal errors of both ends of every hop.
	Uncorrected []PCIeErrors
	// Gone says that the function reads as all ones, as one that is off the bus does.
	Gone bool
}

// PCIeHop is the link between one function and the port above it.
type PCIeHop struct {
	// Port is the address of the upper end.
	Port string
	// Speed is in transfers per second.
	Speed, Lanes Optional[int64]
	PCIeLimits
}

// PCIeLimits are the lower of what the two ends of a hop allow.
type PCIeLimits struct {
	SpeedLimit, LanesLimit Optional[int64]
	// PortUnknown says that the upper end's limits are hidden or made up, as in a
	// virtual machine. A link below the limits may then be all that it can do.
	PortUnknown bool
}

// PCIeErrors is the total of one severity of errors.
type PCIeErrors struct {
	// Place is a function's address, or words that name a link.
	Place, Severity string
	Total
}
