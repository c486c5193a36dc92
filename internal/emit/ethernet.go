package emit

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-rdma/rdmareceiver/internal/metadata"
	"github.com/otel-rdma/rdmareceiver/internal/model"
)

var directions = [...]metadata.AttributeNetworkIoDirection{model.Receive: receive, model.Transmit: transmit}

// vportMetrics is indexed by kind, then by direction.
var vportMetrics = [...][2]func(*builder, pcommon.Timestamp, int64, string, int64, string){
	model.VportUnicastBytes:     {(*builder).RecordRdmaRxVportRdmaUnicastBytesDataPoint, (*builder).RecordRdmaTxVportRdmaUnicastBytesDataPoint},
	model.VportUnicastPackets:   {(*builder).RecordRdmaRxVportRdmaUnicastPacketsDataPoint, (*builder).RecordRdmaTxVportRdmaUnicastPacketsDataPoint},
	model.VportMulticastBytes:   {(*builder).RecordRdmaRxVportRdmaMulticastBytesDataPoint, (*builder).RecordRdmaTxVportRdmaMulticastBytesDataPoint},
	model.VportMulticastPackets: {(*builder).RecordRdmaRxVportRdmaMulticastPacketsDataPoint, (*builder).RecordRdmaTxVportRdmaMulticastPacketsDataPoint},
}

func (w *MetricsWriter) ethernet(device string, port int64, c model.EthernetCounter) {
	w.since(c.Start)
	priority, direction := int64(c.Priority), directions[c.Direction]
	switch c.Kind {
	case model.VportUnicastBytes, model.VportUnicastPackets, model.VportMulticastBytes, model.VportMulticastPackets:
		vportMetrics[c.Kind][c.Direction](w.mb, w.now, c.Value, device, port, c.Interface)
	case model.PauseFrames:
		w.mb.RecordRdmaPfcPauseFramesDataPoint(w.now, c.Value, device, port, c.Interface, priority, direction)
	case model.PauseMicroseconds:
		w.mb.RecordRdmaPfcPauseTimeDataPoint(w.now, float64(c.Value)/1e6, device, port, c.Interface, priority, direction)
	case model.PriorityDiscards:
		w.mb.RecordRdmaPfcDiscardsDataPoint(w.now, c.Value, device, port, c.Interface, priority, direction)
	case model.GlobalPauseFrames:
		w.mb.RecordRdmaGlobalPauseFramesDataPoint(w.now, c.Value, device, port, c.Interface, direction)
	case model.GlobalPauseMicroseconds:
		w.mb.RecordRdmaGlobalPauseTimeDataPoint(w.now, float64(c.Value)/1e6, device, port, c.Interface, direction)
	case model.CorrectedBits:
		w.mb.RecordRdmaPhyCorrectedBitsDataPoint(w.now, c.Value, device, port, c.Interface)
	case model.PHYErrors:
		w.mb.RecordRdmaPhyErrorsDataPoint(w.now, c.Value, device, port, c.Interface, c.Name)
	case model.LinkDowns:
		w.mb.RecordRdmaPhyLinkDownsDataPoint(w.now, c.Value, device, port, c.Interface)
	case model.Extra:
		w.mb.RecordRdmaEthtoolCounterDataPoint(w.now, c.Value, device, port, c.Interface, c.Name)
	}
}
