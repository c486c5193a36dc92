package model

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryReasonIsDocumentedWithItsAdvice(t *testing.T) {
	// Go cannot list constants, and a reason that lacks advice must be found too.
	code, err := os.ReadFile("reason.go")
	require.NoError(t, err)
	declared := map[Reason]string{}
	for _, match := range regexp.MustCompile(`\bReason += "(\w+)"`).FindAllStringSubmatch(string(code), -1) {
		declared[Reason(match[1])] = Advice[Reason(match[1])]
	}
	require.Equal(t, Advice, declared, "each reason needs advice")

	page, err := os.ReadFile("../../docs/health.md")
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(page), "\n## Reasons\n")
	section, _, _ = strings.Cut(section, "\n#")
	documented := map[Reason]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\|.*\\| (.+) \\|$").FindAllStringSubmatch(section, -1) {
		documented[Reason(row[1])] = row[2]
	}
	assert.Equal(t, Advice, documented, "the table under Reasons in docs/health.md")
}
