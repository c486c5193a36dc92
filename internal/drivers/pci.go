package drivers

import (
	"slices"
	"strings"
)

// virtualFunctions has the PCI device ids of virtual functions, by vendor id. In
// a virtual machine nothing else tells them from whole adapters.
var virtualFunctions = map[string][]string{
	"0x15b3": {"0x1002", "0x1004", "0x1012", "0x1014", "0x1016", "0x1018", "0x101a", "0x101c", "0x101e"}, // NVIDIA
	"0x14e4": {"0x16c1", "0x16dc", "0x1806", "0x1807", "0x1819"},                                         // Broadcom
	"0x1dd8": {"0x1003"},                                                                                 // AMD Pensando
	"0x8086": {"0x1889", "0x37cd"},                                                                       // Intel
}

// IsVirtualFunction reports whether a PCI vendor and device id, as sysfs spells
// them, are those of a virtual function.
func IsVirtualFunction(vendor, device string) bool {
	return slices.Contains(virtualFunctions[vendor], device)
}

// IsEmulatedPort reports whether a PCIe port's vendor is QEMU, whose ports claim
// 16 GT/s and 32 lanes whatever the real slot has.
func IsEmulatedPort(vendor string) bool {
	return vendor == "0x1b36"
}

// IsGPUVendor reports whether a vendor is NVIDIA, AMD, Intel or Habana. A display
// controller from any other is the server's console.
func IsGPUVendor(vendor string) bool {
	return slices.Contains([]string{"0x10de", "0x1002", "0x8086", "0x1da3"}, vendor)
}

// IsPassThrough reports whether a driver only hands its function to a guest or to a program.
func IsPassThrough(driver string) bool {
	return strings.Contains(driver, "vfio") || slices.Contains([]string{"pci-stub", "pciback", "uio_pci_generic", "igb_uio"}, driver)
}
