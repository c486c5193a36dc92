package emit

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-rdma/rdmareceiver/internal/drivers"
	"github.com/otel-rdma/rdmareceiver/internal/metadata"
)

type builder = metadata.MetricsBuilder

// namedCounter is the metric of a kernel counter that has one of its own.
type namedCounter struct {
	enabled bool
	record  func(mb *builder, ts pcommon.Timestamp, value int64, device string, port int64)
}

// namedCounters returns the metric for each of drivers.NamedCounters.
func namedCounters(m *metadata.MetricsConfig) (list [len(drivers.NamedCounters)]namedCounter) {
	byName := map[string]namedCounter{
		"VL15_dropped":                    {m.RdmaVl15Dropped.Enabled, (*builder).RecordRdmaVl15DroppedDataPoint},
		"duplicate_request":               {m.RdmaDuplicateRequest.Enabled, (*builder).RecordRdmaDuplicateRequestDataPoint},
		"excessive_buffer_overrun_errors": {m.RdmaExcessiveBufferOverrunErrors.Enabled, (*builder).RecordRdmaExcessiveBufferOverrunErrorsDataPoint},
		"implied_nak_seq_err":             {m.RdmaImpliedNakSeqErr.Enabled, (*builder).RecordRdmaImpliedNakSeqErrDataPoint},
		"link_downed":                     {m.RdmaLinkDowned.Enabled, (*builder).RecordRdmaLinkDownedDataPoint},
		"link_error_recovery":             {m.RdmaLinkErrorRecovery.Enabled, (*builder).RecordRdmaLinkErrorRecoveryDataPoint},
		"local_ack_timeout_err":           {m.RdmaLocalAckTimeoutErr.Enabled, (*builder).RecordRdmaLocalAckTimeoutErrDataPoint},
		"local_link_integrity_errors":     {m.RdmaLocalLinkIntegrityErrors.Enabled, (*builder).RecordRdmaLocalLinkIntegrityErrorsDataPoint},
		"multicast_rcv_packets":           {m.RdmaMulticastRcvPackets.Enabled, (*builder).RecordRdmaMulticastRcvPacketsDataPoint},
		"multicast_xmit_packets":          {m.RdmaMulticastXmitPackets.Enabled, (*builder).RecordRdmaMulticastXmitPacketsDataPoint},
		"np_cnp_sent":                     {m.RdmaNpCnpSent.Enabled, (*builder).RecordRdmaNpCnpSentDataPoint},
		"np_ecn_marked_roce_packets":      {m.RdmaNpEcnMarkedRocePackets.Enabled, (*builder).RecordRdmaNpEcnMarkedRocePacketsDataPoint},
		"out_of_buffer":                   {m.RdmaOutOfBuffer.Enabled, (*builder).RecordRdmaOutOfBufferDataPoint},
		"out_of_sequence":                 {m.RdmaOutOfSequence.Enabled, (*builder).RecordRdmaOutOfSequenceDataPoint},
		"packet_seq_err":                  {m.RdmaPacketSeqErr.Enabled, (*builder).RecordRdmaPacketSeqErrDataPoint},
		"port_rcv_constraint_errors":      {m.RdmaPortRcvConstraintErrors.Enabled, (*builder).RecordRdmaPortRcvConstraintErrorsDataPoint},
		"port_rcv_data":                   {m.RdmaPortRcvData.Enabled, (*builder).RecordRdmaPortRcvDataDataPoint},
		"port_rcv_errors":                 {m.RdmaPortRcvErrors.Enabled, (*builder).RecordRdmaPortRcvErrorsDataPoint},
		"port_rcv_packets":                {m.RdmaPortRcvPackets.Enabled, (*builder).RecordRdmaPortRcvPacketsDataPoint},
		"port_rcv_remote_physical_errors": {m.RdmaPortRcvRemotePhysicalErrors.Enabled, (*builder).RecordRdmaPortRcvRemotePhysicalErrorsDataPoint},
		"port_rcv_switch_relay_errors":    {m.RdmaPortRcvSwitchRelayErrors.Enabled, (*builder).RecordRdmaPortRcvSwitchRelayErrorsDataPoint},
		"port_xmit_constraint_errors":     {m.RdmaPortXmitConstraintErrors.Enabled, (*builder).RecordRdmaPortXmitConstraintErrorsDataPoint},
		"port_xmit_data":                  {m.RdmaPortXmitData.Enabled, (*builder).RecordRdmaPortXmitDataDataPoint},
		"port_xmit_discards":              {m.RdmaPortXmitDiscards.Enabled, (*builder).RecordRdmaPortXmitDiscardsDataPoint},
		"port_xmit_packets":               {m.RdmaPortXmitPackets.Enabled, (*builder).RecordRdmaPortXmitPacketsDataPoint},
		"port_xmit_wait":                  {m.RdmaPortXmitWait.Enabled, (*builder).RecordRdmaPortXmitWaitDataPoint},
		"req_cqe_error":                   {m.RdmaReqCqeError.Enabled, (*builder).RecordRdmaReqCqeErrorDataPoint},
		"req_cqe_flush_error":             {m.RdmaReqCqeFlushError.Enabled, (*builder).RecordRdmaReqCqeFlushErrorDataPoint},
		"req_remote_access_errors":        {m.RdmaReqRemoteAccessErrors.Enabled, (*builder).RecordRdmaReqRemoteAccessErrorsDataPoint},
		"req_remote_invalid_request":      {m.RdmaReqRemoteInvalidRequest.Enabled, (*builder).RecordRdmaReqRemoteInvalidRequestDataPoint},
		"req_rnr_retries_exceeded":        {m.RdmaReqRnrRetriesExceeded.Enabled, (*builder).RecordRdmaReqRnrRetriesExceededDataPoint},
		"req_transport_retries_exceeded":  {m.RdmaReqTransportRetriesExceeded.Enabled, (*builder).RecordRdmaReqTransportRetriesExceededDataPoint},
		"resp_cqe_error":                  {m.RdmaRespCqeError.Enabled, (*builder).RecordRdmaRespCqeErrorDataPoint},
		"resp_cqe_flush_error":            {m.RdmaRespCqeFlushError.Enabled, (*builder).RecordRdmaRespCqeFlushErrorDataPoint},
		"resp_local_length_error":         {m.RdmaRespLocalLengthError.Enabled, (*builder).RecordRdmaRespLocalLengthErrorDataPoint},
		"resp_remote_access_errors":       {m.RdmaRespRemoteAccessErrors.Enabled, (*builder).RecordRdmaRespRemoteAccessErrorsDataPoint},
		"rnr_nak_retry_err":               {m.RdmaRnrNakRetryErr.Enabled, (*builder).RecordRdmaRnrNakRetryErrDataPoint},
		"roce_adp_retrans":                {m.RdmaRoceAdpRetrans.Enabled, (*builder).RecordRdmaRoceAdpRetransDataPoint},
		"roce_adp_retrans_to":             {m.RdmaRoceAdpRetransTo.Enabled, (*builder).RecordRdmaRoceAdpRetransToDataPoint},
		"roce_slow_restart":               {m.RdmaRoceSlowRestart.Enabled, (*builder).RecordRdmaRoceSlowRestartDataPoint},
		"roce_slow_restart_cnps":          {m.RdmaRoceSlowRestartCnps.Enabled, (*builder).RecordRdmaRoceSlowRestartCnpsDataPoint},
		"roce_slow_restart_trans":         {m.RdmaRoceSlowRestartTrans.Enabled, (*builder).RecordRdmaRoceSlowRestartTransDataPoint},
		"rp_cnp_handled":                  {m.RdmaRpCnpHandled.Enabled, (*builder).RecordRdmaRpCnpHandledDataPoint},
		"rp_cnp_ignored":                  {m.RdmaRpCnpIgnored.Enabled, (*builder).RecordRdmaRpCnpIgnoredDataPoint},
		"rx_atomic_requests":              {m.RdmaRxAtomicRequests.Enabled, (*builder).RecordRdmaRxAtomicRequestsDataPoint},
		"rx_dct_connect":                  {m.RdmaRxDctConnect.Enabled, (*builder).RecordRdmaRxDctConnectDataPoint},
		"rx_icrc_encapsulated":            {m.RdmaRxIcrcEncapsulated.Enabled, (*builder).RecordRdmaRxIcrcEncapsulatedDataPoint},
		"rx_read_requests":                {m.RdmaRxReadRequests.Enabled, (*builder).RecordRdmaRxReadRequestsDataPoint},
		"rx_write_requests":               {m.RdmaRxWriteRequests.Enabled, (*builder).RecordRdmaRxWriteRequestsDataPoint},
		"symbol_error":                    {m.RdmaSymbolError.Enabled, (*builder).RecordRdmaSymbolErrorDataPoint},
		"unicast_rcv_packets":             {m.RdmaUnicastRcvPackets.Enabled, (*builder).RecordRdmaUnicastRcvPacketsDataPoint},
		"unicast_xmit_packets":            {m.RdmaUnicastXmitPackets.Enabled, (*builder).RecordRdmaUnicastXmitPacketsDataPoint},
	}
	for i, name := range drivers.NamedCounters {
		list[i] = byName[name]
	}
	return list
}

// NamedCountersEnabled says for each of drivers.NamedCounters whether its metric is enabled.
func NamedCountersEnabled(m *metadata.MetricsConfig) (enabled [len(drivers.NamedCounters)]bool) {
	for i, named := range namedCounters(m) {
		enabled[i] = named.enabled
	}
	return enabled
}
