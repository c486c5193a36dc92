//go:generate make generate

// Package rdmareceiver is an OpenTelemetry Collector receiver for RDMA
// counters, link health and NIXL transfers on Linux hosts, pods and Slurm jobs.
package rdmareceiver
