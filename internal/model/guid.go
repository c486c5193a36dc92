package model

import (
	"encoding/binary"
	"fmt"
)

// GUID identifies a node or a port of an InfiniBand fabric. 0 is none.
type GUID uint64

// String returns text such as "0xb83fd20300a10000", as InfiniBand's tools write and take it.
func (g GUID) String() string {
	return fmt.Sprintf("0x%016x", uint64(g))
}

// GUID returns that of an InfiniBand port, which is the low half of its first GID.
func (p *Port) GUID() GUID {
	if p.LinkLayer != LinkInfiniBand || len(p.GIDs) == 0 {
		return 0
	}
	gid := p.GIDs[0].As16()
	return GUID(binary.BigEndian.Uint64(gid[8:]))
}
