//go:build !lab

package harness

// Plain `go test ./...` must pass before anything was built.
const programsRequired = false
