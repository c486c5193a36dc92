# rdmactl is a module of its own, so that the receiver does not depend on its libraries.

.PHONY: lint-rdmactl test-rdmactl

RDMACTL_SOURCES := .build/version $(SOURCES) $(shell find cmd/rdmactl -name '*.go' -not -name '*_test.go' -o -name 'go.*')
build_rdmactl = $(FAST) $(GO) -C cmd/rdmactl build -buildvcs=false -ldflags '-s -w -X main.version=$(VERSION)' -o $(abspath $@) . && touch $@

build: bin/rdmactl
lint: lint-rdmactl
test: test-rdmactl

bin/rdmactl: $(RDMACTL_SOURCES)
	$(build_rdmactl)

test-rdmactl:
	$(GO) -C cmd/rdmactl test -vet=off ./...

lint-rdmactl: $(TOOLS)/golangci-lint
	cd cmd/rdmactl && $(TOOLS)/golangci-lint run
	$(GO) -C cmd/rdmactl mod tidy -diff
