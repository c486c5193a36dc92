apiVersion: v2
name: otelcol-rdma
description: Reports RDMA counters, link health and NIXL transfers for nodes and pods.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0" # for appArmorProfile
keywords: [rdma, infiniband, roce, opentelemetry]
