# `make help` lists the targets.

GO ?= go
TOOLS := $(CURDIR)/.tools
# A tag vX.Y.Z gives X.Y.Z. Any other commit gets a development version that names it.
VERSION ?= $(shell scripts/version)

# Every build uses ocb's settings, so that they all share compiled packages. ocb
# strips debug information, so none is made.
export CGO_ENABLED := 0
export GOFLAGS += -trimpath -gcflags=all=-dwarf=false
# The compiler trades memory for time. The lab and the benchmark go without this.
FAST := GOGC=400

SOURCES := go.mod go.sum factory.go $(shell find receiver internal -name '*.go' -not -name '*_test.go')

.DEFAULT_GOAL := build
.DELETE_ON_ERROR:
.PHONY: build run test lint generate fuzz clean help FORCE

build: bin/otelcol-rdma ## Build bin/otelcol-rdma with ocb, and bin/rdmactl

bin/otelcol-rdma: builder-config.yaml .build/version $(SOURCES) $(TOOLS)/builder
	env $(FAST) dist.version=$(VERSION) $(TOOLS)/builder --config builder-config.yaml
	mkdir -p bin && mv .build/otelcol-rdma/otelcol-rdma $@

# Rewritten only when the version changes, so that only then is it a reason to build.
.build/version: FORCE
	@mkdir -p .build && { echo $(VERSION) | cmp -s - $@ || echo $(VERSION) >$@; }

run: build ## Run the collector and show its status; without RDMA, or with SAMPLE=1, on a sample host
	@scripts/run

test: build ## Run the unit and end-to-end tests
	OTELCOL_RDMA=$(CURDIR)/bin/otelcol-rdma CGO_ENABLED=1 $(FAST) $(GO) test -race -vet=off ./...

fuzz: ## Fuzz every parser for FUZZTIME each (10s)
	scripts/fuzz

lint: $(TOOLS)/golangci-lint $(TOOLS)/mdatagen ## Run the linters and check the generated files
	$(FAST) $(GO) vet -tags lab ./...
	$(TOOLS)/golangci-lint run
	$(GO) mod tidy -diff
	scripts/generate --check

generate: $(TOOLS)/mdatagen ## Generate code and documentation from metadata.yaml
	scripts/generate

clean: ## Remove everything that was built
	rm -rf .build .tools bin dist

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 15

# Each tool is pinned by a module under internal/tools.
tool = $(FAST) $(GO) -C $(<D) build -o $@ $(1) && touch $@

$(TOOLS)/builder $(TOOLS)/mdatagen: internal/tools/go.mod
	$(call tool,go.opentelemetry.io/collector/cmd/$(@F))

$(TOOLS)/golangci-lint: internal/tools/lint/go.mod
	$(call tool,github.com/golangci/golangci-lint/v2/cmd/golangci-lint)

$(TOOLS)/prometheus $(TOOLS)/promtool: internal/tools/prometheus/go.mod
	$(call tool,-tags remove_all_sd github.com/prometheus/prometheus/cmd/$(@F))

$(TOOLS)/node_exporter: internal/tools/nodeexporter/go.mod
	$(call tool,github.com/prometheus/node_exporter)

# rdmactl, the lab, the benchmark and the packages keep their targets beside their code.
include $(wildcard cmd/*/*.mk test/*.mk test/*/*.mk deploy/*.mk deploy/*/*.mk)
