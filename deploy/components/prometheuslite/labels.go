package prometheuslite

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/model"
	"github.com/prometheus/otlptranslator"
	"go.opentelemetry.io/collector/pdata/pcommon"
)

// labelSet is a translated set of attributes. It never changes, and the series of
// all metrics with those attributes share it.
type labelSet struct {
	pairs []*dto.LabelPair
	// id tells a series from the others of its family.
	id string
}

// newLabelSet translates attributes, and adds labels that are translated already.
func newLabelSet(attributes, labels map[string]string) (*labelSet, error) {
	namer := otlptranslator.LabelNamer{PreserveMultipleUnderscores: true}
	values := map[string]string{}
	for _, attribute := range slices.Sorted(maps.Keys(attributes)) {
		name, err := namer.Build(attribute)
		if err != nil {
			return nil, fmt.Errorf("the attribute %q cannot be a label: %w", attribute, err)
		}
		if strings.HasPrefix(name, model.ReservedLabelPrefix) {
			return nil, fmt.Errorf("the attribute %q cannot be a label: Prometheus reserves %s", attribute, name)
		}
		_, taken := values[name]
		if taken {
			values[name] += ";"
		}
		values[name] += attributes[attribute]
	}
	maps.Copy(values, labels)

	set := &labelSet{}
	var id key
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value := validUTF8(values[name])
		set.pairs = append(set.pairs, &dto.LabelPair{Name: &name, Value: &value})
		id = id.withText(name).withText(value)
	}
	set.id = string(id)
	return set, nil
}

func (l *labelSet) has(name string) bool {
	return slices.ContainsFunc(l.pairs, func(pair *dto.LabelPair) bool { return pair.GetName() == name })
}

// compare orders series as Prometheus's client library does: by the number of
// labels, and then by their values.
func (l *labelSet) compare(other *labelSet) int {
	if len(l.pairs) != len(other.pairs) {
		return cmp.Compare(len(l.pairs), len(other.pairs))
	}
	byValue := slices.CompareFunc(l.pairs, other.pairs, func(a, b *dto.LabelPair) int {
		return strings.Compare(a.GetValue(), b.GetValue())
	})
	return cmp.Or(byValue, strings.Compare(l.id, other.id))
}

func textOf(attributes pcommon.Map) map[string]string {
	text := make(map[string]string, attributes.Len())
	for name, value := range attributes.All() {
		text[name] = value.AsString()
	}
	return text
}

// validUTF8 mends text for which Prometheus would reject the whole page.
func validUTF8(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
