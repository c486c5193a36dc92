// Package prometheuslite is the exporter prometheus_lite, which serves the latest
// value of each series to Prometheus on /metrics.
//
//	exporters:
//	  prometheus_lite:
//	    endpoint: 127.0.0.1:9464
//	    metric_expiration: 45s
//	    without_scope_info: true
//	    resource_constant_labels: {excluded: ["service.*"]}
//
// It serves the same page as contrib's exporter prometheus does with these settings.
// That exporter translates every name and label again for each request. This one
// translates a series once and then changes only its value, which suits a receiver
// that sends the same series in every batch.
//
// It takes gauges, cumulative sums and cumulative histograms, and drops exemplars.
// Other data, and contrib's other settings, are refused with an error that says so.
//
// The pages differ only where contrib's exporter drops a series or chooses at random:
//
//   - Attributes that get the same label have their values joined with ";".
//   - The labels job, instance and otel_scope_* replace attributes of those names.
//   - Bytes that are not UTF-8 become U+FFFD.
//   - If resources share a job and an instance, target_info describes the one with
//     the fewest attributes.
package prometheuslite
