//go:build lab

package lab

import (
	"encoding/json"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/test/internal/harness"
)

// AddPair makes two Soft-RoCE devices that reach each other. Pair 0 is rxe0 on
// the interface v0 and rxe1 on v1, pair 1 is rxe2 and rxe3, and so on. Leave the
// interfaces on the host: moving one deletes its device.
func AddPair(tb testing.TB, pair int) {
	tb.Helper()
	require.True(tb, InGuest(), "devices are made only in a guest")
	// Both addresses are local, which the kernel takes for spoofing without accept_local.
	Sh(tb, `echo 1 >/proc/sys/net/ipv4/conf/all/accept_local
		ip -batch - <<-END
			link add v%[2]d type veth peer name v%[3]d
			address add 10.1.%[1]d.1/24 dev v%[2]d
			address add 10.1.%[1]d.2/24 dev v%[3]d
			link set v%[2]d up
			link set v%[3]d up
		END
		rdma link add rxe%[2]d type rxe netdev v%[2]d
		rdma link add rxe%[3]d type rxe netdev v%[3]d`, pair, 2*pair, 2*pair+1)
}

// PingPong sends a number of 4,096-byte messages each way between two devices.
// The programs run under an optional command such as `ip netns exec pod`, in
// whose namespace lo must be up.
func PingPong(tb testing.TB, server, client string, messages int, under ...string) {
	tb.Helper()
	serving, calling := StartPingPong(tb, server, client, messages, under...)
	require.Zero(tb, calling.Wait(), "the client's exit status")
	require.Zero(tb, serving.Wait(), "the server's exit status")
}

var pingPongs atomic.Int32

// StartPingPong is like [PingPong], but returns while the two ibv_rc_pingpong
// processes run. Each holds one queue pair and one memory region.
func StartPingPong(tb testing.TB, server, client string, messages int, under ...string) (serving, calling *harness.Process) {
	tb.Helper()
	prefix, port := strings.Join(under, " "), 18515+pingPongs.Add(1)
	// GID 1 is the IPv4 address. With -e they sleep instead of polling, which would starve the guest.
	const command = "exec %s ibv_rc_pingpong -e -g 1 -p %d -n %d -d %s %s"
	serving = Background(tb, command, prefix, port, messages, server, "")
	serving.Await("the server to listen", func() bool { return Sh(tb, "%s ss -Hltn sport %d", prefix, port) != "" })
	return serving, Background(tb, command, prefix, port, messages, client, "127.0.0.1")
}

// Statistics returns what `rdma -j statistic` says of each device's only port,
// by device and counter name. It runs under an optional command.
func Statistics(tb testing.TB, under ...string) map[string]map[string]int64 {
	tb.Helper()
	var links []map[string]json.RawMessage
	require.NoError(tb, json.Unmarshal([]byte(Sh(tb, "%s rdma -j statistic show", strings.Join(under, " "))), &links))
	devices := map[string]map[string]int64{}
	for _, link := range links {
		var device string
		require.NoError(tb, json.Unmarshal(link["ifname"], &device))
		devices[device] = map[string]int64{}
		for name, text := range link {
			if name != "ifname" && name != "ifindex" && name != "port" {
				var value int64
				require.NoError(tb, json.Unmarshal(text, &value), name)
				devices[device][name] = value
			}
		}
	}
	return devices
}
