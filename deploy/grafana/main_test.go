package main

import (
	"bytes"
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/grafana/grafana-foundation-sdk/go/cog/plugins"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
)

func read(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestFilesAreCurrent(t *testing.T) {
	for _, b := range boards {
		if want, err := b.render(); err != nil || !bytes.Equal(want, read(t, b.path())) {
			t.Errorf("%s is out of date: run make dashboards (error: %v)", b.path(), err)
		}
	}
}

// violations lists the ways in which a dashboard breaks the schema.
func violations(text []byte) []error {
	var d dashboard.Dashboard //nolint:staticcheck // It is the schema that render writes.
	// A Dashboard takes its queries for plain maps, so they are checked apart.
	var file struct {
		Panels []struct{ Targets []json.RawMessage }
	}
	errs := []error{d.UnmarshalJSONStrict(text), d.Validate(), json.Unmarshal(text, &file)}
	for _, p := range file.Panels {
		for _, target := range p.Targets {
			errs = append(errs, new(prometheus.Dataquery).UnmarshalJSONStrict(target))
		}
	}
	// The SDK reports success as an empty list of errors, which is not nil.
	return slices.DeleteFunc(errs, func(err error) bool { return err == nil || err.Error() == "" })
}

func TestFilesFitGrafanasSchema(t *testing.T) {
	plugins.RegisterDefaultPlugins()
	for _, b := range boards {
		text := read(t, b.path())
		for _, err := range violations(text) {
			t.Errorf("%s: %v", b.path(), err)
		}
		for _, key := range []string{"title", "expr", "showLegend"} {
			if len(violations(bytes.ReplaceAll(text, []byte(`"`+key+`"`), []byte(`"misspelt"`)))) == 0 {
				t.Errorf("%s: the check does not reach %q", b.path(), key)
			}
		}
	}
}

func TestVariablesAndLinksLeadSomewhere(t *testing.T) {
	has := func(uid, name string) bool {
		return slices.ContainsFunc(boards, func(b board) bool {
			return b.uid == uid && slices.ContainsFunc(b.variables, func(v variable) bool { return v.name == name })
		})
	}
	for label, c := range columns {
		if c.board != "" && !has(c.board, c.variable) {
			t.Errorf("%s links to $%s of %s, which does not exist", label, c.variable, c.board)
		}
	}
	for _, b := range boards {
		text := read(t, b.path())
		for _, use := range regexp.MustCompile(`\$([a-z]+)`).FindAllSubmatch(text, -1) {
			if !has(b.uid, string(use[1])) {
				t.Errorf("%s has no variable %s", b.uid, use[0])
			}
		}
		if column := regexp.MustCompile(`"\w+_\w+": ""`).Find(text); column != nil {
			t.Errorf("%s has a column without a heading: %s", b.uid, column)
		}
	}
}
