//go:build lab

package lab

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPatternSelectsOneGuestAndTheUsersSubtests(t *testing.T) {
	assert.Equal(t, `^TestA$/^6\.1$`, pattern("TestA/6.1", ""))
	assert.Equal(t, `^TestA$/^6\.1$`, pattern("TestA/6.1", "^(TestA|TestB)$"))
	assert.Equal(t, `^TestA$/^6\.1$/rename`, pattern("TestA/6.1", "A/6/rename"))
}
