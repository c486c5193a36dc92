package nldev

import (
	"regexp"
	"slices"
	"strconv"
)

// Version is the kernel's version, as uname gives it.
type Version struct {
	// Release is what `uname -r` prints, and Build what `uname -v` prints.
	Release, Build string
}

// firstFixed has, for each stable series, the first release that has both of
// these fixes. Without them, listing objects can crash the kernel:
//
//   - Commit 9f4c322be27b. After firmware has failed to destroy a completion
//     queue, every list of those or of protection domains dereferences NULL.
//   - The series that added rdma_restrack_begin_del. A list that overlaps the
//     destruction of an object uses freed memory.
var firstFixed = map[string]int{"6.1": 193, "6.6": 163, "6.12": 119, "6.18": 65, "7.3": 6}

// firstFixedMainline is the first version from which all have both fixes.
var firstFixedMainline = []int{7, 4}

var versionNumber = regexp.MustCompile(`\b((\d+)\.(\d+))\.(\d+)`)

// ListsObjectsSafely reports whether a kernel's own ib_core is known to survive
// lists of objects and of counter sets. Contexts are safe to list everywhere.
func (v Version) ListsObjectsSafely() bool {
	release := versionNumber.FindStringSubmatch(v.Release)
	if release == nil {
		return false
	}
	// Debian's 6.1.0-40-amd64 has its true version in "#1 SMP Debian 6.1.153-1".
	if build := versionNumber.FindStringSubmatch(v.Build); release[4] == "0" && build != nil && build[1] == release[1] {
		release = build
	}
	fixed, known := firstFixed[release[1]]
	major, _ := strconv.Atoi(release[2])
	minor, _ := strconv.Atoi(release[3])
	patch, _ := strconv.Atoi(release[4])
	return known && patch >= fixed || slices.Compare([]int{major, minor}, firstFixedMainline) >= 0
}
