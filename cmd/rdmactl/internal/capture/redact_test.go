package capture

import (
	"encoding/json"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/status"
)

const secret = "Zq9secret"

// fill puts the secret in every string that a value can hold, and something in all else,
// also in fields that are added later.
func fill(v reflect.Value) {
	switch {
	case !v.CanSet():
	case v.Type() == reflect.TypeFor[netip.Addr]():
		v.Set(reflect.ValueOf(netip.MustParseAddr("10.99.88.77")))
	case v.Type() == reflect.TypeFor[model.ModuleIdentity](): // A module's vendor and part number are kept.
		v.Set(reflect.ValueOf(model.ModuleIdentity{SerialNumber: secret}))
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Now()))
	case v.CanInt():
		v.SetInt(1)
	case v.CanFloat():
		v.SetFloat(1)
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.String:
		v.SetString(secret)
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			fill(field)
		}
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case v.Kind() == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key)
		fill(value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	}
}

func TestNoStringOfAStatusIsCopied(t *testing.T) {
	var s status.Status
	fill(reflect.ValueOf(&s).Elem())
	for _, off := range []bool{true, false} {
		data, err := json.Marshal(newRedactor(off).status(&s))
		require.NoError(t, err)
		assert.Equal(t, off, strings.Contains(string(data), secret), "%s", data)
		assert.Equal(t, off, strings.Contains(string(data), "10.99"), "%s", data)
	}
}

// keysOf returns the path of every key in a status's JSON. The secret's stand-ins are keys too.
func keysOf(t *testing.T, s *status.Status) (keys []string) {
	t.Helper()
	data, err := json.Marshal(s)
	require.NoError(t, err)
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				walk(path, item)
			}
		case map[string]any:
			for key, item := range value {
				if strings.HasSuffix(path, "accounts") || strings.HasSuffix(path, "totals") {
					key = "*"
				}
				walk(path+"."+key, item)
			}
		case nil:
		default:
			keys = append(keys, path)
		}
	}
	var decoded any
	require.NoError(t, json.Unmarshal(data, &decoded))
	walk("", decoded)
	return keys
}

func TestNoFieldOfAStatusIsLost(t *testing.T) {
	var s status.Status
	fill(reflect.ValueOf(&s).Elem())
	assert.ElementsMatch(t, keysOf(t, &s), keysOf(t, newRedactor(false).status(&s)), "add the field to status.go")
}

func TestOurOwnAdviceStaysReadable(t *testing.T) {
	for _, advice := range model.Advice {
		assert.Equal(t, advice, newRedactor(false).text(advice), "add its words to words.txt")
	}
}

func TestWhatAVendorNeedsIsKept(t *testing.T) {
	r := newRedactor(false)
	for _, id := range []string{"MT_0000000838", "DEL0A30000019", "SM_1141000001000", "HPE0000000014"} {
		assert.Equal(t, id, boardID(r, id))
	}
	assert.Equal(t, "value1", boardID(r, "MT2243A01234"), "that is a serial number")
	firmware(r, "28.39.1002")
	assert.Equal(t, "firmware version: 28.39.1002, syndrome (0x6f2f01), ext_synd 0x8a3f, guid *, syndrome *",
		r.text("firmware version: 28.39.1002, syndrome (0x6f2f01), ext_synd 0x8a3f, guid 0x5ec4e0, syndrome 0xa088c203005ec4e0"))
}

func TestNoFileKeepsAValueOfAnUnknownForm(t *testing.T) {
	tables := slices.Concat(hostFiles, deviceFiles, portFiles, portCounterFiles, deviceCounterFiles, functionFiles, sensorFiles, interfaceFiles, speedFiles)
	for _, value := range []string{secret, "gpu-017 HCA-1", "10.99.88.77", "0c:42:a1:b2:c3:d4", "0x0c42a1b2c3d4", "enx0c42a1b2c3d4", "rocex0c42a1b2c3d40001", "MT2243X01234", "a088:c203:005e:c4e0"} {
		for _, f := range tables {
			// A firmware's version may have the form of an IPv4 address.
			if f.redact != nil && (f.patterns != "fw_ver" || value != "10.99.88.77") {
				assert.NotContains(t, f.redact(newRedactor(false), value), value, f.patterns)
			}
		}
		assert.NotContains(t, newRedactor(false).path("devices/"+value+"/net/"+value+"/mtu"), value)
	}
}

func TestStandInsKeepWhatValuesShare(t *testing.T) {
	r := newRedactor(false)
	assert.Equal(t, "0200:0000:0000:0001", r.guid("A088:c203:005e:c4e0"))
	assert.Equal(t, "fe80:0000:0000:0000:0200:0000:0000:0001", r.gid("fe80:0000:0000:0000:a088:c203:005e:c4e0"))
	assert.Equal(t, "fd00:0000:0000:0001:0200:0000:0000:0001", r.gid("2001:0db8:0000:0007:a088:c203:005e:c4e0"))
	assert.Equal(t, "0000:0000:0000:0000:0000:ffff:c612:0001", r.gid("0000:0000:0000:0000:0000:ffff:0a63:584d"))
	assert.Equal(t, "198.18.0.1", r.address(netip.MustParseAddr("10.99.88.77")).String())
	assert.Equal(t, "0000:0000:0000:0000", r.guid("0000:0000:0000:0000"))
	assert.Equal(t, "name1 ens1f0np0 name1", r.nameList("rail-a ens1f0np0 rail-a"))
}

func TestTextKeepsOnlyCommonWords(t *testing.T) {
	r := newRedactor(false)
	r.label("slurm_job/4")
	r.account(model.Account{UserID: "500", UserName: "light"})
	assert.Equal(t, "mlx5_0 port 1 is down: it has no link. slurm_job/job1 (user1, uid *) * * *, *",
		r.text("mlx5_0 port 1 is down: it has no link. slurm_job/4 (light, uid 500) leaf-07 Ethernet17/1 10.1.2.3, 0c:42:a1:b2:c3:d4"))
	assert.Equal(t, "mlx5_core 0000:1a:00.0 *: Link down\n", r.text("mlx5_core 0000:1a:00.0 enx0c42a1b2c3d4: Link down\n"))
}

func TestNoPartOfALongerNameIsKept(t *testing.T) {
	s := newRedactor(false).status(&status.Status{
		Links:     []status.Link{{Cables: []status.Cable{{Neighbor: model.Neighbor{Name: "storage switch 1"}}, {Neighbor: model.Neighbor{Name: "storage switch 12"}}}}},
		Workloads: []status.Workload{{Name: "process/big job 7"}},
		Events:    []status.Event{{Text: "from storage switch 12 to storage switch 1. Used by process/big job 7"}},
		Problems:  []status.Problem{{Subjects: []string{"mlx5_0", "4711", "/home/alice"}}},
	})
	assert.Equal(t, "from switch2 to switch1. Used by process/job1", s.Events[0].Text)
	assert.Equal(t, []string{"mlx5_0", "name1", "name2"}, s.Problems[0].Subjects)
}

func TestModuleDumpHasNoSerialNumber(t *testing.T) {
	for identifier, serialAt := range map[byte]int{0x11: 196, 0x18: 166} {
		memory := make([]byte, 256)
		memory[0] = identifier
		copy(memory[148:], "AB")
		copy(memory[serialAt:], strings.Repeat("S", 16))
		read := func(_ string, page uint8, offset, length int) ([]byte, error) {
			if page != 0 {
				return make([]byte, length), nil
			}
			return memory[offset:][:length], nil
		}
		for _, redact := range []bool{false, true} {
			text, err := dumpModule(read, "eth0", redact)
			require.NoError(t, err)
			assert.Contains(t, text, " 41 42")
			assert.Equal(t, !redact, strings.Contains(text, " 53"), text)
		}
	}
}

func TestStatusHasTheStandInsOfThePortsFiles(t *testing.T) {
	r := newRedactor(false)
	r.lid("0x7")
	assert.Equal(t, "0x2", r.lid("0x1a3"))
	assert.Equal(t, "fe80:0000:0000:0000:0200:0000:0000:0001", r.gid("fe80:0000:0000:0000:a088:c203:005e:c4e0"))
	assert.Equal(t, status.Hardware{PortGUID: "0200:0000:0000:0001", LID: 2}, r.hardware(status.Hardware{PortGUID: "a088:c203:005e:c4e0", LID: 0x1a3}))
	assert.Zero(t, r.hardware(status.Hardware{}))
}
