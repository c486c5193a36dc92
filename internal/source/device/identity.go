package device

import (
	"cmp"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/model"
	"github.com/otel-rdma/rdmareceiver/internal/source/steps"
)

// identity is what has been read of a device's description. A value that fails
// keeps what it was, since the description stays true when a device stops answering.
type identity struct {
	model.Identity
	steps []*step
	// begun says that a scrape has come as far as the steps.
	begun bool
}

func (r *reader) planIdentity() {
	id := &r.identity
	id.steps = []*step{
		textStep("sys_image_guid", &id.SysImageGUID).Every(layoutPeriod),
		textStep("fw_ver", &id.Firmware).Every(addressPeriod), // Firmware can be patched while it runs.
		textStep("node_guid", &id.NodeGUID).Every(layoutPeriod),
		steps.New("device/numa_node",
			func(h *handle) (model.Optional[int], error) { return h.Host.NUMANode(h.Location) },
			func(node model.Optional[int]) { id.NUMANode = node }).Every(layoutPeriod),
		steps.New("the nearest GPU",
			func(h *handle) ([]string, error) { return h.Host.NearestGPUs(h.Function) },
			func(gpus []string) { id.NearestGPU = strings.Join(gpus, ",") }).Every(layoutPeriod),
		steps.New("the verbs device", // It comes with a module that may be loaded later.
			func(h *handle) (string, error) { return h.Host.Uverbs(h.Location, h.Name), nil },
			func(name string) { id.Uverbs = name }).Every(addressPeriod),
		steps.New("the parent's interface",
			func(h *handle) (string, error) { return h.Host.Interface(h.Physical, 1), nil },
			func(name string) { id.ParentInterface = name }).Every(addressPeriod),
	}
}

func (r *reader) identitySteps(*run) []*step {
	if r.layout == nil {
		return nil
	}
	r.identity.begun = true
	return r.identity.steps
}

// describe adds the identity to the readings.
func (r *reader) describe() {
	r.identity.BoardID = cmp.Or(r.handle.Board, r.identity.BoardID)
	r.out.Identity = model.Optional[model.Identity]{Value: r.identity.Identity, Valid: r.identity.begun}
	if !r.handle.Kind.Virtual() && len(r.ports) > 0 {
		r.out.Identity.Value.ParentInterface = r.ports[0].interfaces.Value.carrier.Name
	}
}
