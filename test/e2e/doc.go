// Package e2e tests the built collector from outside, as its users see it. The
// files with the tag "lab" need more than Go and a C compiler.
package e2e
