package model

import (
	"strconv"
	"strings"
	"time"
	"unicode"
)

// OneLine escapes the characters with which a tenant's text could forge another
// line of a log or drive a terminal. A newline becomes the two characters \n,
// and bytes that are not UTF-8 become U+FFFD.
func OneLine(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// ShortLine is OneLine for text of any length. It cuts the result to at most limit bytes.
func ShortLine(text string, limit int) string {
	line := OneLine(text)
	return strings.ToValidUTF8(line[:min(len(line), limit)], "")
}

// Spell writes a duration to the second, and without the zeros of "10m".
func Spell(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.Round(time.Second).String())
}
