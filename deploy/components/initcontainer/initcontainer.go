// Package initcontainer gives otelcol-rdma the commands that init containers need,
// because the image has no shell, chown or cp:
//
//	otelcol-rdma chown-storage UID:GID MODE DIRECTORY
//	otelcol-rdma copy-rdmactl FILE
//
// ocb's main function cannot be given a command. But it calls a converter's
// NewFactory before it reads the command line, so this has the form of a converter.
package initcontainer

import (
	"context"
	"fmt"
	"os"

	"go.opentelemetry.io/collector/confmap"
)

// NewFactory runs a command and exits, if the command line names one. Otherwise it
// returns a converter that changes nothing.
func NewFactory() confmap.ConverterFactory {
	switch args := os.Args[1:]; {
	case len(args) == 4 && args[0] == "chown-storage":
		if err := chown(args[1], args[2], args[3]); err != nil {
			fmt.Fprintln(os.Stderr, "The collector may be unable to write in", args[3]+":", err)
		}
		os.Exit(0) // Any other status would keep the collector from starting.
	case len(args) == 2 && args[0] == "copy-rdmactl":
		if err := copyRdmactl(args[1]); err != nil {
			fmt.Fprintln(os.Stderr, "Cannot copy rdmactl:", err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	return confmap.NewConverterFactory(func(confmap.ConverterSettings) confmap.Converter { return unchanged{} })
}

type unchanged struct{}

func (unchanged) Convert(context.Context, *confmap.Conf) error { return nil }
