package evidence

import (
	"slices"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Saturation names the counters of a port or device that have been reported as stuck
// at their maximum, and have not been cleared since.
type Saturation []string

func (s *Saturation) update(counters []model.Counter) {
	*s = slices.DeleteFunc(*s, func(name string) bool {
		return slices.ContainsFunc(counters, func(c model.Counter) bool { return c.Name == name && c.Max != 0 && !c.Saturated() })
	})
}

// Take returns the saturated counters that it has not returned before.
func (s *Saturation) Take(counters []model.Counter) (news []model.Counter) {
	for _, c := range counters {
		if c.Saturated() && !slices.Contains(*s, c.Name) {
			*s = append(*s, c.Name)
			news = append(news, c)
		}
	}
	return news
}
