package main

import (
	"os"
	"regexp"
	"strings"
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

// A slower group's series can be minutes old, and so would name a job that has left.
func TestFaultsGetTheirJobsFromNoSlowerGroup(t *testing.T) {
	rules, err := render()
	require.NoError(t, err)
	first, slower, found := strings.Cut(string(rules), "- name: rdma-slow")
	require.True(t, found)
	for _, name := range []string{"rdma:port_condition:info", "rdma:workload_on_unhealthy_link:info", "rdma:incident_job:info"} {
		assert.Contains(t, first, "record: "+name)
	}
	first = regexp.MustCompile(`# .*`).ReplaceAllString(first, "")
	for _, record := range regexp.MustCompile(`record: (rdma:(workload|job|owner)\S+)`).FindAllStringSubmatch(slower, -1) {
		assert.NotContains(t, first, record[1])
	}
}
