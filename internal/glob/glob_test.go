package glob

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFilter(t *testing.T) {
	for _, c := range []struct {
		filter Filter
		want   []string
	}{
		{Filter{}, []string{"mlx5_0", "mlx5_1", "mlx5_10"}},
		{Filter{Include: List{"mlx5_?"}, Exclude: List{"*0"}}, []string{"mlx5_1"}},
		{Filter{Include: List{"mlx5_[!0]"}}, []string{"mlx5_1"}},
		{Filter{Include: List{"mlx5_[^0]"}}, []string{"mlx5_1"}},
	} {
		got := slices.DeleteFunc([]string{"mlx5_0", "mlx5_1", "mlx5_10"}, func(name string) bool { return !c.filter.Allows(name) })
		assert.Equal(t, c.want, got, c.filter)
	}
}

func TestBracesAreRefused(t *testing.T) {
	assert.ErrorContains(t, Pattern("mlx5_{0,1}").Validate(), "list each name")
}
