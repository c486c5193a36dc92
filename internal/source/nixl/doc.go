// Package nixl reads the telemetry that NIXL's agents write to ring files. It
// adds each agent's totals to the snapshot and, on request, publishes an event
// for each transfer.
//
// Three goroutines do the reading, so that slow work never lets a ring overflow.
// Discovery lists the directories, and opens and closes rings. The poll empties
// the open rings. The search looks through /proc for the process that writes a
// ring, to learn its workload. What they read takes this way:
//
//	ring --poll--> recorder --+--> accumulator --Collect--> model.Agent
//	                  ^       |
//	/proc --search----+       +--Publish--> model.Event
//
// For example, a job makes 1,000 transfers and exits between two scrapes:
//
//	2.0 s  Discovery finds the job's file, and opens the ring.
//	2.1 s  The poll reads the first events. The recorder keeps them, because
//	       their workload is not known yet.
//	2.2 s  The search finds the writer. The recorder asks the limiter for the
//	       workload's name, and from now on passes events on as they are read.
//	9.5 s  The writer has exited, so discovery closes the ring.
//	 15 s  Collect reports the new agent with totals of zero. Prometheus's
//	       increase() would not count a series' first value.
//	 30 s  Collect reports 1,000 transfers.
//	615 s  The agent has had no event for idle_timeout, and is not reported.
//
// Package ring has the file format, package tenantdir the safe way through
// tenants' directories, and package procmaps the scan of /proc.
package nixl
