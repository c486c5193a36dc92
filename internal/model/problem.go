package model

// Problem is something that keeps the receiver from reading or reporting, for
// as long as it does. A source lists its current problems in every scrape. The
// scraper logs each one when it first appears, and again when it is gone.
type Problem struct {
	// Message says what is wrong. It is constant text, without a final stop.
	Message string
	// Remedy says what the operator can do about it.
	Remedy string
	// Subject names what the problem is about, such as a device or a file. Two
	// problems are the same if they have the same Message and Subject.
	Subject []Field
	// Details are logged too, but may change while the problem lasts.
	Details []Field
	// Normal marks a state that is often intended, such as a host without RDMA.
	// It is logged as information, and does not affect the component's status.
	Normal bool
	// Advisory marks a problem that is logged as a warning, but must not decide the
	// component's status, such as one with a tenant's own files or pods.
	Advisory bool
}

// NoRemedy is the Remedy of a problem that nobody can or need do anything about.
const NoRemedy = "none"

// IsFault reports whether the problem counts against the receiver itself.
func (p Problem) IsFault() bool {
	return !p.Normal && !p.Advisory
}

// Field is a key and a value for the log. A tenant's text belongs in a value.
type Field struct{ Key, Value string }

// ErrorDetails returns the Details of a problem that an error explains.
func ErrorDetails(err error) []Field {
	return []Field{{"error", err.Error()}}
}
