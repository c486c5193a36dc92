package drivers

import (
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/glob"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Listing has the names that the kernel publishes for one port or device.
type Listing map[model.CounterDir][]string

// Selection says which counters are worth a read beside the evidence for verdicts.
// That is always read: the count of falls, and the terms of traffic and of every sum.
type Selection struct {
	// Filter overrides the rest: a name that it refuses is never read.
	Filter glob.Filter
	// Named is indexed like NamedCounters.
	Named        [len(NamedCounters)]bool
	Sums, Gauges bool
	// Saturation asks for every counter that can stick at its maximum.
	Saturation bool
	// Repeated says that the counters may repeat those of another port, so that they
	// are terms of nothing.
	Repeated bool
}

func (sel *Selection) wants(s *model.CounterSpec) bool {
	switch {
	case s.Share.Scale != 0, s.Terms != nil, s.Name == model.LinkDowned, s.Max != 0 && sel.Saturation:
		return true
	case s.Form == model.Named:
		return sel.Named[s.Index]
	case s.Form == model.GenericGauge:
		return sel.Gauges
	default:
		return sel.Sums
	}
}

// PlanPort returns the counters to read on a port, in the order to read them.
// On a virtual function whose parent is visible, that leaves out the counters
// that the parent reports.
func (d *Driver) PlanPort(found Listing, sel *Selection, parentVisible bool) []*model.CounterSpec {
	specs := d.describe(found, sel.Filter, nil)
	if parentVisible && d.sharedErrors {
		specs = slices.DeleteFunc(specs, IsLinkError)
	}
	if !sel.Repeated {
		for flow := range model.Flows {
			d.assign(flow, specs)
		}
		for _, s := range specs {
			d.assignTerms(s)
		}
	}
	return slices.DeleteFunc(specs, func(s *model.CounterSpec) bool { return !sel.wants(s) })
}

func (d *Driver) assignTerms(s *model.CounterSpec) {
	if s.Dir == model.Standard {
		if sum, ok := wireErrors[s.Name]; ok {
			s.Terms = append(s.Terms, model.Term{Sum: sum})
		}
		return
	}
	for sum := range d.sums {
		for method, names := range d.sums[sum] {
			if slices.Contains(names, s.Name) {
				s.Terms = append(s.Terms, model.Term{Sum: model.Sum(sum), Method: method})
			}
		}
	}
}

// PlanDevice is PlanPort for the hardware counters of the device as a whole.
// A name that one of its ports has too takes the generic form, so that adding
// up a named metric counts nothing twice.
func (d *Driver) PlanDevice(names []string, ports []Listing, sel *Selection) []*model.CounterSpec {
	var onPorts []string
	for _, port := range ports {
		onPorts = slices.Concat(onPorts, port[model.Standard], port[model.PortHardware])
	}
	specs := d.describe(Listing{model.DeviceHardware: names}, sel.Filter, onPorts)
	for _, s := range specs {
		if !slices.Contains(onPorts, s.Name) {
			d.assignTerms(s)
		}
	}
	return slices.DeleteFunc(specs, func(s *model.CounterSpec) bool { return !sel.wants(s) })
}

// describe gives each name a form that no other counter of the listing has.
func (d *Driver) describe(found Listing, filter glob.Filter, namedElsewhere []string) []*model.CounterSpec {
	var specs []*model.CounterSpec
	named, generic := map[string]bool{}, map[string]bool{}
	for _, name := range namedElsewhere {
		named[name] = true
	}
	for dir := model.Standard; dir <= model.Extended; dir++ {
		first := len(specs)
		for _, name := range found[dir] {
			if !filter.Allows(name) || name == lifespan {
				continue
			}
			s := &model.CounterSpec{Name: name, Dir: dir, Max: maximum(dir, name, found)}
			if d.rawErrors && IsLinkError(s) {
				s.Max, s.Modulus, s.Swapped = 0, s.Max+1, name == "symbol_error"
			}
			switch index := slices.Index(NamedCounters[:], name); {
			case index >= 0 && !named[name]:
				s.Form, s.Index, named[name] = model.Named, index, true
			case generic[name]:
				continue // It would be the same series as an earlier one.
			case d.gauges.Match(name):
				s.Form, generic[name] = model.GenericGauge, true
			default:
				s.Form, generic[name] = model.GenericSum, true
			}
			if name == d.readFirst {
				specs = slices.Insert(specs, first, s)
			} else {
				specs = append(specs, s)
			}
		}
	}
	return specs
}

func maximum(dir model.CounterDir, name string, found Listing) int64 {
	if dir != model.Standard {
		return 0
	}
	bits := errorBits[name]
	if slices.Contains(narrowTraffic, name) && !slices.Contains(found[model.Standard], wideTrafficProof) {
		bits = narrowTrafficBits
	}
	return 1<<bits - 1
}

// assign gives a share in the flow to the counters of the best source that the
// port has whole. The choice rests on names alone: were it to follow failed
// reads, the total would jump between sources.
func (d *Driver) assign(flow model.Flow, specs []*model.CounterSpec) {
	var best []*model.CounterSpec
	var unit int64
	for _, src := range d.traffic {
		terms := src.terms(flow, specs)
		// 32 bits are full within seconds, so any wider source is better.
		if terms != nil && (best == nil || best[0].Max != 0 && terms[0].Max == 0) {
			best, unit = terms, src.unit
		}
	}
	if !isBytes(flow) {
		unit = 1
	}
	for _, s := range best {
		s.Share = model.TrafficShare{Flow: flow, Scale: unit, Terms: len(best)}
	}
}

// terms returns the counters that add up to the flow, or nil if any is missing.
func (src trafficSource) terms(flow model.Flow, specs []*model.CounterSpec) []*model.CounterSpec {
	var terms []*model.CounterSpec
	for _, name := range src.flows[flow] {
		i := slices.IndexFunc(specs, func(s *model.CounterSpec) bool { return s.Dir == src.dir && s.Name == name })
		if i < 0 {
			return nil
		}
		terms = append(terms, specs[i])
	}
	return terms
}

func isBytes(f model.Flow) bool {
	return f == model.BytesReceived || f == model.BytesSent
}
