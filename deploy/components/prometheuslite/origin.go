package prometheuslite

import (
	"maps"

	"github.com/prometheus/common/model"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// These resource attributes become the labels job and instance.
const (
	serviceName       = "service.name"
	serviceNamespace  = "service.namespace"
	serviceInstanceID = "service.instance.id"
)

// origin is what a resource and a scope give to each of their series.
type origin struct {
	// attributes join those of each point, and win over them.
	attributes map[string]string
	// labels are job, instance and those that name the scope.
	labels map[string]string
	target target
	// targetInfo is nil unless the target has both a job and an instance.
	targetInfo *labelSet
	// labelSets is keyed by the attributes of a point.
	labelSets cache[*labelSet]
}

type target struct{ job, instance string }

func newOrigin(resource pcommon.Resource, isLabel func(attribute string) bool) (*origin, error) {
	all := textOf(resource.Attributes())
	o := &origin{attributes: maps.Clone(all), labels: targetLabels(all), labelSets: cache[*labelSet]{}}
	maps.DeleteFunc(o.attributes, func(name, _ string) bool { return !isLabel(name) })

	o.target = target{job: validUTF8(o.labels[model.JobLabel]), instance: validUTF8(o.labels[model.InstanceLabel])}
	if o.target.job == "" || o.target.instance == "" {
		return o, nil
	}
	delete(all, serviceName)
	delete(all, serviceNamespace)
	delete(all, serviceInstanceID)
	var err error
	o.targetInfo, err = newLabelSet(all, o.labels)
	return o, err
}

func targetLabels(resource map[string]string) map[string]string {
	labels := map[string]string{}
	if name, ok := resource[serviceName]; ok {
		labels[model.JobLabel] = name
		if namespace, ok := resource[serviceNamespace]; ok {
			labels[model.JobLabel] = namespace + "/" + name
		}
	}
	if id, ok := resource[serviceInstanceID]; ok {
		labels[model.InstanceLabel] = id
	}
	return labels
}

func (o *origin) addScope(metrics pmetric.ScopeMetrics) {
	const prefix = "otel_scope_"
	for name, value := range metrics.Scope().Attributes().All() {
		o.attributes[prefix+name] = value.AsString()
	}
	o.labels[prefix+"name"] = metrics.Scope().Name()
	o.labels[prefix+"version"] = metrics.Scope().Version()
	o.labels[prefix+"schema_url"] = metrics.SchemaUrl()
}

// translate returns all the labels of a point's series.
func (o *origin) translate(point pcommon.Map) (*labelSet, error) {
	attributes := textOf(point)
	maps.Copy(attributes, o.attributes)
	return newLabelSet(attributes, o.labels)
}
