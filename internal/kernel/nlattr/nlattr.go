// Package nlattr picks single attributes out of a netlink message.
package nlattr

import "github.com/mdlayher/netlink"

// Find returns the payload at the end of a path of nested attributes. It returns
// nil if there is none, or if the attributes are malformed.
func Find(attributes []byte, path ...uint16) []byte {
	if len(path) == 0 {
		return attributes
	}
	decoder, err := netlink.NewAttributeDecoder(attributes)
	for err == nil && decoder.Next() {
		if decoder.Type() == path[0] {
			return Find(decoder.Bytes(), path[1:]...)
		}
	}
	return nil
}
