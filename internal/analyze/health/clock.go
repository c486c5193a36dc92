package health

import "time"

// Go compares two times by the monotonic clock if both have a reading of it, so a step of
// the wall clock changes no verdict. These functions keep that so where times come and go.

// onClockOf gives a time that came from outside the monotonic reading that now has.
func onClockOf(now, t time.Time) time.Time {
	if t.IsZero() {
		return t
	}
	return now.Add(t.Sub(now))
}

// byWallClock returns a time as the wall clock would give it now. It differs from t only
// if the clock has been set since, and it stays the same from one call to the next.
func byWallClock(now, t time.Time) time.Time {
	step := (now.Round(0).Sub(t.Round(0)) - now.Sub(t)).Round(time.Second)
	if step == 0 {
		return t
	}
	return t.Round(0).Add(step)
}
