//go:build lab

package harness

// The lab installs what it needs, so a missing program is a failure.
const programsRequired = true
