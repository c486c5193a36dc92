package model

import (
	"strconv"
	"strings"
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
