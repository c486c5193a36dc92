//go:build lab

package deploy

import (
	"crypto/x509"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/hosttest"
	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

var packaged bool

// artifact returns the one file from `make package` that matches pattern. A
// guest finds it only if its test has asked on the host first.
func artifact(t *testing.T, pattern string) string {
	t.Helper()
	const dist = ".build/test-dist"
	if !packaged && !lab.InGuest() {
		build(t, harness.Path(t, "."), "package", "ARCHES="+runtime.GOARCH, "DIST="+dist)
		packaged = true
	}
	files, err := filepath.Glob(filepath.Join(harness.Path(t, dist), pattern))
	require.NoError(t, err)
	require.Len(t, files, 1, pattern)
	return files[0]
}

// build runs make, which can take longer than [lab.Sh] allows.
func build(t *testing.T, dir string, args ...string) {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "make", append([]string{"-C", dir}, args...)...).CombinedOutput()
	require.NoError(t, err, "%s", output)
}

// runsTheMainJob checks that a binary, built from repository, knows its version
// and, with the given configuration, serves a device's traffic and answers the
// rdmactl beside it.
func runsTheMainJob(t *testing.T, repository, binary, config string) {
	t.Helper()
	assert.Equal(t, "otelcol-rdma version "+lab.Sh(t, "%q/scripts/version", repository), lab.Sh(t, "%q --version", binary))

	rdmactl := filepath.Join(filepath.Dir(binary), "rdmactl")
	assert.Equal(t, "rdmactl version "+lab.Sh(t, "%q/scripts/version", repository), lab.Sh(t, "%q --version", rdmactl))

	host, address, runtimeDirectory := hosttest.New(t), harness.FreeAddress(t), t.TempDir()
	host.MLX5("mlx5_0").Set("ports/1/counters/port_rcv_data", "250")
	collector := lab.Background(t, "cd /; STATE_DIRECTORY=%q RUNTIME_DIRECTORY=%q RDMA_LISTEN=%s RDMA_TAGS=rack=12 exec %q --config %q --set receivers.rdma.root_path=%q",
		t.TempDir(), runtimeDirectory, address, binary, config, host.Root)
	collector.WaitLog("Everything is ready")
	const name = "rdma_port_io_bytes_total"
	assert.EqualValues(t, 1000, harness.Scrape(t, address, name).One(t, name, "network_io_direction=receive", "rack=12").Int)
	awaitCheck(t, rdmactl, runtimeDirectory, "OK: ")
	assert.Zero(t, collector.Stop())
}

// completes checks that each file is its shell's completion for rdmactl.
func completes(t *testing.T, bash, zsh, fish string) {
	t.Helper()
	assert.Contains(t, lab.Sh(t, ". %q; complete -p rdmactl", bash), "-F __start_rdmactl")
	assert.True(t, strings.HasPrefix(read(t, zsh), "#compdef rdmactl\n"))
	assert.Contains(t, read(t, fish), "complete -c rdmactl")
}

// relativeLink finds the file that a link in Markdown leads to.
var relativeLink = regexp.MustCompile(`\]\(([^:#)]+)[#)]`)

func hasTheExtras(t *testing.T, dir string) {
	t.Helper()
	for _, pattern := range []string{"CHANGELOG.md", "rules.yaml", "dashboards/*.json", "docs/troubleshooting.md", "examples/slurm.yaml", "drop-ins/nixl.conf", "node-problem-detector/*.json"} {
		files, err := filepath.Glob(filepath.Join(dir, pattern))
		require.NoError(t, err)
		assert.NotEmpty(t, files, pattern)
	}
	pages, err := filepath.Glob(filepath.Join(dir, "docs/*.md"))
	require.NoError(t, err)
	for _, page := range pages {
		for _, link := range relativeLink.FindAllStringSubmatch(read(t, page), -1) {
			_, err := os.Stat(filepath.Join(dir, "docs", link[1]))
			assert.NoError(t, err, "a link in %s", filepath.Base(page))
		}
	}
}

func TestFreshCloneBuildsAndRuns(t *testing.T) {
	clone := filepath.Join(t.TempDir(), "clone")
	lab.Sh(t, "git clone --quiet %q %q", "file://"+harness.Path(t, "."), clone)
	build(t, clone, "build")
	runsTheMainJob(t, clone, clone+"/bin/otelcol-rdma", clone+"/examples/prometheus-scrape.yaml")
	assert.Empty(t, lab.Sh(t, "git -C %q status --porcelain", clone), "the build changed the checkout")
}

func TestPackages(t *testing.T) {
	const binary, config = "/usr/bin/otelcol-rdma", "/etc/otelcol-rdma/config.yaml"
	const slurm = "/usr/libexec/otelcol-rdma/slurm/"
	slurmScripts := []string{"health-check", "prolog", "epilog"}
	const bash, fish = "/usr/share/bash-completion/completions/rdmactl", "/usr/share/fish/vendor_completions.d/rdmactl.fish"
	repository := harness.Path(t, ".")

	t.Run("checksums", func(t *testing.T) {
		report := lab.Sh(t, "cd %q; sha256sum --check SHA256SUMS", filepath.Dir(artifact(t, "SHA256SUMS")))
		assert.Equal(t, 4, strings.Count(report, ": OK"), report)
	})

	t.Run("deb", func(t *testing.T) {
		root := t.TempDir()
		lab.Sh(t, "mkdir -p %q/var/lib/dpkg/updates", root)
		dpkg := fmt.Sprintf("dpkg --root=%q --log=/dev/null --force-not-root --force-script-chrootless", root)
		lab.Sh(t, "%s --install %q", dpkg, artifact(t, "*.deb"))
		runsTheMainJob(t, repository, root+binary, root+config)
		hasTheExtras(t, root+"/usr/share/otelcol-rdma")
		completes(t, root+bash, root+"/usr/share/zsh/vendor-completions/_rdmactl", root+fish)
		for _, script := range slurmScripts {
			lab.Sh(t, "test -x %q", root+slurm+script)
		}
		assert.Empty(t, lab.Sh(t, "systemd-analyze verify --root=%q --recursive-errors=no otelcol-rdma.service otelcol-rdma-topology.{service,timer}", root))

		systemctl := fmt.Sprintf("systemctl --root=%q", root)
		assert.Equal(t, "enabled", lab.Sh(t, "%s is-enabled otelcol-rdma", systemctl))
		assert.Equal(t, "disabled", lab.Sh(t, "%s is-enabled otelcol-rdma-topology.timer || true", systemctl), "only one host runs it")
		write(t, root+config, "# mine")
		lab.Sh(t, "%s disable otelcol-rdma; %s --install %q", systemctl, dpkg, artifact(t, "*.deb"))
		assert.Equal(t, "# mine", read(t, root+config), "an upgrade keeps the configuration")
		assert.Equal(t, "disabled", lab.Sh(t, "%s is-enabled otelcol-rdma || true", systemctl), "and the operator's choice")

		// This is how systemd lays out the state of a dynamic user.
		lab.Sh(t, "cd %q/var/lib; mkdir -p private/otelcol-rdma/verdicts; ln -s private/otelcol-rdma .", root)
		lab.Sh(t, "%s enable otelcol-rdma otelcol-rdma-topology.timer; %s --purge otelcol-rdma", systemctl, dpkg)
		assert.Empty(t, lab.Sh(t, "find %q -name 'otelcol*' -o -name '*rdmactl*'", root), "a purge leaves nothing")
	})

	t.Run("rpm", func(t *testing.T) {
		root, rpm := t.TempDir(), artifact(t, "*.rpm")
		lab.Sh(t, "cd %q; rpm2cpio %q | cpio --quiet -id --no-absolute-filenames", root, rpm)
		runsTheMainJob(t, repository, root+binary, root+config)
		completes(t, root+bash, root+"/usr/share/zsh/site-functions/_rdmactl", root+fish)
		// The flags are c for configuration and n for "do not replace".
		files := lab.Sh(t, `rpm --dbpath %q -qp --queryformat '[%%{FILEFLAGS:fflags} %%{FILEMODES:perms} %%{FILENAMES}\n]' %q`, t.TempDir(), rpm)
		assert.Contains(t, files, "cn -rw-r--r-- "+config)
		assert.Contains(t, files, "cn -rw-r--r-- /etc/otelcol-rdma/health-check.conf")
		for _, script := range slurmScripts {
			assert.Contains(t, files, " -rwxr-xr-x "+slurm+script)
		}
		assert.Contains(t, files, "cn -rw------- /etc/otelcol-rdma/environment")
	})

	t.Run("tarball", func(t *testing.T) {
		dir := t.TempDir()
		lab.Sh(t, "tar -C %q --strip-components=1 -xf %q", dir, artifact(t, "*.tar.gz"))
		runsTheMainJob(t, repository, dir+"/otelcol-rdma", dir+"/config.yaml")
		hasTheExtras(t, dir)
		completes(t, dir+"/completions/rdmactl.bash", dir+"/completions/rdmactl.zsh", dir+"/completions/rdmactl.fish")
		assert.FileExists(t, dir+"/environment")
		for _, script := range slurmScripts {
			lab.Sh(t, "test -x %q", dir+"/slurm/"+script)
		}
	})

	t.Run("image", func(t *testing.T) {
		dir := t.TempDir()
		listing := lab.Sh(t, `cd %q; tar -xf %q
			file=index.json
			for step in manifests manifests layers; do file=blobs/$(jq -r ".$step[0].digest" "$file" | tr : /); done
			tar --numeric-owner -xvvf "$file"`, dir, artifact(t, "*_oci.tar"))
		assert.Regexp(t, `drwxr-xr-x 65532/65532 .* run/otelcol-rdma/`, listing, "the image's user can write the status file")
		runsTheMainJob(t, repository, dir+binary, dir+config)
		roots := read(t, dir+"/etc/ssl/certs/ca-certificates.crt")
		assert.True(t, x509.NewCertPool().AppendCertsFromPEM([]byte(roots)))
		assert.Greater(t, strings.Count(roots, "BEGIN CERTIFICATE"), 50)
	})
}
