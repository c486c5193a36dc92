package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/charmbracelet/x/term"
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/capture"
	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/direct"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

// standardOutput is the name for it on the command line.
const standardOutput = "-"

func captureCommand(from *reader) *cobra.Command {
	var keepNames bool
	cmd := &cobra.Command{
		Use:   "capture FILE",
		Short: "Write this host's evidence to a new .tar.gz, without its names and addresses",
		Long: "Write this host's evidence to a new .tar.gz, without its names and addresses.\n" +
			"If FILE is -, it goes to the standard output, as in `kubectl exec POD -- rdmactl capture - >node.tar.gz`.",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name the one file to write, as in `rdmactl capture node.tar.gz`")
			}
			file := args[0]
			if file == standardOutput && term.IsTerminal(os.Stdout.Fd()) {
				return errors.New("a terminal would garble the capture: redirect the output, and do not give kubectl or ssh -t")
			}
			if from.namedFile {
				if _, err := status.Load(from.statusFile); err != nil {
					return err
				}
			}
			host := direct.NewReader(from.root)
			defer host.Close()
			made, err := host.Capture(capture.Options{Redact: !keepNames, StatusFile: from.statusFile, Rdmactl: version})
			if err != nil {
				return err
			}
			return deliver(made, file, keepNames)
		},
	}
	cmd.Flags().BoolVar(&keepNames, "no-redact", false, "keep names, addresses and serial numbers, as for a vendor's ticket")
	return cmd
}

// deliver writes a capture, and says what is in it.
func deliver(made *capture.Capture, file string, hasNames bool) (err error) {
	mode, names := os.FileMode(0o644), "Names, addresses and serial numbers are replaced."
	if hasNames {
		mode, names = 0o600, "It has this host's names, addresses and serial numbers, so do not publish it."
	}
	summary := os.Stdout
	if file == standardOutput {
		file, summary = "the capture", os.Stderr
		_, err = os.Stdout.Write(made.Archive)
	} else {
		err = writeNew(file, made.Archive, mode)
	}
	if err != nil {
		return err
	}
	lines := []string{fmt.Sprintf("Wrote %s: %s, %s.", file, english.Plural(made.Devices, "device", ""), humanize.Bytes(uint64(len(made.Archive)))), names}
	for _, omission := range made.Omissions {
		lines = append(lines, "It lacks "+omission+".")
	}
	_, err = fmt.Fprintln(summary, strings.Join(lines, "\n"))
	return err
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
