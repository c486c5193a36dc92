# Packages for each of ARCHES, in DIST. A cold build takes about five CPU-minutes for each.
ARCHES ?= amd64 arm64
DIST ?= dist

PACKAGE := .build/package
COMPLETIONS := $(addprefix $(PACKAGE)/completions/rdmactl.,bash zsh fish)

.PHONY: package

# Files are dated by the last commit, so that one commit always gives the same bytes.
package: export SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || echo 0)
package: $(ARCHES:%=$(PACKAGE)/%/rdmactl) $(COMPLETIONS)
package: $(ARCHES:%=$(PACKAGE)/%/otelcol-rdma) $(TOOLS)/nfpm $(TOOLS)/image ## Build a tarball, a deb, an rpm and an OCI image into dist/
	deploy/package '$(VERSION)' '$(DIST)' $(ARCHES)

$(ARCHES:%=$(PACKAGE)/%/otelcol-rdma): $(shell find deploy/components -type f)

$(PACKAGE)/%/otelcol-rdma: builder-config.yaml .build/version $(SOURCES) $(TOOLS)/builder
	mkdir -p $(@D)
	env $(FAST) GOOS=linux GOARCH=$* dist.version=$(VERSION) dist.output_path=$(@D) $(TOOLS)/builder --config builder-config.yaml
	touch $@

$(PACKAGE)/%/rdmactl: $(RDMACTL_SOURCES)
	GOOS=linux GOARCH=$* $(build_rdmactl)

$(PACKAGE)/completions/rdmactl.%: bin/rdmactl
	mkdir -p $(@D)
	bin/rdmactl completion $* >$@

$(TOOLS)/nfpm: internal/tools/nfpm/go.mod
	$(call tool,github.com/goreleaser/nfpm/v2/cmd/nfpm)

$(TOOLS)/image: internal/tools/image/go.mod $(wildcard internal/tools/image/*.go)
	$(call tool,.)
