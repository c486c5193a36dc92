// Package tenantdir finds and opens files in directories that tenants control,
// on behalf of a process that may be root.
//
// The part of a path before its first pattern is the operator's, and is
// resolved as usual. From there on each name is opened relative to its parent's
// descriptor and no symbolic link is followed, whatever is renamed meanwhile.
// That needs only openat, so it works on any kernel.
package tenantdir
