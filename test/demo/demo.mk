.PHONY: demo

demo: build $(TOOLS)/prometheus ## Stage a dead leaf and a dead host in a sample fleet, and show what rdmactl says
	$(GO) test -tags lab -c -o .build/demo.test ./test/demo
	OTELCOL_RDMA=$(CURDIR)/bin/otelcol-rdma .build/demo.test -stay
