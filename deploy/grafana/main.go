// Command grafana writes the dashboards that boards.go describes into dashboards/.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

type board struct {
	uid, title string
	// scope is the label matchers that select what the variables have chosen.
	scope     string
	variables []variable
	rows      []row
}

// variable offers the values that a label has on the series from.
type variable struct {
	name, label, from string
	many              bool
}

type row struct {
	title  string
	panels []panel
}

func main() {
	for _, b := range boards {
		text, err := b.render()
		if err == nil {
			err = os.WriteFile(b.path(), text, 0o644)
		}
		if err != nil {
			log.Fatalf("%s: %v", b.uid, err)
		}
	}
}

func (b board) path() string { return filepath.Join("dashboards", b.uid+".json") }

func (b board) render() ([]byte, error) {
	tags := []string{"rdma"}
	//nolint:staticcheck // Grafana 11 and older cannot load the schema that succeeds this one.
	d := dashboard.NewDashboardBuilder(b.title).Uid(b.uid).Tags(tags).
		Time("now-1h", "now").Refresh("1m").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		Link(dashboard.NewDashboardLinkBuilder("RDMA").Type(dashboard.DashboardLinkTypeDashboards).Tags(tags).KeepTime(true).IncludeVars(true)).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Type("prometheus"))
	for _, v := range b.variables {
		d.WithVariable(v.builder())
	}
	d.WithVariable(dashboard.NewAdHocVariableBuilder("tags").Datasource(datasource))

	var id uint32
	for _, r := range b.rows {
		id++
		d.WithRow(dashboard.NewRowBuilder(r.title).Id(id))
		for _, p := range r.panels {
			id++
			d.WithPanel(p(id, b.scope))
		}
	}
	built, err := d.Build()
	if err != nil {
		return nil, err
	}
	text, err := json.MarshalIndent(built, "", "  ")
	return append(text, '\n'), err
}

func (v variable) builder() *dashboard.QueryVariableBuilder {
	b := dashboard.NewQueryVariableBuilder(v.name).Datasource(datasource).
		Query(dashboard.StringOrMap{String: new(fmt.Sprintf("label_values(%s, %s)", v.from, v.label))}).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Sort(dashboard.VariableSortAlphabeticalAsc)
	if v.many {
		// ".*" also matches series without the label, such as a Slurm job's namespace.
		b.Multi(true).IncludeAll(true).AllValue(".*").Current(dashboard.VariableOption{
			Text:  dashboard.StringOrArrayOfString{String: new("All")},
			Value: dashboard.StringOrArrayOfString{String: new("$__all")},
		})
	}
	return b
}
