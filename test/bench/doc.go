// Package bench measures what the whole collector process costs, beside
// node_exporter, and prints Markdown tables. `make bench` runs it in full.
// `make test-lab` runs it at its smallest, where it checks what is counted but
// judges no time.
//
// These variables choose the work:
//
//	RDMA_BENCH_DEVICES   sizes of the synthetic host, such as "8 128 1280"
//	RDMA_BENCH_RXE       Soft-RoCE devices in the guest
//	RDMA_BENCH_ADAPTERS  simulated adapters whose firmware commands are counted, from 1 to 8
//	RDMA_BENCH_FAULTS    faults of each kind to time, from 1 to 8; without it, none
//	RDMA_BENCH_HOSTS     hosts of the fleet whose rules are timed; without it, none
//	RDMA_BENCH_OLD_RULES the file of rules to compare with
//	RDMA_BENCH_ROUNDS    fresh processes of each program at each size
//	RDMA_BENCH_SCRAPES   measured scrapes in a round
//	RDMA_BENCH_INTERVAL  time between scrapes; without it, as short as the size allows
package bench
