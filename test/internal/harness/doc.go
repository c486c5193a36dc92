// Package harness runs the built collector and real backends for the tests
// under test/, and flattens what they deliver into points that are easy to
// query.
//
// Most tests need only [Run], which connects the receiver to a [Sink]:
//
//	collector, sink := harness.Run(t, "root_path: "+root)
//	points := sink.Next()
//	assert.EqualValues(t, 7, points.One(t, "rdma.out_of_buffer", "rdma.device.name=mlx5_0").Int)
//	sink.WaitEvent("rdma.port.down", "rdma.device.name=mlx5_0")
//	assert.Empty(t, collector.Warnings())
//
// [Start] takes a whole configuration instead. [Scrape] reads an endpoint in
// Prometheus's text format and [StartPrometheus] runs a real server.
//
// The collector is the program named by $OTELCOL_RDMA, which `make test` sets.
// Without it a test is skipped, or fails if it was built with the tag "lab".
// Whatever a test starts listens only locally and is stopped when the test
// ends. Every wait fails the test after [Patience].
package harness
