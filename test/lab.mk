.PHONY: test-lab

test-lab: build $(TOOLS)/node_exporter $(TOOLS)/prometheus $(TOOLS)/promtool ## Run the tests that need a real kernel, Prometheus, Kubernetes or Slurm
	test/lab/install
	test/lab/run
