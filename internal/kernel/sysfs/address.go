package sysfs

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
)

// A GID table has up to 1,024 slots, and only a read tells which are in use.
// The kernel gives a new GID the lowest free slot, so once the last one in use
// is known, little beyond it needs a look, but for GIDs that came and went.
const (
	wideGIDGap   = 64
	narrowGIDGap = 4
)

// Addresses are those of one port. The zero value is ready for ReadAddresses.
type Addresses struct {
	// GIDs are distinct, with the one that peers most likely use first.
	GIDs []netip.Addr
	// Interface is the network interface of the first slot that has one.
	Interface string
	// end is the slot at which the next reading may stop.
	end int
	// narrow says that the next reading need not look far beyond end.
	narrow bool
}

// Widened returns a with the next reading looking as far as the first did.
func (a Addresses) Widened() Addresses {
	a.narrow = false
	return a
}

// ReadAddresses returns the addresses of the port in a directory, given what
// they were before. The kernel answers from its cache, without firmware. With
// an error it also returns the addresses in the slots that it could read.
func (t *Tree) ReadAddresses(port string, before Addresses) (now Addresses, err error) {
	gap := wideGIDGap
	if before.narrow {
		gap = narrowGIDGap
	}
	end := max(before.end, gap)
	for slot := 0; slot < end; slot++ {
		gid, slotErr := t.gid(port, slot)
		err = cmp.Or(err, slotErr)
		if gid.IsValid() {
			end, now.end = max(end, slot+1+gap), slot+1+narrowGIDGap
			if !slices.Contains(now.GIDs, gid) {
				now.GIDs = append(now.GIDs, gid)
			}
		}
		if now.Interface == "" && (gid.IsValid() || slot == 0) {
			now.Interface = t.slotInterface(port, slot)
		}
	}
	slices.SortStableFunc(now.GIDs, func(a, b netip.Addr) int { return cmp.Compare(rank(a), rank(b)) })
	now.narrow = err == nil
	return now, err
}

// gid returns the zero Addr for a slot that is not in use.
func (t *Tree) gid(port string, slot int) (netip.Addr, error) {
	text, err := t.Text(port + "/gids/" + strconv.Itoa(slot))
	if text == "" {
		return netip.Addr{}, err
	}
	gid, err := netip.ParseAddr(text)
	if err != nil || !gid.Is6() {
		return netip.Addr{}, errContent([]byte(text), "a GID")
	}
	// InfiniBand shows an unused slot as the subnet's prefix alone.
	if bytes := gid.As16(); [8]byte(bytes[8:]) == [8]byte{} {
		return netip.Addr{}, nil
	}
	return gid, nil
}

// FirstInterface returns the network interface of a port's first GID slot.
func (t *Tree) FirstInterface(port string) string {
	return t.slotInterface(port, 0)
}

func (t *Tree) slotInterface(port string, slot int) string {
	return t.text(port + "/gid_attrs/ndevs/" + strconv.Itoa(slot))
}

// rank orders GIDs as RoCE applications choose them.
func rank(gid netip.Addr) int {
	switch {
	case gid.Is4In6():
		return 0
	case !gid.IsLinkLocalUnicast():
		return 1
	default:
		return 2
	}
}
