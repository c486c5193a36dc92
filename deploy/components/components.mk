# The components of otelcol-rdma that are not the receiver. They are a module of
# their own, so that a distribution with only the receiver does not depend on them.

.PHONY: lint-components test-components

bin/otelcol-rdma: $(shell find deploy/components -type f)
lint: lint-components
test: test-components

test-components:
	$(GO) -C deploy/components test -vet=off ./...

lint-components: $(TOOLS)/golangci-lint
	cd deploy/components && $(TOOLS)/golangci-lint run
	$(GO) -C deploy/components mod tidy -diff
