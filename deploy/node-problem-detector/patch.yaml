# Adds rdmactl and rdma-monitor.json to the DaemonSet of node-problem-detector's own
# manifest. Set the image below first. docs/kubernetes.md has the commands.
spec:
  template:
    spec:
      initContainers:
        - name: copy-rdmactl
          image: REGISTRY/otelcol-rdma:TAG
          args: [copy-rdmactl, /rdmactl/rdmactl]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: rdmactl, mountPath: /rdmactl}
      containers:
        - name: node-problem-detector
          # That manifest has its flags in `command`. If yours has `args`, repeat
          # them here, because this list replaces them.
          args: [--config.custom-plugin-monitor=/rdma-monitor/rdma-monitor.json]
          volumeMounts:
            - {name: rdmactl, mountPath: /usr/bin/rdmactl, subPath: rdmactl, readOnly: true}
            - {name: rdma-monitor, mountPath: /rdma-monitor, readOnly: true}
            # The directory and not the file, which the collector replaces at each scrape.
            - {name: rdma-status, mountPath: /run/otelcol-rdma, readOnly: true}
      volumes:
        - name: rdmactl
          emptyDir: {}
        - name: rdma-monitor
          configMap: {name: rdma-monitor}
        - name: rdma-status
          hostPath: {path: /run/otelcol-rdma, type: DirectoryOrCreate}
