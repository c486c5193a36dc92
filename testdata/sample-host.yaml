# Laid over examples/local.yaml to read the sample host that sample-host.sh writes.
receivers:
  rdma:
    root_path: .build/sample-host
    tags: {sample: true}
