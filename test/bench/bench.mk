# test/bench/doc.go explains the variables. Example: make bench-host DEVICES=128 ROUNDS=3
DEVICES ?= 8 128
RXE ?= 64
FAULTS ?= 8
ADAPTERS ?= 8
ROUNDS ?= 5
SCRAPES ?= 20
INTERVAL ?=

bench_run = cd test/bench && OTELCOL_RDMA=$(CURDIR)/$(1) RDMA_BENCH_DEVICES='$(DEVICES)' RDMA_BENCH_RXE=$(RXE) \
	RDMA_BENCH_ROUNDS=$(ROUNDS) RDMA_BENCH_SCRAPES=$(SCRAPES) RDMA_BENCH_INTERVAL=$(INTERVAL) $(CURDIR)/.build/bench.test

.PHONY: bench bench-host bench-status bench-lab bench-firmware bench-faults bench-profile

# One after the other even under -j, since they would disturb each other.
bench: ## Measure CPU, memory and system calls: bench-host, bench-status, bench-fleet and bench-lab
	$(MAKE) bench-host
	$(MAKE) bench-status
	$(MAKE) bench-fleet
	$(MAKE) bench-lab

bench-host: INTERVAL = 15s
bench-host: build .build/bench.test $(TOOLS)/node_exporter ## Compare with node_exporter on a synthetic host, in 7 minutes (needs strace)
	$(call bench_run,bin/otelcol-rdma) -test.run TestSyntheticHost

bench-status: DEVICES = 8 1280
bench-status: build .build/bench.test ## Measure the status file, and time the collector's start and rdmactl
	$(call bench_run,bin/otelcol-rdma) -test.run 'TestStatusFile|TestStartAndCommands'

bench-lab: build .build/bench.test ## Compare netlink with sysfs on a real kernel, then run bench-firmware and bench-faults
	test/lab/install
	$(call bench_run,bin/otelcol-rdma) -test.run TestSoftRoCE
	$(MAKE) bench-firmware
	$(MAKE) bench-faults

bench-firmware: build .build/bench.test $(TOOLS)/node_exporter ## Count firmware commands beside node_exporter on simulated adapters
	test/lab/install
	export RDMA_BENCH_ADAPTERS=$(ADAPTERS); $(call bench_run,bin/otelcol-rdma) -test.run TestFirmware

bench-faults: build .build/bench.test ## Measure the time from a fault to its event, and what listening costs
	test/lab/install
	export RDMA_BENCH_FAULTS=$(FAULTS); $(call bench_run,bin/otelcol-rdma) -test.run TestFaultToEvent

bench-profile: DEVICES = 128
bench-profile: build .build/bench.test ## Write the CPU profiles otlp.pprof and packaged.pprof at DEVICES (128)
	echo '{"Replace": {"pprof.go": "$(CURDIR)/test/bench/testdata/pprof.go"}}' >.build/pprof.json
	$(GO) -C .build/otelcol-rdma build -tags grpcnotrace -overlay ../pprof.json -o ../otelcol-rdma-pprof
	$(call bench_run,.build/otelcol-rdma-pprof) -test.run '^$$' -test.bench Profile -test.benchtime 1x
	for route in otlp packaged; do $(GO) tool pprof -top -cum -nodecount 40 $$route.pprof; done

.build/bench.test: FORCE
	$(GO) test -tags lab -c -o $@ ./test/bench
