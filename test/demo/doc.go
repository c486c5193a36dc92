// Package demo is `make demo`. It is a test, so that it has the harness and cannot go stale.
package demo
