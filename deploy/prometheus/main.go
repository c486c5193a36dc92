// Command prometheus writes rules.yaml from rules.yaml.tmpl.
package main

import (
	"bytes"
	_ "embed"
	"log"
	"os"
	"strings"
	"text/template"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

//go:embed rules.yaml.tmpl
var source string

func main() {
	rules, err := render()
	if err == nil {
		err = os.WriteFile("rules.yaml", rules, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func render() ([]byte, error) {
	t, err := template.New("rules").Delims("<<", ">>").Funcs(template.FuncMap{
		"conditions": func() []model.Condition { return model.Conditions[:] },
		"atLeast":    atLeast,
		"list":       func(items ...string) []string { return items },
	}).Parse(source)
	if err != nil {
		return nil, err
	}
	var rules bytes.Buffer
	err = t.Execute(&rules, struct{ PerSecond, PerPacket float64 }{model.MaxRetransmitsPerSecond, model.MaxRetransmitsPerPacket})
	return rules.Bytes(), err
}

// atLeast returns a regular expression for a condition and all that are graver.
func atLeast(mildest model.Condition) string {
	var names []string
	for _, condition := range model.Conditions[:mildest.Index()+1] {
		names = append(names, string(condition))
	}
	return strings.Join(names, "|")
}
