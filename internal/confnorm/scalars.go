package confnorm

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/go-viper/mapstructure/v2"
	prometheus "github.com/prometheus/common/model"
)

// scalarHooks pass on a value that is not theirs as it is.
var scalarHooks = mapstructure.ComposeDecodeHookFunc(durationHook, switchHook, numberHook)

var durationType = reflect.TypeFor[time.Duration]()

// durationHook adds the days and weeks of Prometheus to the units of Go.
func durationHook(from, to reflect.Type, value any) (any, error) {
	if to != durationType || from == durationType {
		return value, nil
	}
	text := strings.ReplaceAll(fmt.Sprint(value), " ", "")
	if d, err := time.ParseDuration(text); err == nil {
		return d, nil
	}
	if d, err := prometheus.ParseDuration(text); err == nil {
		return time.Duration(d), nil
	}
	switch number, err := strconv.ParseFloat(text, 64); {
	case err != nil:
		return nil, errors.New("write a number and one of the units ms, s, m, h and d, as in 15s")
	case number < float64(time.Millisecond): // The Collector takes a bare number for nanoseconds.
		return nil, fmt.Errorf("give it a unit, as in %ss or %[1]sms", text)
	default:
		return time.Duration(number), nil
	}
}

var switches = map[string]bool{"true": true, "yes": true, "on": true, "1": true, "false": false, "no": false, "off": false, "0": false}

func switchHook(_, to reflect.Type, value any) (any, error) {
	if to.Kind() != reflect.Bool {
		return value, nil
	}
	on, known := switches[strings.ToLower(strings.TrimSpace(fmt.Sprint(value)))]
	if !known {
		return nil, errors.New("write true or false")
	}
	return on, nil
}

// numberHook refuses a fraction where a count goes, which decoding would cut off.
func numberHook(_, to reflect.Type, value any) (any, error) {
	if to.Kind() != reflect.Int && to.Kind() != reflect.Float64 {
		return value, nil
	}
	switch number, err := strconv.ParseFloat(strings.TrimSpace(fmt.Sprint(value)), 64); {
	case err != nil:
		return nil, errors.New("write a number without a unit or a separator, as in 8 or 0.5")
	case to.Kind() == reflect.Float64:
		return number, nil
	case number != math.Trunc(number) || math.Abs(number) > math.MaxInt32:
		return nil, fmt.Errorf("it must be a whole number of at most %d", math.MaxInt32)
	default:
		return int(number), nil
	}
}
