package receiver

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-rdma/rdmareceiver/internal/metadata"
	"github.com/otel-rdma/rdmareceiver/internal/snapshot"
)

var directions = [...]metadata.AttributeNetworkIoDirection{snapshot.Receive: receive, snapshot.Transmit: transmit}

// vportMetrics is indexed by kind, then by direction.
var vportMetrics = [...][2]func(*builder, pcommon.Timestamp, int64, string, int64, string){
	snapshot.VportUnicastBytes:     {(*builder).RecordRdmaRxVportRdmaUnicastBytesDataPoint, (*builder).RecordRdmaTxVportRdmaUnicastBytesDataPoint},
	snapshot.VportUnicastPackets:   {(*builder).RecordRdmaRxVportRdmaUnicastPacketsDataPoint, (*builder).RecordRdmaTxVportRdmaUnicastPacketsDataPoint},
	snapshot.VportMulticastBytes:   {(*builder).RecordRdmaRxVportRdmaMulticastBytesDataPoint, (*builder).RecordRdmaTxVportRdmaMulticastBytesDataPoint},
	snapshot.VportMulticastPackets: {(*builder).RecordRdmaRxVportRdmaMulticastPacketsDataPoint, (*builder).RecordRdmaTxVportRdmaMulticastPacketsDataPoint},
}

func (w *metricsWriter) ethernet(device string, port int64, c snapshot.EthernetCounter) {
	w.since(c.Start)
	priority, direction := int64(c.Priority), directions[c.Direction]
	switch c.Kind {
	case snapshot.VportUnicastBytes, snapshot.VportUnicastPackets, snapshot.VportMulticastBytes, snapshot.VportMulticastPackets:
		vportMetrics[c.Kind][c.Direction](w.mb, w.now, c.Value, device, port, c.Interface)
	case snapshot.PauseFrames:
		w.mb.RecordRdmaPfcPauseFramesDataPoint(w.now, c.Value, device, port, c.Interface, priority, direction)
	case snapshot.PauseMicroseconds:
		w.mb.RecordRdmaPfcPauseTimeDataPoint(w.now, float64(c.Value)/1e6, device, port, c.Interface, priority, direction)
	case snapshot.PriorityDiscards:
		w.mb.RecordRdmaPfcDiscardsDataPoint(w.now, c.Value, device, port, c.Interface, priority, direction)
	case snapshot.CorrectedBits:
		w.mb.RecordRdmaPhyCorrectedBitsDataPoint(w.now, c.Value, device, port, c.Interface)
	case snapshot.PHYErrors:
		w.mb.RecordRdmaPhyErrorsDataPoint(w.now, c.Value, device, port, c.Interface, c.Name)
	case snapshot.LinkDowns:
		w.mb.RecordRdmaPhyLinkDownsDataPoint(w.now, c.Value, device, port, c.Interface)
	case snapshot.Extra:
		w.mb.RecordRdmaEthtoolCounterDataPoint(w.now, c.Value, device, port, c.Interface, c.Name)
	}
}
