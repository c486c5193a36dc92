package ibnetdiscover

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

type farEnds = map[model.GUID]model.Neighbor

// ibnetdiscover 44.0 wrote the samples on one ibsim fabric: with no flag, with -p, and with -g -f.
var (
	samples = []string{"blocks.txt", "ports.txt", "grouped.txt"}
	// The last three are an absent port, the GUID of an adapter but not of its port, and that of a switch.
	wanted = []model.GUID{0x0200000000000100, 0x0200000000000200, 0x0200000000000300, 0xa088c203005ec4e0, 0xb83fd20300a10000}
	want   = farEnds{
		0x0200000000000100: {Name: "leaf-07", Port: "17", ChassisID: "0xb83fd20300a10000"},
		0x0200000000000200: {Name: "Quantum-2 Mellanox Technologies", Port: "5", ChassisID: "0xb83fd20300a20000"},
	}
)

func sample(tb testing.TB, name string) string {
	tb.Helper()
	data, err := os.ReadFile("testdata/" + name)
	require.NoError(tb, err)
	return string(data)
}

func TestEachFormAsPeopleSaveIt(t *testing.T) {
	for how, save := range map[string]func(string) string{
		"as written":        func(s string) string { return s },
		"CRLF":              strings.NewReplacer("\n", "\r\n").Replace,
		"from a terminal":   strings.NewReplacer("\t", "    ", "\n", " \n  ").Replace,
		"no final newline":  strings.TrimSpace,
		"with warnings":     func(s string) string { return "$ sudo ibnetdiscover\nibwarn: [7] mad_rpc: _do_madrpc failed\n" + s },
		"with remarks":      strings.NewReplacer("\n", " # checked\n").Replace,
		"twice":             func(s string) string { return s + s },
		"a byte order mark": func(s string) string { return "\ufeff" + s },
		"UTF-16": func(s string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return encoded
		},
	} {
		for _, name := range samples {
			found, err := FarEnds(strings.NewReader(save(sample(t, name))), wanted)
			require.NoError(t, err, "%s, %s", name, how)
			assert.Equal(t, want, found, "%s, %s", name, how)
		}
	}
}

func TestDescriptionsStayText(t *testing.T) {
	for description, name := range map[string]string{
		"MF0;leaf-07:MQM9700/U1":    "leaf-07",
		"MF0;core-1:MCS8500/L05/U1": "MF0;core-1:MCS8500/L05/U1", // Each leaf of a chassis has a port 17.
		`rack "B" #4 [top] (lid 3)`: `rack "B" #4 [top] (lid 3)`,
		"Bob's - switch' )":         "Bob's - switch' )",
		"\x1b[2Jleaf\xff":           "\\x1b[2Jleaf\uFFFD",
		"  ":                        "",
		strings.Repeat("x", 1000):   strings.Repeat("x", maxName),
	} {
		for _, file := range samples {
			text := strings.NewReplacer("MF0;leaf-07:MQM9700/U1", description, "node1 mlx5_0", `a' - 'b" lid 1 "c`).Replace(sample(t, file))
			found, err := FarEnds(strings.NewReader(text), wanted)
			require.NoError(t, err, "%s with %q", file, description)
			assert.Equal(t, name, found[wanted[0]].Name, file)
		}
	}
}

func TestOtherFabrics(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		want model.Neighbor
	}{
		"a chassis with -g": {`
Chassis 1 (guid 0xb0)
Switch	24 "S-00000000000000b1"		# "ISR9288 Voltaire sLB-24" base port 0 lid 6 lmc 0
[13][ext 6]	"H-00000000000000a0"[1](a1) 		# "node1 HCA-1" lid 4 4xDDR
Ca	2 "H-00000000000000a0"		# "node1 HCA-1"
[1](a1) 	"S-00000000000000b1"[13][ext 6]		# lid 4 lmc 0 "ISR9288 Voltaire sLB-24" lid 6 4xDDR
`, model.Neighbor{Name: "ISR9288 Voltaire sLB-24", Port: "13", ChassisID: "0x00000000000000b1"}},
		"a router within a chassis with -g": {`
Chassis 1 (guid 0xb0)
Switch	149 "S-00000000000000b1"		# "MF0;leaf:Q3400_RA/U1" base port 0 lid 6 lmc 0
[17]	"H-00000000000000a0"[1](a1) 		# "node1 mlx5_0" lid 4 1xXDR
[149]	"R-00000000000000b8"[1](b9) 		# "MF0;leaf:Q3400_RA/U1/RT" lid 9 1xXDR
Non-Chassis Nodes
Ca	1 "H-00000000000000a0"		# "node1 mlx5_0"
[1](a1) 	"S-00000000000000b1"[17]		# lid 4 lmc 0 "MF0;leaf:Q3400_RA/U1" lid 6 1xXDR
`, model.Neighbor{Name: "leaf", Port: "17", ChassisID: "0x00000000000000b1"}},
		"a router on its own, and a split port": {`
Switch	129 "S-00000000000000b1"		# "MF0;leaf:MQM9700/U1" enhanced port 0 lid 6 lmc 0
[1]	"R-00000000000000d0"[1](d1) 		# "router" lid 9 4xNDR
[128]	"H-00000000000000a0"[1](a1) 		# "node1 mlx5_0" lid 4 2xNDR
Ca	1 "H-00000000000000a0"		# "node1 mlx5_0"
[1](a1) 	"S-00000000000000b1"[128]		# lid 4 lmc 0 "MF0;leaf:MQM9700/U1" lid 6 2xNDR
Rt	8 "R-00000000000000d0"		# "router"
[1](d1) 	"S-00000000000000b1"[1]		# lid 9 lmc 0 "MF0;leaf:MQM9700/U1" lid 6 4xNDR
`, model.Neighbor{Name: "leaf", Port: "128", ChassisID: "0x00000000000000b1"}},
		"a cable that has moved, in a file that is added to": {`
CA     4  1 0x00000000000000a1 4x HDR - SW     2 17 0x00000000000000b1 ( 'node1' - 'old' )
SW     2 17 0x00000000000000b1 4x HDR - CA     4  1 0x00000000000000a1 ( 'old' - 'node1' )
CA     4  1 0x00000000000000a1 4x HDR - SW     3 18 0x00000000000000b2 ( 'node1' - 'new' )
SW     3 18 0x00000000000000b2 4x HDR - CA     4  1 0x00000000000000a1 ( 'new' - 'node1' )
`, model.Neighbor{Name: "new", Port: "18", ChassisID: "0x00000000000000b2"}},
		"two hosts and no switch": {`
Ca	2 "H-00000000000000c0"		# "node2 mlx5_0"
[2](c2) 	"H-00000000000000a0"[1] (a1) 		# lid 2 lmc 0 "node1 mlx5_0" lid 1 4xEDR
Ca	1 "H-00000000000000a0"		# "node1 mlx5_0"
[1](a1) 	"H-00000000000000c0"[2] (c2) 		# lid 1 lmc 0 "node2 mlx5_0" lid 2 4xEDR
`, model.Neighbor{Name: "node2 mlx5_0", Port: "2", ChassisID: "0x00000000000000c0"}},
		"planes with one GUID": {`
CA 65535  2 0x00000000000000a1 1x XDR - SW     3 145 0x00000000000000b2 ( 'node1' - 'MF0;leaf:Q3400_RA/U2' )
CA 65535  1 0x00000000000000a1 1x XDR - SW     2 145 0x00000000000000b1 ( 'node1' - 'MF0;leaf:Q3400_RA/U1' )
SW     2 145 0x00000000000000b1 1x XDR - CA 65535  1 0x00000000000000a1 ( 'MF0;leaf:Q3400_RA/U1' - 'node1' )
SW     3 145 0x00000000000000b2 1x XDR - CA 65535  2 0x00000000000000a1 ( 'MF0;leaf:Q3400_RA/U2' - 'node1' )
SW     3 19 0x00000000000000b2 4x ???                                    'MF0;leaf:Q3400_RA/U2'
`, model.Neighbor{Name: "leaf", Port: "145", ChassisID: "0x00000000000000b1"}},
	} {
		found, err := FarEnds(strings.NewReader(c.text), []model.GUID{0xa1})
		require.NoError(t, err, name)
		assert.Equal(t, farEnds{0xa1: c.want}, found, name)
	}
}

func TestAFileThatIsCutAnywhereSaysSoAndNamesNoWrongCable(t *testing.T) {
	for _, name := range samples {
		text := sample(t, name)
		lastCable := max(strings.LastIndex(text, `" lid`), strings.LastIndex(text, "' )"))
		for size := range lastCable {
			found, err := FarEnds(strings.NewReader(text[:size]), wanted)
			require.Error(t, err, "%s cut to %d bytes", name, size)
			for guid, neighbor := range found {
				require.Equal(t, want[guid], neighbor, "%s cut to %d bytes", name, size)
			}
		}
	}
}

func TestOtherKindsOfFile(t *testing.T) {
	for name, text := range map[string]string{
		"empty":            "",
		"ibnetdiscover -l": `Ca	 : 0xa088c203005ec4e0 ports 1 devid 0x1021 vendid 0x2c9 "node1 mlx5_0"`,
		"iblinkinfo":       "CA: node1 mlx5_0:\n      0x0200000000000100      7    1[  ] ==( 4X 106.25 Gbps Active/  LinkUp)==>  5   17[  ] \"leaf\" ( )",
		"topology.conf":    "SwitchName=leaf-07 Nodes=node[1-8]",
		"binary":           strings.Repeat("\x00\x8b", 1<<16),
	} {
		_, err := FarEnds(strings.NewReader(text), wanted)
		require.ErrorIs(t, err, ErrNoCables, name)
	}
	_, err := FarEnds(io.MultiReader(strings.NewReader(sample(t, samples[0])), iotest.ErrReader(syscall.EIO)), wanted)
	require.ErrorIs(t, err, syscall.EIO)
}

func FuzzFarEnds(f *testing.F) {
	f.Add(`Switch 1 "S-b1" # "a"` + "\n" + `[1][ext 2] "H-a0"[1](200000000000100) # "b" lid`)
	f.Add(`Ca 1 "H-a0" # "b"` + "\n" + `[1](200000000000100) "S-b1"[1] # "MF0;a:M/U1" lid`)
	f.Add("CA 7 1 0x0200000000000100 4x - SW 5 17 0xb1 ( 'b' - 'a' )")
	f.Fuzz(func(t *testing.T, text string) {
		found, _ := FarEnds(strings.NewReader(text), wanted)
		for guid, n := range found {
			require.Contains(t, wanted, guid)
			require.LessOrEqual(t, len(n.Name), maxName)
			require.Equal(t, model.OneLine(n.Name), n.Name)
			require.Regexp(t, `^\d{1,3} 0x[0-9a-f]{16}$`, n.Port+" "+n.ChassisID)
		}
	})
}

// largeFabric has four ports for each adapter: its own, a leaf's, and those of a cable to a spine.
func largeFabric(adapters int, withP bool) []byte {
	const perLeaf = 32
	var b bytes.Buffer
	type node struct {
		kind, letter, title string
		guid, port          int
	}
	describe := func(n node) string { return fmt.Sprintf("MF0;%s-%x:MQM9700/U1", n.kind, n.guid&0xfffff) }
	portGUID := func(n node) string {
		if n.kind != "CA" {
			return ""
		}
		return fmt.Sprintf("(%x) ", n.guid)
	}
	last := 0
	list := func(near, far node) {
		if withP {
			fmt.Fprintf(&b, "%s  1234 %2d 0x%016x 4x NDR - %s  1234 %2d 0x%016x ( '%s' - '%s' )\n",
				near.kind, near.port, near.guid, far.kind, far.port, far.guid, describe(near), describe(far))
			return
		}
		if near.guid != last {
			fmt.Fprintf(&b, "\nvendid=0x2c9\ndevid=0x1021\nsysimgguid=0x%[1]x\ncaguid=0x%[1]x\n%s\t64 \"%s-%016[1]x\"\t\t# \"%[4]s\"\n",
				near.guid, near.title, near.letter, describe(near))
		}
		last = near.guid
		fmt.Fprintf(&b, "[%d]%s\t\"%s-%016x\"[%d]%s\t\t# \"%s\" lid 1234 4xNDR\n", near.port, portGUID(near), far.letter, far.guid, far.port, portGUID(far), describe(far))
	}
	host := func(i int) node { return node{"CA", "H", "Ca", 0x1<<60 + i, 1} }
	down := func(i int) node { return node{"SW", "S", "Switch", 0x2<<60 + i/perLeaf, 1 + i%perLeaf} }
	up := func(i int) node { return node{"SW", "S", "Switch", 0x2<<60 + i/perLeaf, 1 + perLeaf + i%perLeaf} }
	spine := func(i int) node { return node{"SW", "S", "Switch", 0x3<<60 + i/64, 1 + i%64} }
	for _, ends := range [][2]func(int) node{{spine, up}, {up, spine}, {down, host}, {host, down}} {
		for i := range adapters {
			list(ends[0](i), ends[1](i))
		}
	}
	return b.Bytes()
}

func searchLargeFabric(tb testing.TB, text []byte) {
	tb.Helper()
	const host = 0x1<<60 + 4_991
	found, err := FarEnds(bytes.NewReader(text), []model.GUID{host})
	require.NoError(tb, err)
	require.Equal(tb, farEnds{host: {Name: "SW-9b", Port: "32", ChassisID: "0x200000000000009b"}}, found)
}

func TestOtherHostsLinesTakeNoMemory(t *testing.T) {
	for _, withP := range []bool{false, true} {
		text := largeFabric(5_000, withP)
		assert.Less(t, testing.AllocsPerRun(1, func() { searchLargeFabric(t, text) }), 100.0)
	}
}

func BenchmarkLargeFabric(b *testing.B) {
	for name, withP := range map[string]bool{"blocks": false, "ports": true} {
		b.Run(name, func(b *testing.B) {
			text := largeFabric(100_000, withP)
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				searchLargeFabric(b, text)
			}
		})
	}
}
