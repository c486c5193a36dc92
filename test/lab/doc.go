// Package lab runs tests on a real Linux RDMA stack, in an emulated guest that
// needs neither RDMA hardware nor KVM. It is built with the tag "lab".
//
// A lab test is ordinary Go. On the host, [Run] boots a guest and runs the same
// test again inside it, where the function is called as root:
//
//	func TestTraffic(t *testing.T) {
//		lab.OnEachKernel(t, lab.Guest{}, func(t *testing.T) {
//			lab.AddPair(t, 0) // rxe0 and rxe1
//			_, sink := harness.Run(t, "")
//			lab.PingPong(t, "rxe0", "rxe1", 20)
//			want := lab.Statistics(t)["rxe0"]["rdma_sends"]
//			got := sink.Next().One(t, "rdma.driver.counter", "rdma.device.name=rxe0", "rdma.counter.name=rdma_sends")
//			assert.Equal(t, want, got.Int)
//		})
//	}
//
// Code outside the function runs twice, on the host and in the guest. A boot
// takes about 15 seconds, so let subtests share one. The guest sees the host's
// files, but its own writes are lost when it stops.
//
// Soft-RoCE devices carry real traffic. For what only an adapter has, such as
// virtual functions, counter sets and firmware, use a simulated [Adapter]:
//
//	lab.Run(t, lab.Guest{SimNIC: true}, func(t *testing.T) {
//		adapter := lab.AddAdapter(t, 1, lab.InfiniBand, 0)
//		_, sink := harness.Run(t, "")
//		adapter.Hang(lab.QueueCounters)
//		adapter.Set("counters/symbol_error", 12)
//		sink.WaitValue(12, "rdma.symbol_error", adapter.On())
//	})
//
// [Sh] and [Background] run shell code with the functions of kube.sh and
// slurm.sh at hand. [StartCluster] gives a Kubernetes API server, on the host too.
//
// `make test-lab` runs every lab test. To run some:
//
//	test/lab/run -v -run 'TestTraffic/6.12' ./test/lab
package lab
