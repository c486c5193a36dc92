HOSTS ?= 1000
# The release whose rules are timed beside today's.
OLD_RULES ?= b125b33

.PHONY: bench-fleet

bench-fleet: build .build/bench.test $(TOOLS)/prometheus ## Time the rules, and rdmactl fleet, job and cables, on HOSTS (1000)
	git show $(OLD_RULES):deploy/prometheus/rules.yaml >.build/old-rules.yaml
	export RDMA_BENCH_HOSTS=$(HOSTS) RDMA_BENCH_OLD_RULES=$(CURDIR)/.build/old-rules.yaml; $(call bench_run,bin/otelcol-rdma) -test.run TestFleet
