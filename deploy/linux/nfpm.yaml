# The deb and the rpm. Paths are relative to the repository's root.
name: otelcol-rdma
version: ${VERSION}
arch: ${ARCH}
section: net
maintainer: The otelcol-rdma authors
license: Apache-2.0
description: |
  OpenTelemetry Collector with the RDMA receiver
  Reports RDMA counters, link health and NIXL transfers for hosts, pods and
  Slurm jobs. The command rdmactl shows the links and their faults.

# The builder's umask must not decide who can read the files.
contents:
  - src: .build/package/${ARCH}/otelcol-rdma
    dst: /usr/bin/otelcol-rdma
    expand: true
    file_info: {mode: 0755}
  - src: .build/package/${ARCH}/rdmactl
    dst: /usr/bin/rdmactl
    expand: true
    file_info: {mode: 0755}
  - src: .build/package/completions/rdmactl.bash
    dst: /usr/share/bash-completion/completions/rdmactl
    file_info: {mode: 0644}
  - src: .build/package/completions/rdmactl.fish
    dst: /usr/share/fish/vendor_completions.d/rdmactl.fish
    file_info: {mode: 0644}
  - src: .build/package/completions/rdmactl.zsh
    dst: /usr/share/zsh/vendor-completions/_rdmactl
    packager: deb
    file_info: {mode: 0644}
  - src: .build/package/completions/rdmactl.zsh
    dst: /usr/share/zsh/site-functions/_rdmactl
    packager: rpm
    file_info: {mode: 0644}
  - src: deploy/linux/otelcol-rdma.service
    dst: /usr/lib/systemd/system/otelcol-rdma.service
    file_info: {mode: 0644}
  - src: deploy/linux/otelcol-rdma-topology.*
    dst: /usr/lib/systemd/system/
    file_info: {mode: 0644}
  - src: deploy/linux/write-topology
    dst: /usr/libexec/otelcol-rdma/write-topology
    file_info: {mode: 0755}
  - dst: /etc/otelcol-rdma
    type: dir
    file_info: {mode: 0755}
  - src: deploy/linux/config.yaml
    dst: /etc/otelcol-rdma/config.yaml
    type: config|noreplace
    file_info: {mode: 0644}
  - src: deploy/linux/environment
    dst: /etc/otelcol-rdma/environment
    type: config|noreplace
    file_info: {mode: 0600} # may come to hold passwords; systemd reads it as root
  - src: deploy/slurm/health-check
    dst: /usr/libexec/otelcol-rdma/slurm/health-check
    file_info: {mode: 0755}
  - src: deploy/slurm/prolog
    dst: /usr/libexec/otelcol-rdma/slurm/prolog
    file_info: {mode: 0755}
  - src: deploy/slurm/epilog
    dst: /usr/libexec/otelcol-rdma/slurm/epilog
    file_info: {mode: 0755}
  - src: deploy/slurm/health-check.conf
    dst: /etc/otelcol-rdma/health-check.conf
    type: config|noreplace
    file_info: {mode: 0644}
  - src: deploy/linux/drop-ins/*.conf
    dst: /usr/share/otelcol-rdma/drop-ins/
    file_info: {mode: 0644}
  - src: examples/*.yaml
    dst: /usr/share/otelcol-rdma/examples/
    file_info: {mode: 0644}
  - src: deploy/prometheus/rules.yaml
    dst: /usr/share/otelcol-rdma/rules.yaml
    file_info: {mode: 0644}
  - src: deploy/alertmanager/alertmanager.yaml
    dst: /usr/share/otelcol-rdma/alertmanager.yaml
    file_info: {mode: 0644}
  - src: deploy/grafana/dashboards/*.json
    dst: /usr/share/otelcol-rdma/dashboards/
    file_info: {mode: 0644}
  - src: deploy/node-problem-detector/*
    dst: /usr/share/otelcol-rdma/node-problem-detector/
    file_info: {mode: 0644}
  # Beside the rules, whose runbook links are relative.
  - src: .build/package/docs/*.md
    dst: /usr/share/otelcol-rdma/docs/
    file_info: {mode: 0644}
  - src: documentation.md
    dst: /usr/share/otelcol-rdma/documentation.md
    file_info: {mode: 0644}
  - src: CHANGELOG.md
    dst: /usr/share/otelcol-rdma/CHANGELOG.md
    file_info: {mode: 0644}
  - src: LICENSE
    dst: /usr/share/doc/otelcol-rdma/copyright
    file_info: {mode: 0644}

scripts:
  postinstall: deploy/linux/postinstall
  preremove: deploy/linux/preremove
  postremove: deploy/linux/postremove
