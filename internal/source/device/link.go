package device

import (
	"slices"
	"strconv"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
	"github.com/otel-rdma/rdmareceiver/internal/kernel/sysfs"
	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source"
	"github.com/otel-rdma/rdmareceiver/internal/source/inventory"
	"github.com/otel-rdma/rdmareceiver/internal/source/steps"
)

// portLink is what is kept for reading a port's state and speed. A step is nil
// if its file is absent.
type portLink struct {
	layerStep, queryStep, rateStep *step
	// stateFiles give what the netlink query does, at a query of the driver each.
	stateFiles []*step
	lidStep    *step

	layer string
	// lastState is invalid while the state cannot be read.
	lastState    model.Optional[model.PortState]
	stateChanged bool
	// falls is the sign of falls at the end of the last scrape.
	falls int64
}

func (p *port) planLink() {
	p.layerStep = textStep(p.dir+"/link_layer", &p.layer).Every(layoutPeriod)
	number := p.number
	p.queryStep = steps.New(p.dir+" state by netlink", func(h *handle) (nldev.Port, error) { return queryPort(h, number) }, p.keepQuery)
	p.stateFiles = []*step{
		optionalFile(p.reader, p.dir+"/state", sysfs.ParseState, p.keepState),
		optionalFile(p.reader, p.dir+"/phys_state", sysfs.ParseState, func(n int) { p.values.PhysicalState = model.Some(n) }),
	}
	p.lidStep = optionalFile(p.reader, p.dir+"/lid", sysfs.ParseLID, func(n int) { p.values.LID = model.Some(n) })
	p.rateStep = optionalFile(p.reader, p.dir+"/rate", sysfs.ParseRate, p.keepRate)
	if p.rateStep != nil {
		p.rateStep.Cached(addressPeriod).Occasional() // Some ports refuse it while they have no cable.
	}
	p.trafficClassStep = optionalFile(p.reader, "tc/"+strconv.Itoa(p.number)+"/traffic_class", sysfs.ParseTrafficClass,
		func(class int) { p.values.TrafficClass = model.Optional[int]{Value: class, Valid: class >= 0} })
}

// optionalFile is fileStep for a file that may be absent.
func optionalFile[T any](r *reader, name string, parse func([]byte) (T, error), keep func(T)) *step {
	if !r.layout.has(name) {
		return nil
	}
	return fileStep(r, name, parse, keep)
}

func queryPort(h *handle, number int) (nldev.Port, error) {
	return inventory.Ask(h.Netlink, func(conn *nldev.Conn) (nldev.Port, error) { return conn.Port(h.Index.Value, number) })
}

func (p *port) linkLayerSteps(*run) []*step {
	return []*step{p.layerStep}
}

func (p *port) stateByNetlink(*run) []*step {
	if !p.handle.Index.Valid {
		return nil
	}
	p.netlink.asked = true
	return []*step{p.queryStep}
}

func (p *port) stateByFiles(run *run) []*step {
	switch {
	case p.handle.Index.Valid && !run.Failed(p.queryStep):
		return nil
	case p.layer == model.LinkInfiniBand:
		return slices.Concat(p.stateFiles, []*step{p.lidStep})
	default:
		return p.stateFiles
	}
}

func (p *port) keepQuery(answer nldev.Port) {
	p.netlink.answered = true
	p.keepState(answer.State)
	p.values.PhysicalState = model.Some(answer.PhysicalState)
	p.values.LID = model.Optional[int]{Value: answer.LID, Valid: answer.HasLID}
	if named := model.Some(sysfs.Printable(answer.Interface)); named != p.netlinkInterface {
		p.netlinkInterface, p.interfaceStep = named, nil
	}
}

func (p *port) keepState(number int) {
	p.values.State = model.Some(model.PortState(number))
	p.stateChanged = p.stateChanged || p.values.State != p.lastState
	p.lastState = p.values.State
}

// stateAfterFall reads an active port's state again if it has counted a fall since
// the last scrape. The link may have fallen since the state was read, and would
// otherwise pass for one that has bounced.
func (p *port) stateAfterFall(run *run) []*step {
	before := p.falls
	p.falls = source.FallSign(p.values, p.readings.links).Value
	if p.falls <= before || !p.values.State.Value.IsActive() {
		return nil
	}
	again := slices.Concat(p.carrierSteps(run), p.stateByNetlink(run), p.stateByFiles(run), p.flagSteps(run))
	return slices.DeleteFunc(again, func(s *step) bool { return s == nil || run.Failed(s) })
}
