// Package deploy tests what users install: the examples, the packages and the
// Helm chart. The tests that need more than the built collector have the tag "lab".
package deploy
