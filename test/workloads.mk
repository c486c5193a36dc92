.PHONY: bench-workloads

bench-workloads: build ## Measure scrapes of many queue pairs and pods, in the lab
	test/lab/install
	RDMA_LAB_SCALE=1 test/lab/run -v -run '^TestWorkloadScale$$' ./test/lab
