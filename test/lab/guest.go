//go:build lab

package lab

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// Kernel is a series of Debian 12's kernels.
type Kernel string

// The kernels that the lab boots.
const (
	Linux61  Kernel = "6.1"
	Linux612 Kernel = "6.12"
)

// Guest describes a machine to boot.
type Guest struct {
	// Kernel is Linux612 by default.
	Kernel Kernel
	// Movable loads the module that lets rxe devices change network namespace.
	// Moving one that has queue pairs crashes the guest when their process exits.
	Movable bool
	// SimNIC loads the simulated adapter's driver, and gives the guest the PCI
	// slots that [AddAdapter] needs.
	SimNIC bool
	// IOMMU gives a guest with SimNIC an Intel IOMMU, which translates.
	IOMMU bool
	// SoftIWARP loads siw, which is built once from the kernel's source.
	SoftIWARP bool
	// Setup is shell code to run before the test starts, such as use_cgroup_v1.
	Setup string
	// Systemd runs the test in a pid namespace whose process 1 is systemd.
	Systemd bool
	// Share is a host directory that the guest can write to, at the path in $SHARE.
	Share string
}

// guestTest names the variable that tells a test binary which test it was started for.
const guestTest = "RDMA_LAB_TEST"

// forwarded matches the environment variables that the guest inherits, beside PATH.
var forwarded = regexp.MustCompile(`^(OTELCOL_RDMA|RDMA_\w+)=`)

// InGuest reports whether this process runs in a guest.
func InGuest() bool { return os.Getenv(guestTest) != "" }

// OnEachKernel calls [Run] in one subtest for each kernel, in parallel.
func OnEachKernel(t *testing.T, guest Guest, test func(*testing.T)) {
	t.Helper()
	for _, kernel := range []Kernel{Linux61, Linux612} {
		t.Run(string(kernel), func(t *testing.T) {
			if !InGuest() {
				t.Parallel()
			}
			guest := guest
			guest.Kernel = kernel
			Run(t, guest, test)
		})
	}
}

// Run calls test in a new guest. Call it at most once in each test or subtest.
func Run(t *testing.T, guest Guest, test func(*testing.T)) {
	t.Helper()
	if guest.Kernel == "" {
		guest.Kernel = Linux612
	}
	if InGuest() {
		release, err := os.ReadFile("/proc/sys/kernel/osrelease")
		require.NoError(t, err)
		require.True(t, bytes.HasPrefix(release, []byte(guest.Kernel+".")), "the guest runs Linux %s", release)
		test(t)
		return
	}

	script := filepath.Join(t.TempDir(), "test.sh")
	require.NoError(t, os.WriteFile(script, []byte(guest.script(t)), 0o644))
	cmd := exec.Command(harness.Path(t, "test/lab/rdma-vm"), append(guest.flags(t), script)...)
	var output bytes.Buffer
	cmd.Stdout = io.MultiWriter(&output, t.Output())
	cmd.Stderr = cmd.Stdout
	require.NoError(t, cmd.Run(), "the test failed in the guest")
	// A test binary also succeeds when it skips the test or does not find it.
	require.Contains(t, output.String(), "--- PASS: "+t.Name()+" (", "the test did not run in the guest")
}

func (g Guest) flags(t *testing.T) []string {
	t.Helper()
	var flags []string
	if g.Kernel != Linux61 { // Debian 12's default has no package named for its series.
		flags = append(flags, "--kernel", string(g.Kernel))
	}
	if g.Movable {
		flags = append(flags, "--module", harness.Path(t, "test/lab/movable"))
	}
	if g.IOMMU { // It must come before the devices that it serves.
		flags = append(flags, "--qemu", "-device", "--qemu", "intel-iommu")
	}
	if g.SimNIC {
		flags = append(flags, simNICFlags(t)...)
	}
	if g.SoftIWARP {
		flags = append(flags, "--siw")
	}
	if g.Share != "" {
		flags = append(flags, "--share", g.Share)
	}
	return flags
}

// script returns the shell code that runs the current test in the guest.
func (g Guest) script(t *testing.T) string {
	t.Helper()
	binary, err := os.Executable()
	require.NoError(t, err)
	var script strings.Builder
	for _, variable := range append(os.Environ(), guestTest+"="+t.Name()) {
		if forwarded.MatchString(variable) {
			fmt.Fprintln(&script, "export", quote(variable))
		}
	}
	if g.SimNIC {
		fmt.Fprintln(&script, simNICSetup(t))
	}
	fmt.Fprintln(&script, prelude(t)+g.Setup)
	if g.Systemd {
		script.WriteString("under_systemd ")
	}
	fmt.Fprintln(&script, quote(binary), "-test.v", "-test.run", quote(pattern(t.Name(), flag.Lookup("test.run").Value.String())))
	return script.String()
}

// pattern selects exactly the named test, and below it what the user's -run selects.
func pattern(name, run string) string {
	levels := strings.Split(name, "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	if wanted := strings.Split(run, "/"); len(wanted) > len(levels) {
		levels = append(levels, wanted[len(levels):]...)
	}
	return strings.Join(levels, "/")
}
