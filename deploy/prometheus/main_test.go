package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRulesAreCurrent(t *testing.T) {
	want, err := render()
	require.NoError(t, err)
	got, err := os.ReadFile("rules.yaml")
	require.NoError(t, err)
	assert.Equal(t, string(want), string(got), "run `make generate`")
}
