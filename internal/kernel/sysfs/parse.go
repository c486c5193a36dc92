package sysfs

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
)

// blanks are what may surround a value. Copies can hold a carriage return.
const blanks = " \t\r\n\x00"

// errRange is for a counter of 2^63 or more. Drivers use all ones for a value
// that they do not have, and no real total comes near.
var errRange = fmt.Errorf("the value is 2^63 or more: %w", errors.ErrUnsupported)

// errNoAgent is for the counters of a port without a performance management agent.
var errNoAgent = fmt.Errorf("the port has no such counters: %w", errors.ErrUnsupported)

func errContent(data []byte, want string) error {
	return fmt.Errorf("the file holds %.40q, not %s", bytes.Trim(data, blanks), want)
}

// ParseCounter reads a decimal counter. It runs for every counter in every
// scrape, and so does without the copy that strconv would need.
func ParseCounter(data []byte) (int64, error) {
	digits := bytes.TrimSpace(data)
	if len(digits) == 0 {
		return 0, errContent(data, "a number")
	}
	var n int64
	for _, c := range digits {
		digit := int64(c) - '0'
		if digit < 0 || digit > 9 {
			if string(digits) == "N/A (no PMA)" {
				return 0, errNoAgent
			}
			return 0, errContent(data, "a number")
		}
		if n >= math.MaxInt64/10 && n > (math.MaxInt64-digit)/10 {
			return 0, errRange
		}
		n = n*10 + digit
	}
	return n, nil
}

// ParseState reads the number of a state such as "4: ACTIVE". The label is
// ignored, so that states that the kernel adds later come through.
func ParseState(data []byte) (int, error) {
	number, _, _ := bytes.Cut(data, []byte(":"))
	n, err := ParseCounter(number)
	if err != nil || n > math.MaxUint8 {
		return 0, errContent(data, `a state such as "4: ACTIVE"`)
	}
	return int(n), nil
}

// ParseLID reads a LID such as "0x2a".
func ParseLID(data []byte) (int, error) {
	n, err := strconv.ParseUint(string(bytes.Trim(data, blanks)), 0, 31)
	if err != nil {
		return 0, errContent(data, `a LID such as "0x2a"`)
	}
	return int(n), nil
}

// Rate is a link's nominal speed. Its fields are 0 where the kernel does not say.
type Rate struct {
	BitsPerSecond int64
	Lanes         int
}

// ParseRate reads a rate such as "2.5 Gb/sec (1X SDR)". Drivers that have no
// speed to tell leave the file empty or write "0 GB/sec".
func ParseRate(data []byte) (Rate, error) {
	text := bytes.Trim(data, blanks)
	if len(text) == 0 {
		return Rate{}, nil
	}
	number, rest, _ := bytes.Cut(text, []byte(" "))
	bits, ok := parseGiga(number)
	if !ok || bits != 0 && !bytes.HasPrefix(rest, []byte("Gb/sec")) {
		return Rate{}, errContent(data, `a rate such as "400 Gb/sec (4X NDR)"`)
	}
	rate := Rate{BitsPerSecond: bits}
	_, width, _ := bytes.Cut(rest, []byte("("))
	if lanes, _, found := bytes.Cut(width, []byte("X")); found {
		if n, err := ParseCounter(lanes); err == nil && n <= math.MaxUint8 {
			rate.Lanes = int(n)
		}
	}
	return rate, nil
}

// ParseLinkSpeed reads a PCIe speed such as "32.0 GT/s PCIe" as transfers per
// second. It returns 0 for the kernel's "Unknown".
func ParseLinkSpeed(data []byte) (int64, error) {
	if bytes.HasPrefix(data, []byte("Unknown")) {
		return 0, nil
	}
	number, rest, _ := bytes.Cut(data, []byte(" "))
	speed, ok := parseGiga(number)
	if !ok || !bytes.HasPrefix(rest, []byte("GT/s")) {
		return 0, errContent(data, `a speed such as "32.0 GT/s PCIe"`)
	}
	return speed, nil
}

// AllOnes is the width that a PCI function has if it does not answer.
const AllOnes = 63

// ParseLinkWidth reads a number of PCIe lanes, or AllOnes. It returns 0 for any
// other width that no link has.
func ParseLinkWidth(data []byte) (int64, error) {
	const widest = 32
	lanes, err := ParseCounter(data)
	if err != nil || lanes > widest && lanes != AllOnes {
		return 0, err
	}
	return lanes, nil
}

func parseGiga(number []byte) (int64, bool) {
	const largest = 1e6
	f, err := strconv.ParseFloat(string(number), 64)
	if err != nil || !(f >= 0 && f <= largest) {
		return 0, false
	}
	return int64(math.Round(f * 1e9)), true
}

// ParseAER reads the total from one of a PCI function's aer_dev_* files.
func ParseAER(data []byte) (int64, error) {
	_, total, found := bytes.Cut(data, []byte("TOTAL_ERR_"))
	if !found {
		return 0, errContent(data, "a list of errors with a total")
	}
	total, _, _ = bytes.Cut(total, []byte("\n"))
	_, number, _ := bytes.Cut(total, []byte(" "))
	return ParseCounter(number)
}

// ParseTrafficClass reads the tc/N/traffic_class file of NVIDIA's driver, which
// has a line "Global tclass=106" if one class is forced on all traffic. It
// returns -1 if none is.
func ParseTrafficClass(data []byte) (int, error) {
	_, class, found := bytes.Cut(data, []byte("Global tclass="))
	if !found {
		return -1, nil
	}
	class, _, _ = bytes.Cut(class, []byte("\n"))
	n, err := ParseCounter(class)
	if err != nil || n > math.MaxUint8 {
		return 0, errContent(data, `a class such as "Global tclass=106"`)
	}
	return int(n), nil
}
