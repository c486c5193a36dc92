package tags

import (
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func init() {
	_ = flag.Set("rapid.seed", "1") // The command line is parsed later, and wins.
}

func format(set Set) string {
	var items []string
	for _, key := range set.Keys() {
		items = append(items, key+"="+set[key])
	}
	return strings.Join(items, ",")
}

func TestLaterItemsWinKeyByKey(t *testing.T) {
	sets := rapid.MapOf(rapid.StringMatching(`[a-c][._]?`), rapid.StringMatching(`[a-z=:]{0,3}`))
	rapid.Check(t, func(t *rapid.T) {
		first, second := sets.Draw(t, "first"), sets.Draw(t, "second")
		got := Parse(format(first) + " , " + format(second))
		for key, value := range first {
			if _, overridden := second[key]; !overridden {
				second[key] = value
			}
		}
		require.Equal(t, Set(second), got)
	})
}

func FuzzParseIsStable(f *testing.F) {
	f.Add(" a = 1,,b=x=y,c,a=2")
	f.Fuzz(func(t *testing.T, text string) {
		set := Parse(text)
		require.Equal(t, set, Parse(format(set)))
	})
}

func TestFromPod(t *testing.T) {
	longest := strings.Repeat("x", MaxPodValue)
	taken, refused := FromPod("a="+longest+",b="+longest+"x,c=\xff,cluster=mine,,d", []string{"a", "b", "c", "d", "e"})
	assert.Equal(t, Set{"a": longest, "d": ""}, taken)
	assert.Equal(t, []string{"b", "c"}, refused)
}

func TestMalformedAnnotationIsNoticed(t *testing.T) {
	for annotation, want := range map[string]string{`{"a":"7"},b=1`: `{"a":"7"}`, "a: 7,b=1": "a: 7", "=7,b=1": ""} {
		taken, refused := FromPod(annotation, []string{"a", "b"})
		assert.Equal(t, Set{"b": "1"}, taken)
		assert.Equal(t, []string{want}, refused)
	}
}

func TestLabel(t *testing.T) {
	for key, want := range map[string]string{"a.b": "a_b", "a--b": "a_b", "a__b": "a_b", "Ab9": "Ab9", "aé": "a_"} {
		assert.Equal(t, want, Label(key))
	}
}
