package emit

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-rdma/rdmareceiver/internal/metadata"
)

// subject is what a point is about: a port, a device, or neither.
type subject struct {
	device string
	port   int64
}

func subjectOf(attributes pcommon.Map) (s subject) {
	if v, ok := attributes.Get(attrDeviceName); ok {
		s.device = v.Str()
	}
	if v, ok := attributes.Get(attrPortNumber); ok {
		s.port = v.Int()
	}
	return s
}

// infos has those attributes of rdma.device.info and rdma.port.info that
// devices.attributes repeats.
type infos struct {
	keys        []string
	now, before map[subject]pcommon.Map
}

// next begins a scrape.
func (i *infos) next() {
	i.now, i.before = map[subject]pcommon.Map{}, i.now
}

func (i *infos) add(metrics pmetric.MetricSlice) {
	for _, m := range metrics.All() {
		if name := m.Name(); name == metadata.MetricsInfo.RdmaDeviceInfo.Name || name == metadata.MetricsInfo.RdmaPortInfo.Name {
			eachPoint(m, func(attributes pcommon.Map, _ pcommon.Timestamp) {
				i.now[subjectOf(attributes)] = pick(attributes, i.keys)
			})
		}
	}
}

// of falls back on the scrape before. Counters that were read just before a
// timeout would otherwise go out as new series, each with its whole total.
func (i *infos) of(s subject) (pcommon.Map, bool) {
	info, ok := i.now[s]
	if !ok {
		info, ok = i.before[s]
		if ok {
			i.now[s] = info
		}
	}
	return info, ok
}

// decorate adds to each point of a resource the attributes that only the
// configuration knows of: device_tags, and those in devices.attributes. The
// host's resource must come first, since others use its devices.
func decorate(metrics pmetric.MetricSlice, res resource, known *infos) {
	if len(res.deviceTags) == 0 && len(known.keys) == 0 {
		return
	}
	known.add(metrics)
	extrasFor := func(s subject) pcommon.Map {
		extras := res.pointTags(s.device)
		for _, about := range []subject{{device: s.device}, s} {
			if info, ok := known.of(about); ok {
				addMissing(info, extras)
			}
		}
		return extras
	}

	extras := map[subject]pcommon.Map{}
	for _, m := range metrics.All() {
		eachPoint(m, func(attributes pcommon.Map, _ pcommon.Timestamp) {
			s := subjectOf(attributes)
			if _, ok := extras[s]; !ok {
				extras[s] = extrasFor(s)
			}
			addMissing(extras[s], attributes)
		})
	}
}

func eachPoint(m pmetric.Metric, visit func(attributes pcommon.Map, start pcommon.Timestamp)) {
	switch m.Type() {
	case pmetric.MetricTypeGauge:
		for _, point := range m.Gauge().DataPoints().All() {
			visit(point.Attributes(), point.StartTimestamp())
		}
	case pmetric.MetricTypeSum:
		for _, point := range m.Sum().DataPoints().All() {
			visit(point.Attributes(), point.StartTimestamp())
		}
	case pmetric.MetricTypeHistogram:
		for _, point := range m.Histogram().DataPoints().All() {
			visit(point.Attributes(), point.StartTimestamp())
		}
	default:
	}
}

func pick(from pcommon.Map, keys []string) pcommon.Map {
	to := pcommon.NewMap()
	for _, key := range keys {
		if value, ok := from.Get(key); ok {
			value.CopyTo(to.PutEmpty(key))
		}
	}
	return to
}

// addMissing never replaces what a measurement says of itself.
func addMissing(from, to pcommon.Map) {
	to.EnsureCapacity(to.Len() + from.Len())
	for key, value := range from.All() {
		if _, ok := to.Get(key); !ok {
			value.CopyTo(to.PutEmpty(key))
		}
	}
}
