package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/capture"
	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/direct"
)

func captureCommand(from *reader) *cobra.Command {
	var keepNames bool
	cmd := &cobra.Command{
		Use:   "capture FILE",
		Short: "Write this host's evidence to a new .tar.gz, without its names and addresses",
		Args:  cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			options := capture.Options{Redact: !keepNames, Rdmactl: version}
			if !from.readsHost() {
				options.StatusFile = from.statusFile
			}
			host := direct.NewReader(from.root)
			defer host.Close()
			made, err := host.Capture(options)
			if err != nil {
				return err
			}
			mode, names := os.FileMode(0o644), "Names, addresses and serial numbers are replaced."
			if keepNames {
				mode, names = 0o600, "It has this host's names, addresses and serial numbers, so do not publish it."
			}
			if err := writeNew(args[0], made.Archive, mode); err != nil {
				return err
			}
			lines := []string{fmt.Sprintf("Wrote %s: %s, %s.", args[0], english.Plural(made.Devices, "device", ""), humanize.Bytes(uint64(len(made.Archive)))), names}
			for _, omission := range made.Omissions {
				lines = append(lines, "It lacks "+omission+".")
			}
			return printLines(lines)
		},
	}
	cmd.Flags().BoolVar(&keepNames, "no-redact", false, "keep names, addresses and serial numbers, as for a vendor's ticket")
	return cmd
}

// writeNew replaces no file, and follows no link that another user has left in a shared directory.
func writeNew(name string, data []byte, mode os.FileMode) error {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err := errors.Join(err, f.Close()); err != nil {
		return errors.Join(err, os.Remove(name))
	}
	return nil
}
