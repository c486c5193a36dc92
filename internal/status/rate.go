package status

import (
	"encoding/json"
	"math"
	"strconv"
	"time"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const bitsPerByte = 8

// Rate is a number per second. One that is not known is left out of the JSON.
type Rate model.Optional[float64]

// IsZero reports whether the rate is not known.
func (r Rate) IsZero() bool {
	return !r.Valid
}

// MarshalJSON writes the number to three decimal places.
func (r Rate) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, math.Round(r.Value*1000)/1000, 'f', -1, 64), nil
}

// UnmarshalJSON reads a number.
func (r *Rate) UnmarshalJSON(data []byte) error {
	r.Valid = string(data) != "null"
	return json.Unmarshal(data, &r.Value)
}

// plus returns the sum of the rates that are known.
func (r Rate) plus(other Rate) Rate {
	return Rate{Value: r.Value + other.Value, Valid: r.Valid || other.Valid}
}

func (r Rate) times(factor float64) Rate {
	return Rate{Value: r.Value * factor, Valid: r.Valid}
}

func (r *Rates) add(other Rates) {
	*r = Rates{
		ReceivedBits: r.ReceivedBits.plus(other.ReceivedBits),
		SentBits:     r.SentBits.plus(other.SentBits),
		SentPackets:  r.SentPackets.plus(other.SentPackets),
		Errors:       r.Errors.plus(other.Errors),
		Retransmits:  r.Retransmits.plus(other.Retransmits),
		Timeouts:     r.Timeouts.plus(other.Timeouts),
	}
}

func rateOf(before, now model.Optional[model.Total], elapsed time.Duration) Rate {
	if rise := model.Rise(before, now); rise.Valid {
		return perSecond(rise.Value, elapsed)
	}
	return Rate{}
}

func perSecond(rise int64, elapsed time.Duration) Rate {
	if rise < 0 || elapsed <= 0 {
		return Rate{}
	}
	return Rate{Value: float64(rise) / elapsed.Seconds(), Valid: true}
}
