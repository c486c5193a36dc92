package sysfs

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path"
	"strings"
)

// This file reads what decides whether an adapter can reach a GPU's memory.

// ACS is a PCI function's capability for access control services.
type ACS struct {
	Present             bool
	Capability, Control uint16
}

// The bits of ACS.Control that send traffic between peers up to the root complex.
const (
	ACSRequestRedirect    = 1 << 2
	ACSCompletionRedirect = 1 << 3
)

// Redirects reports whether traffic between peers is sent up to the root complex.
func (a ACS) Redirects() bool {
	return a.Control&(ACSRequestRedirect|ACSCompletionRedirect) != 0
}

// ErrConfigHidden says that the kernel shows only the header of a configuration space.
var ErrConfigHidden = errors.New("only root may read PCI capabilities")

// The layout of a configuration space.
const (
	ConfigHeaderSize = 64
	extendedStart    = 0x100
	configSize       = 0x1000
	acsID            = 0x000d
)

// ACS reads the capability of the function in a directory.
func (t *Tree) ACS(function string) (ACS, error) {
	config, err := os.Open(t.Abs(function + "/config"))
	if err != nil {
		return ACS{}, err
	}
	defer config.Close()
	return ParseACS(config)
}

// ParseACS follows the list of extended capabilities. It reads no other register,
// since some devices do not survive a read of their whole space.
func ParseACS(config io.ReaderAt) (ACS, error) {
	word := func(offset uint32) (uint32, error) {
		var b [4]byte
		_, err := config.ReadAt(b[:], int64(offset))
		return binary.LittleEndian.Uint32(b[:]), err
	}
	if _, err := word(ConfigHeaderSize); errors.Is(err, io.EOF) {
		return ACS{}, ErrConfigHidden
	}
	offset := uint32(extendedStart)
	for range (configSize - extendedStart) / 8 { // A damaged list may be a ring.
		header, err := word(offset)
		switch {
		case errors.Is(err, io.EOF): // Conventional PCI has no extended space.
			return ACS{}, nil
		case err != nil:
			return ACS{}, err
		case header&0xffff == acsID:
			registers, err := word(offset + 4)
			return ACS{Present: true, Capability: uint16(registers), Control: uint16(registers >> 16)}, err
		}
		offset = header >> 20 &^ 3
		if offset < extendedStart {
			break
		}
	}
	return ACS{}, nil
}

// Config returns a configuration space that holds this capability and nothing else.
func (a ACS) Config() []byte {
	config := make([]byte, extendedStart)
	if !a.Present {
		return config
	}
	const version = 1 << 16
	config = binary.LittleEndian.AppendUint32(config, acsID|version)
	return binary.LittleEndian.AppendUint32(config, uint32(a.Capability)|uint32(a.Control)<<16)
}

// IOMMU returns the number and the type, such as "identity" or "DMA-FQ", of a function's
// IOMMU group. Both are empty without an IOMMU, and the type is before Linux 5.3.
func (t *Tree) IOMMU(function string) (group, kind string) {
	dir, ok := t.follow(function + "/iommu_group")
	if !ok {
		return "", ""
	}
	return path.Base(dir), t.text(dir + "/type")
}

// GPUs returns the directories of all GPUs.
func (t *Tree) GPUs() (gpus []string) {
	for _, address := range t.names(busDir) {
		function, _ := t.follow(busDir + "/" + address)
		if isGPU, _ := t.isGPU(function); isGPU {
			gpus = append(gpus, function)
		}
	}
	return gpus
}

// Bridges returns the directories of the PCI functions above one, the nearest first.
func Bridges(function string) (bridges []string) {
	for dir := path.Dir(function); isFunction(dir); dir = path.Dir(dir) {
		bridges = append(bridges, dir)
	}
	return bridges
}

// Module reports whether a kernel module is loaded, and whether its licence is proprietary.
func (t *Tree) Module(name string) (loaded, proprietary bool) {
	return t.Exists("module/" + name), strings.Contains(t.text("module/"+name+"/taint"), "P")
}
