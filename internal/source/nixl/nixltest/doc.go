// Package nixltest writes NIXL telemetry files for tests, in this process or
// in another, and loads the files that NIXL itself wrote.
//
// It shares no code with the reader, so that a mistake in one shows in the other.
package nixltest
