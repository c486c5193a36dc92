//go:build lab

package deploy

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
	"github.com/otel-rdma/rdmareceiver/test/lab"
)

// bareSystemd replaces the lab's way to start systemd with one that looks for
// units where packages put them, and finds there only the journal.
const bareSystemd = `
under_systemd() {
	units=$(mktemp -d)
	cp /lib/systemd/system/systemd-journald.{service,socket} "$units"
	for target in default sysinit; do printf '[Unit]\nDefaultDependencies=no\n' >"$units/$target.target"; done
	echo Wants=systemd-journald.service >>"$units/sysinit.target"
	for dir in /lib/systemd/system /etc/systemd/system; do mount -t tmpfs tmpfs $dir; done
	cp "$units"/* /lib/systemd/system
	mount --make-rshared /
	container=test SYSTEMD_GENERATOR_PATH=/run/none unshare --pid --fork --mount-proc /lib/systemd/systemd &>/run/systemd.log &
	await 180 test -S /run/systemd/private
	nsenter --target "$(pgrep -P $!)" --pid --mount --wd="$PWD" "$@"
}`

func TestServiceUnderSystemd(t *testing.T) {
	deb, rpm := artifact(t, "*.deb"), artifact(t, "*.rpm")
	lab.Run(t, lab.Guest{Movable: true, Systemd: true, Setup: bareSystemd}, func(t *testing.T) { //nolint:thelper // This is the test itself.
		const address = "127.0.0.1:9464"
		t.Cleanup(func() {
			if t.Failed() {
				t.Log(lab.Sh(t, "journalctl --no-pager -o cat -u otelcol-rdma | grep -v -e service@ -e extensions/ -e otelconf"))
			}
		})
		show := func(property string) string { return lab.Sh(t, "systemctl show --value -p %s otelcol-rdma", property) }
		lab.AddPair(t, 0)
		lab.AddPair(t, 1)
		lab.PingPong(t, "rxe0", "rxe1", 20) // Jobs depend on a port that has carried traffic.
		lab.Sh(t, "chmod 666 /dev/infiniband/*; mkdir -p /run/dpkg/updates")
		// An empty database saves reading the host's.
		const dpkg = "dpkg --admindir=/run/dpkg"
		lab.Sh(t, "%s --install %q", dpkg, deb)

		t.Run("without privilege it reports another user's job", func(t *testing.T) {
			write(t, "/run/job", pingPong("rxe0", "rxe1", 1e9))
			lab.Sh(t, "systemd-run --unit=training --uid=nobody -p LimitMEMLOCK=infinity sh /run/job")
			const name = "rdma_workload_object_count"
			points := harness.Scrape(t, address, name, "rdma_workload_name=training.service", "rdma_device_name=rxe0", "rdma_object_type=ctx")
			lab.Sh(t, "systemctl stop training")
			points.One(t, counter, append(sends, "rdma_device_name=rxe0")...)
			assertSourcesUp(t, points)

			assert.Equal(t, "1073741824", show("MemoryMax"))
			assert.Equal(t, "30s", show("TimeoutStopUSec"))
			status := lab.Sh(t, "cat /proc/%s/{status,limits}", show("MainPID"))
			for _, want := range []string{`Uid:\s+[1-9]`, `CapBnd:\s+0+\n`, `NoNewPrivs:\s+1`, `Seccomp:\s+2`, `open files\s+13107[12]`} {
				assert.Regexp(t, want, status)
			}
		})

		t.Run("events reach the journal", func(t *testing.T) {
			// This takes the carrier from rxe0. To set its own interface down would be no fault.
			lab.Sh(t, `ip link set v1 down; logged() { journalctl -u otelcol-rdma | grep 'rdma.device.name=rxe0'; }; await 120 logged`)
		})

		t.Run("any user can ask rdmactl", func(t *testing.T) {
			const rdmactl = "setpriv --reuid=nobody --regid=nogroup --clear-groups rdmactl"
			lab.Sh(t, `faulty() { %s check --grace 0s | grep ^FAULT; }; await 120 faulty`, rdmactl)
			assert.Regexp(t, `(?s)^FAULT: rxe0 port 1 is down.*exit 1$`, lab.Sh(t, `%s check --grace 0s || echo "exit $?"`, rdmactl))
			assert.Contains(t, lab.Sh(t, "%s status", rdmactl), "read by the collector")

			lab.Sh(t, "systemctl stop otelcol-rdma")
			assert.Regexp(t, `(?s)^UNKNOWN: .*exit 2$`, lab.Sh(t, `%s check || echo "exit $?"`, rdmactl))
		})

		t.Run("verdicts outlast a restart", func(t *testing.T) {
			lab.Sh(t, "systemctl restart otelcol-rdma")
			down := []string{"rdma_device_name=rxe0", "rdma_port_condition=down"}
			assert.EqualValues(t, 1, harness.Scrape(t, address, "rdma_port_status", down...).One(t, "rdma_port_status", down...).Int)
			lab.Sh(t, `ip link set v1 up; logged() { journalctl -u otelcol-rdma | grep 'rxe0 port 1 is up'; }; await 120 logged`)
			assert.Equal(t, "1", lab.Sh(t, "journalctl -u otelcol-rdma | grep -c 'rxe0 port 1 is down'"))
			lab.Sh(t, "test -s /var/lib/otelcol-rdma/verdicts/receiver_rdma_")
		})

		dropIn := func(t *testing.T, name string) {
			t.Helper()
			lab.Sh(t, `install -D -m 644 /usr/share/otelcol-rdma/drop-ins/%s.conf /etc/systemd/system/otelcol-rdma.service.d/only.conf
				systemctl daemon-reload
				systemctl restart otelcol-rdma`, name)
		}

		t.Run("with a drop-in it reads NIXL", func(t *testing.T) {
			lab.Sh(t, `sed -i 's|^  rdma:|&\n    nixl: {directories: [/run/nixl, "/run/nixl/*"]}|' /etc/otelcol-rdma/config.yaml`)
			dropIn(t, "nixl")
			assertReadsAnotherUsersRing(t, address)
		})

		t.Run("with a drop-in it reads devices in another namespace", func(t *testing.T) {
			lab.Sh(t, `rdma system set netns exclusive
				ip netns add tenant; ip -n tenant link set lo up
				for device in rxe2 rxe3; do rdma dev set $device netns tenant; done
				systemd-run --unit=tenant --uid=nobody -p Type=exec -p NetworkNamespacePath=/run/netns/tenant sleep 1000`)
			lab.PingPong(t, "rxe2", "rxe3", 20, "ip netns exec tenant")
			lab.Sh(t, "ip netns delete tenant") // Only another user's process leads there now.
			dropIn(t, "exclusive")
			device := append([]string{"rdma_device_name=rxe2"}, sends...)
			assert.EqualValues(t, 20, harness.Scrape(t, address, counter, device...).One(t, counter, device...).Int)
		})

		t.Run("an upgrade restarts it with the operator's settings", func(t *testing.T) {
			lab.Sh(t, "echo RDMA_TAGS=rack=12 >>/etc/otelcol-rdma/environment; %s --install %q", dpkg, deb)
			harness.Scrape(t, address, "rdma_port_up", "rack=12")
		})

		t.Run("removal stops it", func(t *testing.T) {
			lab.Sh(t, "%s --purge otelcol-rdma", dpkg)
			assert.NoDirExists(t, "/var/lib/private/otelcol-rdma")
			assert.Equal(t, "inactive", show("ActiveState"))
		})

		t.Run("the rpm starts and stops it too", func(t *testing.T) {
			lab.Sh(t, "rpm --dbpath /run/rpm --install --nodeps %q", rpm)
			harness.Scrape(t, address, "rdma_port_up", "!rack")
			lab.Sh(t, "rpm --dbpath /run/rpm --erase --nodeps otelcol-rdma")
			assert.Equal(t, "inactive", show("ActiveState"))
		})
	})
}

// The unit's files are placed by hand, as from the tarball, so this needs no package.
func TestServiceReadsCablesOnlyWithItsDropIn(t *testing.T) {
	lab.Run(t, lab.Guest{Systemd: true, Setup: bareSystemd}, func(t *testing.T) { //nolint:thelper // This is the test itself.
		const dropIns = "/etc/systemd/system/otelcol-rdma.service.d"
		files := harness.Path(t, "deploy/linux")
		lab.AddPair(t, 0)
		lab.Sh(t, `sysctl kernel.dmesg_restrict=1
			install -m 755 %q /usr/bin/otelcol-rdma
			install -D -m 644 -t /etc/otelcol-rdma %[2]q/config.yaml
			install -m 644 -t /etc/systemd/system %[2]q/otelcol-rdma.service
			sed -i 's|^  rdma:|&\n    collection_interval: 1s|' /etc/otelcol-rdma/config.yaml`, harness.Binary(t), files)
		// restart returns the status of the fifth scrape or a later one, by when every source has had its try.
		restart := func() (process, status string) {
			status = lab.Sh(t, `systemctl daemon-reload; systemctl restart otelcol-rdma
				file=/run/otelcol-rdma/status.json; await 120 test -s $file
				for _ in 1 2 3 4; do cp $file /run/last.json; changed() { ! cmp $file /run/last.json; }; await 60 changed; done
				cat $file`)
			return "/proc/" + lab.Sh(t, "systemctl show --value -p MainPID otelcol-rdma"), status
		}
		lacks := []string{"Optics cannot be read", "LLDP cannot be listened to"}

		process, status := restart()
		for _, lack := range lacks {
			assert.Contains(t, status, lack)
		}
		assert.NotContains(t, openFiles(t, process), "/dev/kmsg")

		for _, step := range []struct{ dropIns, capabilities string }{
			{"cables.conf", "400003000"},           // SYSLOG, NET_RAW and NET_ADMIN
			{"open-files.conf", "400083004"},       // Also SYS_PTRACE and DAC_READ_SEARCH
			{"{exclusive,nixl}.conf", "400283006"}, // Also SYS_ADMIN and DAC_OVERRIDE
		} {
			lab.Sh(t, "install -D -m 644 -t %s %q/drop-ins/%s", dropIns, files, step.dropIns)
			process, status = restart()
			for _, lack := range lacks {
				assert.NotContains(t, status, lack, step.dropIns)
			}
			assert.Regexp(t, `CapEff:\s+0+`+step.capabilities+`\n`, lab.Sh(t, "cat %s/status", process))
			assert.Contains(t, openFiles(t, process), "/dev/kmsg", step.dropIns)
			assert.Equal(t, "2", lab.Sh(t, "grep -c ' 88cc ' /proc/net/packet"), "one socket for LLDP on each interface")
			assert.Equal(t, "closed", lab.Sh(t, "systemctl show --value -p DevicePolicy otelcol-rdma"))
		}
	})
}

// openFiles lists what a process has open, one on each line.
func openFiles(t *testing.T, process string) string {
	t.Helper()
	files := strings.Join(harness.Descriptors(t, process), "\n")
	require.NotEmpty(t, files)
	return files
}
