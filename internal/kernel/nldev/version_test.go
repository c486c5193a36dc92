package nldev_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/kernel/nldev"
)

func TestKernelsThatListObjectsSafely(t *testing.T) {
	for version, want := range map[nldev.Version]bool{
		{Release: "6.12.119+deb13-amd64"}:                                                true,
		{Release: "6.12.118+deb13-amd64"}:                                                false,
		{Release: "6.1.0-55-amd64", Build: "#1 SMP Debian 6.1.195-1 (2026-12-01)"}:       true,
		{Release: "6.1.0-40-amd64", Build: "#1 SMP Debian 6.1.153-1 (2025-09-20)"}:       false,
		{Release: "6.12.0-211.el10.x86_64", Build: "#1 SMP Thu Nov 5 10:00:00 UTC 2026"}: false,
		{Release: "6.1.0-1036-oem", Build: "#36~22.04.200-Ubuntu SMP"}:                   false,
		{Release: "6.8.200"}: false,
		{Release: "7.2.30"}:  false,
		{Release: "7.4.0"}:   true,
		{Release: "7.10.1"}:  true,
		{Release: "8.0.0"}:   true,
		{}:                   false,
	} {
		assert.Equal(t, want, version.ListsObjectsSafely(), version)
	}
}

func FuzzVersion(f *testing.F) {
	f.Add("6.1.0-55-amd64", "#1 SMP Debian 6.1.195-1")
	f.Fuzz(func(t *testing.T, release, build string) {
		if (nldev.Version{Release: release, Build: build}).ListsObjectsSafely() {
			assert.Regexp(t, `\d\.\d+\.\d`, release)
		}
	})
}
