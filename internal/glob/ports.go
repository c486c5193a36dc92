package glob

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// PortPattern names ports. It is a Pattern on devices, which may end with one port as an item
// of NCCL_IB_HCA does, such as "mlx4_0:2". It may also be a node GUID or a PCI address.
type PortPattern string

var (
	// guid has the forms that sysfs and ibstat print.
	guid       = regexp.MustCompile(`(?i)^(?:0x)?((?:[[:xdigit:]]{4}:?){3}[[:xdigit:]]{4})$`)
	pciAddress = regexp.MustCompile(`^[[:xdigit:]]+:[[:xdigit:]]{2}:[[:xdigit:]]{2}\.[0-7]$`)
)

// UnmarshalText drops the "=" with which NCCL_IB_HCA may begin, and writes a GUID or an
// address as sysfs does.
func (p *PortPattern) UnmarshalText(text []byte) error {
	*p = PortPattern(strings.TrimPrefix(string(text), "="))
	if match := guid.FindStringSubmatch(string(*p)); match != nil {
		digits := strings.ReplaceAll(match[1], ":", "")
		*p = PortPattern(digits[:4] + ":" + digits[4:8] + ":" + digits[8:12] + ":" + digits[12:])
	}
	if p.IsID() {
		*p = PortPattern(strings.ToLower(string(*p)))
	}
	return nil
}

// IsID reports whether the pattern is a node GUID or a PCI address.
func (p PortPattern) IsID() bool {
	return strings.Count(string(p), ":") > 1 && (guid.MatchString(string(p)) || pciAddress.MatchString(string(p)))
}

// Split returns the pattern on devices, and the port or else 0.
func (p PortPattern) Split() (device Pattern, port int) {
	name, number, _ := strings.Cut(string(p), ":")
	port, err := strconv.Atoi(number)
	if err != nil || port < 1 {
		return Pattern(p), 0
	}
	return Pattern(name), port
}

// Validate reports a malformed pattern.
func (p PortPattern) Validate() error {
	device, _ := p.Split()
	return device.Validate()
}

// PortList is a set of PortPatterns.
type PortList []PortPattern

// Ports returns the list with some entries.
func Ports(entries []string) (l PortList) {
	for _, entry := range entries {
		l = append(l, PortPattern(entry))
	}
	return l
}

// Strings returns the list's entries.
func (l PortList) Strings() (entries []string) {
	for _, p := range l {
		entries = append(entries, string(p))
	}
	return entries
}

// Match reports whether the list names a port of a device, or with port 0 the whole
// device. ids are the device's GUID and PCI address.
func (l PortList) Match(name string, port int, ids ...string) bool {
	return slices.ContainsFunc(l, func(p PortPattern) bool {
		device, only := p.Split()
		return slices.Contains(ids, string(p)) || name != "" && (only == 0 || only == port) && List{device}.Match(name)
	})
}

// Devices returns the patterns on names, without their ports.
func (l PortList) Devices() (devices List) {
	for _, p := range l {
		if device, _ := p.Split(); !p.IsID() && !slices.Contains(devices, device) {
			devices = append(devices, device)
		}
	}
	return devices
}
