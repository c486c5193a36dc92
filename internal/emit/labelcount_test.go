package emit

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap/confmaptest"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Some backends refuse a series with more than 30 labels. docs/backends.md states
// these counts. Each attribute is one label, since service.name and
// service.instance.id become job and instance.
func TestLabelsOfTheWidestSeries(t *testing.T) {
	const most, ofDeviceInfo = 25, 28
	options := defaultOptions()
	options.Host.Node = "n1"
	pods := model.Pods{"uid": {Name: "a", Namespace: "b", Owner: model.PodOwner{APIVersion: "apps/v1", Kind: "Deployment", Name: "c"}}}
	labelsOf := func(id model.Workload, account model.Account) int {
		return newResources(options).of(id, pods, account).Attributes().Len()
	}
	// A pod can own a device, and so have every metric. A Slurm job in a pod has a workload's own.
	pod := labelsOf(model.PodWorkload("uid"), model.Account{UserID: "1", UserName: "u"})
	job := labelsOf(model.Workload{Kind: model.KindSlurmJob, Key: "7", PodUID: "uid"},
		model.Account{UserID: "1", UserName: "u", SlurmAccount: "a", Partition: "p", ArrayID: "6_1"})

	conf, err := confmaptest.LoadConf("../../metadata.yaml")
	require.NoError(t, err)
	metrics := conf.Get("metrics").(map[string]any)
	require.Contains(t, metrics, "rdma.device.info")
	for name, definition := range metrics {
		metric := definition.(map[string]any)
		attributes, _ := metric["attributes"].([]any)
		own := len(attributes)
		if metric["histogram"] != nil {
			own++ // le
		}
		switch {
		case name == "rdma.device.info":
			assert.Equal(t, ofDeviceInfo, pod+own)
		case strings.HasPrefix(name, "rdma.workload."), strings.HasPrefix(name, "nixl."):
			assert.LessOrEqual(t, max(pod, job)+own, most, name)
		default:
			assert.LessOrEqual(t, pod+own, most, name)
		}
	}
}
