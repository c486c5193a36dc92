// Package confcheck refuses what the Collector's decoding would silently alter.
package confcheck

import (
	"fmt"
	"math"

	"go.opentelemetry.io/collector/confmap"
)

// WholeNumber refuses a fraction under key, which decoding would cut off.
func WholeNumber(conf *confmap.Conf, key string) error {
	if v, ok := conf.Get(key).(float64); ok && v != math.Trunc(v) {
		return fmt.Errorf("%s is %v: it must be a whole number", key, v)
	}
	return nil
}
