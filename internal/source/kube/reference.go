package kube

import (
	"path"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// reference names one owner. The zero value is none.
type reference struct {
	model.PodOwner
	namespace string
	uid       types.UID
}

var none reference

// The API server hardly checks a reference, and its parts end up in URLs and labels.
var (
	validAPIVersion = regexp.MustCompile(`^(?:[a-z0-9][a-z0-9.-]*/)?[a-z][a-z0-9-]*$`)
	validKind       = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]*$`)
	validName       = regexp.MustCompile(`^[A-Za-z0-9][\w.:-]*$`)
)

// controller reduces an object's references to the one that is followed: the
// controller's, or else the first. It returns nil if that one is malformed.
func controller(refs []metav1.OwnerReference) []metav1.OwnerReference {
	if len(refs) == 0 {
		return nil
	}
	ref := refs[max(0, slices.IndexFunc(refs, func(r metav1.OwnerReference) bool { return r.Controller != nil && *r.Controller }))]
	if !wellFormed(ref) {
		return nil
	}
	return []metav1.OwnerReference{ref}
}

// wellFormed checks the lengths itself, because a bounded repeat in an expression
// is compiled into that many copies.
func wellFormed(ref metav1.OwnerReference) bool {
	const maxName, maxWord = 253, 63
	group, version := path.Split(ref.APIVersion)
	if max(len(group)-1, len(ref.Name), len(ref.UID)) > maxName || max(len(version), len(ref.Kind)) > maxWord {
		return false
	}
	return validAPIVersion.MatchString(ref.APIVersion) && validKind.MatchString(ref.Kind) &&
		validName.MatchString(ref.Name) && validName.MatchString(string(ref.UID))
}

func ownerOf(object *metav1.PartialObjectMetadata) reference {
	refs := controller(object.OwnerReferences)
	if refs == nil {
		return none
	}
	ref := refs[0]
	return reference{model.PodOwner{APIVersion: ref.APIVersion, Kind: ref.Kind, Name: ref.Name}, object.Namespace, ref.UID}
}

func (r reference) kind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(r.APIVersion, r.Kind)
}

// isNode is true of a static pod's owner. A node may have owners of its own,
// such as an autoscaler's claim, but they say nothing of the workload.
func (r reference) isNode() bool {
	return r.APIVersion == "v1" && r.Kind == "Node"
}
