name: Wrong or missing result
description: A verdict, a metric or an audit does not match what your adapters do.
body:
  - type: textarea
    id: problem
    attributes:
      label: What happened, and what did you expect?
    validations:
      required: true
  - type: textarea
    id: capture
    attributes:
      label: Capture
      description: |
        Run `sudo rdmactl capture node.tar.gz` on the host while it shows the problem, and drop the file here.
        On Kubernetes, run `kubectl -n rdma exec POD -- rdmactl capture - >node.tar.gz` with that node's collector pod.
        It lets us replay your host. Names, addresses and serial numbers are replaced, and `docs/audit.md` lists what is kept.
        This issue is public, so do not use `--no-redact`.
  - type: input
    id: hardware
    attributes:
      label: Adapter and driver
      placeholder: ConnectX-7, InfiniBand, the kernel's own mlx5
  - type: textarea
    id: config
    attributes:
      label: The receiver's configuration, if you have changed it
      description: A capture does not include it. Remove any names and secrets.
      render: yaml
