// Package nixl reads the telemetry that NIXL's agents write to ring files, and
// keeps totals for each agent and, on request, a record of each transfer.
//
// A Reader does three things, each on its own goroutine so that the slow ones
// never let a ring overflow: it polls the open rings, discovers files, and
// searches procfs for their writers. The file format is in package ring, the
// safe way through tenants' directories in tenantdir, and the search in
// procmaps.
package nixl
