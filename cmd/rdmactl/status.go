package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"github.com/otel-rdma/rdmareceiver/cmd/rdmactl/internal/screen"
)

func statusCommand(from *reader) *cobra.Command {
	var asJSON, all bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show which link is bad, why, since when, who is on it and what to do",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			defer from.close()
			s, err := from.latest()
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(s)
			}
			return printLines(screen.Status(s, screen.Options{Width: outputWidth(), Now: time.Now(), All: all}))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the status as JSON")
	cmd.Flags().BoolVarP(&all, "all", "a", false, "list every condition, virtual function, cable, workload and event, and each link's GUIDs and errors")
	return cmd
}

func printLines(lines []string) error {
	_, err := fmt.Fprintln(&colorprofile.Writer{Forward: os.Stdout, Profile: outputColors()}, strings.Join(lines, "\n"))
	return err
}

// printJSON escapes every character that is not graphic. The JSON encoder leaves some
// that a terminal acts on, such as U+009B, and a tenant can put those in a name.
func printJSON(value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	var b strings.Builder
	for _, r := range string(data) {
		if r == '\n' || unicode.IsGraphic(r) {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	_, err = fmt.Println(b.String())
	return err
}

// outputWidth returns the terminal's width. A pipe has that of COLUMNS, or 80.
func outputWidth() int {
	if width, _, err := term.GetSize(os.Stdout.Fd()); err == nil && width > 0 {
		return width
	}
	if width, err := strconv.ParseUint(os.Getenv("COLUMNS"), 10, 12); err == nil && width > 0 {
		return int(width)
	}
	return 80
}

// outputColors allows no escape sequence at all under NO_COLOR, not even bold.
func outputColors() colorprofile.Profile {
	if os.Getenv("NO_COLOR") != "" {
		return colorprofile.NoTTY
	}
	return colorprofile.Detect(os.Stdout, os.Environ())
}
