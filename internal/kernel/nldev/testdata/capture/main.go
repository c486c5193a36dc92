// Capture prints, as JSON, requests about the device with index 0 and the
// kernel's replies to them. It shares no code with the package under test.
package main

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"log"
	"os"
	"syscall"
)

const (
	get, dump = 0x001, 0x301
	device    = "0800010000000000"
	port      = "0800030001000000"
	badPort   = "0800030009000000"
	ofQPs     = "08004b0013000000"
	anyMode   = "08004a0000000000"
	details   = "0500610001000000"
)

type exchange struct {
	Request   string   `json:"request"`
	Datagrams []string `json:"datagrams"`
}

func main() {
	fd := must(syscall.Socket(syscall.AF_NETLINK, syscall.SOCK_RAW, 20))
	ask := func(operation, flags uint16, attributes string) exchange {
		request := append(make([]byte, 16), must(hex.DecodeString(attributes))...)
		binary.LittleEndian.PutUint32(request, uint32(len(request)))
		binary.LittleEndian.PutUint16(request[4:], 5<<10|operation)
		binary.LittleEndian.PutUint16(request[6:], flags)
		must(syscall.Write(fd, request))
		e := exchange{Request: hex.EncodeToString(request)}
		for buf := make([]byte, 32<<10); ; {
			datagram := buf[:must(syscall.Read(fd, buf))]
			e.Datagrams = append(e.Datagrams, hex.EncodeToString(datagram))
			messages := must(syscall.ParseNetlinkMessage(datagram))
			if last := messages[len(messages)-1].Header; last.Type == syscall.NLMSG_DONE || last.Flags&syscall.NLM_F_MULTI == 0 {
				return e
			}
		}
	}
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", " ")
	must(0, out.Encode(map[string]exchange{
		"qp":           ask(10, dump, device+details), // first, while batches are small
		"devices":      ask(1, dump, ""),
		"counter mode": ask(17, get, device+port+ofQPs+anyMode),
		"port":         ask(5, get, device+port),
		"counters":     ask(17, get, device+port),
		"no such port": ask(17, get, device+badPort),
		"summary":      ask(9, get, device+details),
		"cm_id":        ask(11, dump, device),
		"cq":           ask(12, dump, device),
		"mr":           ask(13, dump, device),
		"pd":           ask(14, dump, device),
		"ctx":          ask(22, dump, device),
		"srq":          ask(23, dump, device),
		"counter sets": ask(17, dump, device+ofQPs),
		"no such dump": ask(10, dump, "0800010063000000"+details),
	}))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
